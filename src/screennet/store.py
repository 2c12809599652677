"""Immutable private files, addressed by their content."""

import hashlib
from pathlib import Path

from screennet.durable import draft_of
from screennet.errors import InstallationError


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, content: bytes) -> str:
        """Store `content` durably, mending a damaged earlier file, and return its address."""
        address = digest(content)
        path = self._path(address)
        if not path.exists() or path.read_bytes() != content:
            with draft_of(path) as draft:
                draft.write_bytes(content)
        return address

    def get(self, address: str) -> bytes:
        path = self._path(address)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InstallationError(
                f"{path} cannot be read ({error.strerror}); restore it from a backup"
            ) from error
        if digest(content) != address:
            raise InstallationError(f"{path} is damaged; restore it from a backup")
        return content

    def _path(self, address: str) -> Path:
        return self.root / address[:2] / address
