"""Backups. A backup is a whole home folder, whatever the installation's own parts are kept in."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from screennet.errors import InstallationError, UsageError
from screennet.installation.key import Key, read_keys, write_keys
from screennet.installation.ledger import Ledger
from screennet.installation.ledger.database import Database, SqliteDatabase, in_parts
from screennet.installation.ledger.transfer import copy_ledger
from screennet.installation.opening import (
    KEY_FILE,
    LEDGER_FILE,
    Installation,
    Records,
    database_of,
    given_keys,
)
from screennet.installation.places import store_location
from screennet.installation.private_store import FETCHED_AT_ONCE, PrivateStore, is_address
from screennet.runtime.digests import digest
from screennet.runtime.durable import draft_of
from screennet.runtime.leftovers import scratch_folder
from screennet.runtime.progress import Progress
from screennet.settings import Settings
from screennet.storage import LocalLocation, Location, Source, Storage
from screennet.upkeep.check import check, problem_with
from screennet.upkeep.incremental import PASSING, unpack


@dataclass(frozen=True)
class Restored:
    files: int
    """How many the store lacked, or had damaged."""
    with_ledger: bool
    unused_keys: list[str]
    """Those of the installation that its ledger does not know, as after a later rotation."""


def back_up(installation: Installation, folder: Path, progress: Progress) -> list[str]:
    """Write a backup, and return what the installation itself has lost, as `check` words it.

    Marking can go on meanwhile. The ledger is copied first, so the store has all that it names,
    and is put in place last, so a backup that was interrupted cannot pass for a whole one.
    """
    target = LocalLocation(folder)
    if not target.is_empty() or folder.is_file():
        raise UsageError(f"{target.name} is not empty; each backup needs a new folder")
    if target.is_within(installation.store.root):
        raise UsageError(f"{target.name} is inside the store; choose a folder outside it")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    store = PrivateStore(target / "store")
    with (
        draft_of(folder / LEDGER_FILE) as draft,
        closing(database_of(installation.settings)) as source,
        closing(SqliteDatabase(draft)) as copy,
    ):
        copy_ledger(source, copy)
        keys = [installation.keys[key_id] for key_id in Ledger(copy).key_ids()]
        write_keys(folder / KEY_FILE, keys)
        _copy_files(installation.store, store, progress)
        health = check(Records(Ledger(copy), store), progress)
        Ledger(copy).catalogue.drop_segments(health.bad_segments)
    return [p.replace(store.root.name, installation.store.root.name) for p in health.problems]


def restore(typed: str, settings: Settings, progress: Progress) -> Restored:
    """Fill a new installation from a backup, or give a backup's own installation what it lost.

    A ledger in use is never replaced: the copies issued since the backup would be forgotten.
    """
    storage = Storage()
    store = PrivateStore(store_location(settings, storage))
    with (
        _opened(typed, settings, storage) as (source, folder, keys),
        closing(database_of(settings)) as target,
    ):
        in_use = _is_in_use(target, source)
        _restore_keys(keys, settings)
        store.make()
        # Incremental backups keep what was purged before the latest of them.
        purged = (
            _purged_files(source, target) if in_use else Ledger(source).catalogue.purged_files()
        )
        files = _copy_files(PrivateStore(folder / "store"), store, progress, purged)
        if not in_use:
            files += _copy_index(Ledger(source), PrivateStore(folder / "index"), store)
            copy_ledger(source, target)
        known = Ledger(target).key_ids()
    return Restored(files, not in_use, [k.id for k in given_keys(settings) if k.id not in known])


def _is_in_use(target: Database, backup: Database) -> bool:
    """Raise unless the target is unused, or already has every record of the backup."""
    if not target.revision():
        return False
    ours, saved = Ledger(target), Ledger(backup)
    remedy = "restore into a new home, or an empty database"
    if ours.key_ids()[:1] not in ([], saved.key_ids()[:1]):
        raise UsageError(f"the ledger {target.name} belongs to another installation; {remedy}")
    if not ours.history.has_documents():
        return False
    if lacking := saved.history.published_hashes() - ours.history.published_hashes():
        raise UsageError(
            f"the ledger {target.name} is in use, and lacks {len(lacking)} of the backup's copies; "
            f"{remedy}"
        )
    return True


@contextmanager
def _opened(
    typed: str, settings: Settings, storage: Storage
) -> Iterator[tuple[Database, Location, list[Key]]]:
    """Give a backup's ledger, folder and keys. The ledger is a copy, which may be migrated."""
    with scratch_folder() as scratch:
        ledger = scratch / LEDGER_FILE
        if folder := unpack(typed, storage, ledger):
            keys = given_keys(settings)
            remedy = "it has no key, so put all of its installation's in SCREENNET_KEY"
        else:
            path = _whole_backup(folder := storage.at(typed), settings)
            shutil.copyfile(path / LEDGER_FILE, ledger)
            keys = read_keys(path / KEY_FILE)
            remedy = "put the right `key` file there, or use another backup"
        with closing(SqliteDatabase(ledger)) as database:
            if not database.is_up_to_date():
                database.migrate()
            saved = Ledger(database).key_ids()
            if not saved or not {key.id for key in keys}.issuperset(saved):
                raise InstallationError(f"the key for {typed} is not that of its ledger; {remedy}")
            yield database, folder, keys


def _whole_backup(folder: Location, settings: Settings) -> Path:
    if not (isinstance(folder, LocalLocation) and (folder / LEDGER_FILE).file()):
        raise UsageError(
            f"{folder.name} is not a backup, or is unfinished; give a folder that "
            "`screennet ledger backup` or the DAG screennet_upkeep wrote"
        )
    if os.path.exists(settings.home) and folder.path.samefile(settings.home):
        raise UsageError(f"{folder.name} is the installation itself; give the backup's folder")
    return folder.path


def _restore_keys(keys: Sequence[Key], settings: Settings) -> None:
    path = settings.home / KEY_FILE
    if not (settings.key or path.exists()):
        write_keys(path, keys)
    elif not set(keys) <= set(given_keys(settings)):
        where = "SCREENNET_KEY" if settings.key else path
        raise InstallationError(f"{where} lacks a key of the backup; add those in its `key` file")


def _purged_files(source: Database, target: Database) -> set[str]:
    """Return what a purge since the backup may have deleted, which must stay deleted."""
    segments = set(Ledger(source).catalogue.segments().values())
    return segments | Ledger(target).catalogue.purged_files() if target.is_up_to_date() else set()


def _copy_index(ledger: Ledger, source: PrivateStore, target: PrivateStore) -> int:
    """Copy from an incremental backup's index only what the ledger names. Others can be purged."""
    found = [x for x in ledger.catalogue.segments().values() if not problem_with(source, x)]
    for address in found:
        target.put(source.get(address))
    return len(found)


def _copy_files(
    source: PrivateStore, target: PrivateStore, progress: Progress, leaving: Iterable[str] = ()
) -> int:
    """Copy what the target lacks or has damaged, and return how many files that was."""
    left = set(leaving)

    def copy(file: Source) -> bool:
        address, there = file.relative.rpartition("/")[2], target.root / file.relative
        if file.relative.startswith(PASSING) or address in left:
            return False
        if not (problem_with(target, address) if is_address(address) else there.occupant() is None):
            return False
        try:
            content = file.location.read()
        except FileNotFoundError:  # purged since the listing
            return False
        if is_address(address) and digest(content) != address:
            return False
        there.write(content)
        return True

    files, copied = list(source.root.files()), []
    with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
        for part in in_parts(files):
            for file, was_copied in zip(part, pool.map(copy, part), strict=True):
                copied.append(was_copied)
                progress(file.relative, len(copied), len(files))
    return sum(copied)
