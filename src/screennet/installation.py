"""An installation: the key, the ledger and the store, which only work together."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock

from screennet.engines import Engine
from screennet.engines.embedded import EmbeddedEngine
from screennet.errors import InstallationError
from screennet.key import Key
from screennet.ledger import Ledger
from screennet.releases import Release
from screennet.store import Store

KEY_FILE = "key"
LEDGER_FILE = "ledger.sqlite"
STORE_FOLDER = "store"


@dataclass(frozen=True)
class Installation:
    key: Key
    ledger: Ledger
    store: Store
    lock: BaseFileLock
    """Held by one process at a time."""
    _engines: dict[str, Engine] = field(default_factory=dict)

    def engine(self, release_id: str) -> Engine:
        if release_id not in self._engines:
            self._engines[release_id] = EmbeddedEngine(Release.load(self.store, release_id))
        return self._engines[release_id]


@contextmanager
def open_installation(home: Path, *, create: bool) -> Iterator[Installation]:
    """Open the installation in `home`. With `create`, make it on first use."""
    ledger_path, store = home / LEDGER_FILE, Store(home / STORE_FOLDER)
    if not create and not ledger_path.exists() and not store.root.exists():
        raise InstallationError(
            f"there is no ledger in {home}: set SCREENNET_HOME to the folder used for marking"
        )
    with ExitStack() as stack:
        lock = FileLock(home / "lock")
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with lock:
                if not store.root.exists():
                    ledger_path.touch(mode=0o600)
                elif not ledger_path.exists() or not ledger_path.stat().st_size:
                    raise InstallationError(
                        f"the ledger {ledger_path} is missing or empty; restore it from a backup"
                    )
                ledger = stack.enter_context(closing(Ledger(ledger_path)))
                key = _key_of(ledger, home / KEY_FILE)
                store.root.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InstallationError(f"{home} cannot be used: {error.strerror}") from error
        yield Installation(key, ledger, store, lock)


def _key_of(ledger: Ledger, path: Path) -> Key:
    """Return the ledger's own key. Only a ledger that never had one gets a new one."""
    known = ledger.key_ids()
    if known and not path.exists():
        raise InstallationError(
            f"the key {path} is missing, and the ledger's copies cannot be traced without it; "
            "restore it from a backup"
        )
    key = Key.read(path) if path.exists() else Key.create(path)
    if not known:
        ledger.add_key(key.id)
    elif key.id not in known:
        raise InstallationError(
            f"the key {path} is not this ledger's key (its id is {key.id}, not {known[0]}); "
            "restore the right one from a backup"
        )
    return key
