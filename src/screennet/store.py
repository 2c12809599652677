"""Immutable private files, addressed by their content."""

from screennet.digests import digest
from screennet.errors import InstallationError
from screennet.storage import Location


class Store:
    def __init__(self, root: Location) -> None:
        self.root = root

    def has(self, address: str) -> bool:
        occupant = self._location(address).occupant()
        return occupant is not None and occupant.sha256 == address

    def put(self, content: bytes) -> str:
        """Store `content` durably, mending a damaged earlier file, and return its address."""
        address = digest(content)
        if not self.has(address):
            self._location(address).write(content)
        return address

    def get(self, address: str) -> bytes:
        location = self._location(address)
        try:
            content = location.read()
        except OSError as error:
            raise InstallationError(
                f"{location.name} cannot be read ({error.strerror}); restore it from a backup"
            ) from error
        if digest(content) != address:
            raise InstallationError(f"{location.name} is damaged; restore it from a backup")
        return content

    def _location(self, address: str) -> Location:
        return self.root / f"{address[:2]}/{address}"
