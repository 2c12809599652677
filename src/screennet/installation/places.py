"""Where an installation keeps its files."""

from screennet.settings import Settings
from screennet.storage import LocalLocation, Location, Storage


def store_location(settings: Settings, storage: Storage) -> Location:
    return storage.at(settings.store or settings.home / "store")


def private_locations(settings: Settings, storage: Storage) -> list[Location]:
    """Return the places that recipients must never be given."""
    return [LocalLocation(settings.home), store_location(settings, storage)]
