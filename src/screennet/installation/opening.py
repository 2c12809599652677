"""An installation: the keys, the ledger and the store, which only work together."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from screennet.engines.endpoint import Endpoint
from screennet.errors import InstallationError, UsageError
from screennet.installation.engine_choice import Engines
from screennet.installation.key import Key, Keyring, parse_keys, read_keys, write_keys
from screennet.installation.ledger import Ledger
from screennet.installation.ledger.database import Database, SqliteDatabase, connect
from screennet.installation.places import store_location
from screennet.installation.private_store import PrivateStore
from screennet.runtime.digests import digest
from screennet.settings import Settings
from screennet.storage import Storage

KEY_FILE = "key"
LEDGER_FILE = "ledger.sqlite"


class Access(Enum):
    EXISTING = auto()
    """Nothing is made: no ledger and no key."""
    CREATE = auto()
    """The installation is made if there is none."""
    UPGRADE = auto()
    """Also, a shared ledger is migrated, and a key that was added is taken into use."""


@dataclass(frozen=True)
class Records:
    """An installation without its keys, which the model server's side never gets."""

    ledger: Ledger
    store: PrivateStore


@dataclass(frozen=True)
class Installation(Records):
    keys: Keyring
    engines: Engines
    storage: Storage
    settings: Settings
    recent: list[Any] = field(default_factory=list)
    """The page index's newest entries, as `index.segment_store` last held them in memory."""

    def refreshed(self) -> "Installation":
        """Return it as it is now, for a process that outlives keys and releases."""
        _check_store(self, self.settings, Access.EXISTING)
        self.engines.refresh()
        return replace(self, keys=_keys_of(self, self.settings, Access.EXISTING))


@contextmanager
def open_installation(
    settings: Settings,
    access: Access,
    storage: Storage | None = None,
    endpoint: Endpoint | None = None,
) -> Iterator[Installation]:
    storage, endpoint = storage or Storage(), endpoint or Endpoint.of(settings)
    with open_records(settings, access, storage) as records:
        keys = _keys_of(records, settings, access)
        with closing(Engines(records.ledger, records.store, endpoint)) as engines:
            yield Installation(records.ledger, records.store, keys, engines, storage, settings)


@contextmanager
def open_records(settings: Settings, access: Access, storage: Storage) -> Iterator[Records]:
    with closing(database_of(settings)) as database:
        store = PrivateStore(store_location(settings, storage))
        records = Records(Ledger(database), store)
        try:
            if not database.is_up_to_date():
                _bring_up_to_date(database, store, access)
            if access is not Access.EXISTING:
                store.make()
            _check_store(records, settings, access)
        except OSError as error:
            raise InstallationError(
                f"{error.filename} cannot be used: {error.strerror}; "
                "check its path, permissions and free space"
            ) from error
        yield records


def database_of(settings: Settings) -> Database:
    if not settings.ledger:
        return SqliteDatabase(settings.home / LEDGER_FILE)
    database = connect(settings.ledger.get_secret_value())
    if database.is_shared and not settings.store:
        raise UsageError("a shared ledger needs a shared store: set SCREENNET_STORE")
    return database


def _bring_up_to_date(database: Database, store: PrivateStore, access: Access) -> None:
    # Look at the store before the ledger. Another process may be making the installation, ledger
    # first, and in the other order its new store would seem to have lost its ledger.
    has_files = not store.root.is_empty()
    if database.revision() is None:
        if has_files:
            raise InstallationError(
                f"the ledger {database.name} is missing or empty, yet the store {store.root.name} "
                "has files; restore the ledger from a backup, or check its address"
            )
        if access is Access.EXISTING:
            raise InstallationError(
                f"there is no ledger in {database.name}: use the SCREENNET_HOME or "
                "SCREENNET_LEDGER that was used for marking, or make one with `screennet init`"
            )
    elif database.is_shared and access is not Access.UPGRADE and not database.is_up_to_date():
        raise InstallationError(
            f"the ledger {database.name} is from an earlier version; back it up, then migrate it "
            "with `screennet init`"
        )
    with database.lock("installation"):
        database.migrate()


def _check_store(records: Records, settings: Settings, access: Access) -> None:
    """A reference that went to another store would leave its copies untraceable."""
    for key_id in records.ledger.key_ids()[:1]:
        if not (settings.ledger or settings.store):  # they share a folder
            if access is not Access.EXISTING:
                records.store.put(_label(key_id))
        elif not records.store.has(digest(_label(key_id))):
            raise InstallationError(
                f"{records.store.root.name} is not the store of the ledger {records.ledger.name}; "
                "set SCREENNET_STORE to the store that was used for marking"
            )


def _label(first_key_id: str) -> bytes:
    return f"ScreenNet store for the key {first_key_id}\n".encode()


def _keys_of(records: Records, settings: Settings, access: Access) -> Keyring:
    """Return the ledger's own keys. Only a ledger that never had one gets a new one."""
    ledger, path = records.ledger, settings.home / KEY_FILE
    if not ledger.key_ids():
        if access is Access.EXISTING:
            raise InstallationError(
                f"the ledger {ledger.name} has no key yet: `screennet init` gives it one"
            )
        with ledger.lock("installation"):
            if not ledger.key_ids():
                if not settings.key and not path.exists():
                    write_keys(path, [Key.fresh()])
                first = given_keys(settings)[0]
                records.store.put(_label(first.id))
                ledger.add_key(first.id)
    given = {key.id: key for key in given_keys(settings)}
    for key_id in ledger.key_ids():
        if key_id not in given:
            raise InstallationError(
                f"the key {'given' if settings.key else path} is not this ledger's key (its id is "
                f"{' and '.join(given)}, not {key_id}); restore the right one from a backup"
            )
    if access is Access.UPGRADE:
        for key_id in given:
            ledger.add_key(key_id)
    return Keyring([given[key_id] for key_id in ledger.key_ids() if key_id in given])


def given_keys(settings: Settings) -> list[Key]:
    path = settings.home / KEY_FILE
    if settings.key:
        return parse_keys(settings.key.get_secret_value(), "given")
    if not path.exists():
        raise InstallationError(
            f"the key {path} is missing, and the ledger's copies cannot be traced without it; "
            "restore it from a backup, or set SCREENNET_KEY"
        )
    return read_keys(path)
