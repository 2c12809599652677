"""Files and folders on this machine."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfile

from screennet.errors import DocumentError, SourceChangedError
from screennet.runtime.digests import digest_file
from screennet.runtime.durable import draft_of
from screennet.storage.base import Location, Occupant, Skip, Source, printable, problem_of_size
from screennet.storage.strays import is_litter


@dataclass(frozen=True, slots=True)
class LocalLocation:
    path: Path

    @property
    def name(self) -> str:
        return printable(self.path)

    @property
    def address(self) -> str:
        return os.path.abspath(self.path)

    def __truediv__(self, relative: str) -> "LocalLocation":
        return LocalLocation(self.path / relative)

    def is_within(self, outer: Location) -> bool:
        """Compare by identity, so that links and case-blind file systems change nothing."""
        if not isinstance(outer, LocalLocation):
            return False
        inner, top = Path(os.path.realpath(self.path)), Path(os.path.realpath(outer.path))
        if not os.path.exists(top):
            return inner.is_relative_to(top)
        return any(os.path.exists(step) and step.samefile(top) for step in (inner, *inner.parents))

    def is_empty(self) -> bool:
        return not (self.path.is_dir() and any(self.path.iterdir()))

    def files(self, skip: Skip = lambda _: None) -> Iterator[Source]:
        if os.path.isdir(self.path):
            yield from _below(self.path, self.path, skip)
        else:
            yield _file(self.path, self.path.name)

    def file(self) -> Source | None:
        return _file(self.path, self.path.name) if os.path.isfile(self.path) else None

    def size_of(self, version: str) -> int:
        return int(version.split()[0])

    @contextmanager
    def fetch(self, version: str) -> Iterator[Path]:
        if _file(self.path, "").version != version:
            raise SourceChangedError("changed or was removed after it was listed")
        try:
            self.path.open("rb").close()
        except OSError as error:
            raise DocumentError(_unreadable(error)) from error
        yield self.path

    def written_at(self, version: str) -> None:
        """Anyone can set a file's time."""

    def read(self) -> bytes:
        return self.path.read_bytes()

    def write(self, content: bytes) -> None:
        with draft_of(self.path) as draft:
            draft.write_bytes(content)

    def delete(self, version: str = "") -> None:
        if version and _file(self.path, "").version not in (version, ""):
            raise SourceChangedError("changed after it was listed")
        self.path.unlink(missing_ok=True)

    def make_folder(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def occupant(self) -> Occupant | None:
        if not os.path.lexists(self.path):
            return None
        return Occupant(digest_file(self.path) if self.path.is_file() else None)

    def publish(self, file: Path, sha256: str, replacing: Occupant | None) -> None:
        with draft_of(self.path) as draft:
            copyfile(file, draft)


def _below(folder: Path, root: Path, skip: Skip) -> Iterator[Source]:
    def unusable(path: Path, problem: str) -> Source:
        return Source(LocalLocation(path), path.relative_to(root).as_posix(), problem=problem)

    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        yield unusable(folder, f"cannot be listed: {error.strerror}; check its permissions")
        return
    for child in children:
        if is_litter(child.name):
            skip(printable(child))
        elif not os.path.isdir(child):
            yield _file(child, child.relative_to(root).as_posix())
        elif child.is_symlink():
            problem = "a link to a folder, which is not followed; give it as a source of its own"
            yield unusable(child, problem)
        else:
            yield from _below(child, root, skip)


def _file(path: Path, relative: str) -> Source:
    try:
        found = path.stat()
    except OSError as error:
        return Source(LocalLocation(path), relative, problem=_unreadable(error))
    # Opening a pipe would wait for ever.
    problem = (
        problem_of_size(found.st_size)
        if stat.S_ISREG(found.st_mode)
        else "not a regular file; save its content to one"
    )
    return Source(LocalLocation(path), relative, f"{found.st_size} {found.st_mtime_ns}", problem)


def _unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror}; check its path and permissions"
