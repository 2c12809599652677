"""Listing the files that a user's paths stand for."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from screennet.documents.base import reading
from screennet.errors import DocumentError, UsageError
from screennet.store import digest_file

# What file managers leave in folders, beside names that start with a dot.
LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin"})


@dataclass(frozen=True)
class Source:
    path: Path
    relative: Path
    """The path below the folder that was given, or the name of a file that was given itself."""
    problem: str | None = None

    @property
    def name(self) -> str:
        return printable(self.path)

    def check(self) -> None:
        if self.problem:
            raise DocumentError(self.problem)
        with reading():
            if not stat.S_ISREG(self.path.stat().st_mode):  # opening a pipe would wait for ever
                raise DocumentError("not a regular file")

    def content(self) -> str:
        """Return the SHA-256 of the file, which is the document's identity."""
        self.check()
        with reading():
            return digest_file(self.path)


def find_sources(paths: Sequence[Path]) -> list[Source]:
    """List files, and the files below folders, in a stable order."""
    sources: list[Source] = []
    for path in paths:
        sources += _below(path, path) if os.path.isdir(path) else [Source(path, Path(path.name))]
    if not sources:
        raise UsageError(f"no files in {', '.join(map(printable, paths)) or 'an empty list'}")
    return list(dict.fromkeys(sources))


def _below(folder: Path, root: Path) -> Iterator[Source]:
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        yield Source(folder, folder.relative_to(root), f"cannot be listed: {error.strerror}")
        return
    for child in children:
        if child.name.startswith(".") or child.name.lower() in LITTER:
            continue
        if not os.path.isdir(child):
            yield Source(child, child.relative_to(root))
        elif child.is_symlink():
            problem = "a link to a folder, which is not followed; give it as a source of its own"
            yield Source(child, child.relative_to(root), problem)
        else:
            yield from _below(child, root)


def printable(path: Path) -> str:
    """Return a path as text that can be stored and printed, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
