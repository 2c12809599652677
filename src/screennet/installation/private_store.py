"""Immutable private files, addressed by their content."""

import re
import threading
from pathlib import Path

from screennet.errors import InstallationError
from screennet.runtime.digests import digest
from screennet.storage import LocalLocation, Location

# Fewer than the 10 connections that an S3 client keeps.
FETCHED_AT_ONCE = 8


class PrivateStore:
    def __init__(self, root: Location) -> None:
        self.root = root

    def make(self) -> None:
        if isinstance(self.root, LocalLocation):
            self.root.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def has(self, address: str) -> bool:
        occupant = self.location(address).occupant()
        return occupant is not None and occupant.sha256 == address

    def put(self, content: bytes) -> str:
        """Store `content` durably, mending a damaged earlier file, and return its address."""
        address = digest(content)
        if not self.has(address):
            self.location(address).write(content)
        return address

    def mend(self, content: bytes) -> str:
        """Like `put`, but without trusting what S3 says of an earlier file."""
        address = digest(content)
        self.location(address).write(content)
        return address

    def get(self, address: str) -> bytes:
        location = self.location(address)
        try:
            content = location.read()
        except OSError as error:
            raise InstallationError(
                f"{location.name} cannot be read ({error.strerror}); restore it from a backup"
            ) from error
        if digest(content) != address:
            raise InstallationError(f"{location.name} is damaged; restore it from a backup")
        return content

    def delete(self, address: str) -> None:
        self.location(address).delete()

    def location(self, address: str) -> Location:
        return self.root / f"{address[:2]}/{address}"


class ScratchStore(PrivateStore):
    """A store whose files need not survive a power cut, so writes do not wait for the disk."""

    def __init__(self, folder: Path) -> None:
        super().__init__(LocalLocation(folder))
        self._folder, self._writing = folder, threading.Lock()

    def put(self, content: bytes) -> str:
        address = digest(content)
        with self._writing:  # pages can be alike
            (self._folder / address).write_bytes(content)
        return address

    def location(self, address: str) -> Location:
        return self.root / address


def is_address(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{64}", name))
