"""What a file or folder offers, whether it is on a disk or in S3."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from screennet.errors import DocumentError

MAX_BYTES = 20 * 10**9

Skip = Callable[[str], object]
"""Is told the name of each file or folder that a listing leaves out."""


@dataclass(frozen=True)
class Occupant:
    """What a location holds now."""

    sha256: str | None
    """None for something that is not a file."""
    etag: str = ""


class Location(Protocol):
    @property
    def name(self) -> str:
        """As the user gave it, fit to print."""

    @property
    def address(self) -> str:
        """The absolute path or URL."""

    def __truediv__(self, relative: str) -> "Location": ...

    def is_within(self, outer: "Location") -> bool: ...

    def is_empty(self) -> bool: ...

    def files(self, skip: Skip = ...) -> Iterator["Source"]:
        """List this file, or the files below this folder, in a stable order."""

    def file(self) -> "Source | None":
        """Return the file that is here, if there is one. A folder is not listed."""

    def size_of(self, version: str) -> int:
        """Return the bytes in a listed version."""

    def fetch(self, version: str) -> AbstractContextManager[Path]:
        """Give a local path to the file, if it still has the version that was listed."""

    def written_at(self, version: str) -> datetime | None:
        """Return when a listed version was written, if that can be trusted."""

    def read(self) -> bytes:
        """Return a small file's content. A missing one raises `FileNotFoundError`."""

    def write(self, content: bytes) -> None: ...

    def delete(self, version: str = "") -> None:
        """Remove a file, if it is there. With a listed version, only if it still has that one."""

    def make_folder(self) -> None: ...

    def occupant(self) -> Occupant | None: ...

    def publish(self, file: Path, sha256: str, replacing: Occupant | None) -> None:
        """Make the file appear here whole and durable, or not at all."""


@dataclass(frozen=True, slots=True)
class Source:
    location: Location
    relative: str
    """The path below the folder that was given, or the name of a file that was given itself."""
    version: str = ""
    """Changes whenever the file does, and is known without reading it."""
    problem: str | None = None
    label: str = ""
    """What its sender calls it, if its location is only a scratch file."""

    @property
    def name(self) -> str:
        return self.label or self.location.name

    def fetch(self) -> AbstractContextManager[Path]:
        if self.problem:
            raise DocumentError(self.problem)
        return self.location.fetch(self.version)


def problem_of_size(size: int) -> str | None:
    return f"is over the limit of {MAX_BYTES // 10**9} GB; split it" if size > MAX_BYTES else None


def printable(path: str | Path) -> str:
    """Return a path as text that can be stored and printed, even if its bytes are not UTF-8."""
    raw = os.fspath(path).encode(errors="surrogateescape")
    return raw.decode(errors="backslashreplace").replace("\0", "\\x00")
