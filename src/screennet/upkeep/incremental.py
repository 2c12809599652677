"""Backups that share one folder, such as in S3, so that each adds only the store's new files.

    backup.json           whose backups these are
    store/                the store, without the page index
    index/                the page index's files, which are often superseded
    ledgers/TIME/N.gz     the ledger at that time, as SQLite, in parts
    ledgers/TIME.json     the parts' hashes; it is written last

The key is left out. With it, whoever can read the bucket could make a copy in anyone's name.
"""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from screennet.errors import InstallationError, UsageError
from screennet.installation.ledger import Ledger
from screennet.installation.ledger.database import SqliteDatabase, in_parts
from screennet.installation.ledger.transfer import copy_ledger
from screennet.installation.opening import LEDGER_FILE, Installation, database_of
from screennet.installation.private_store import FETCHED_AT_ONCE, is_address
from screennet.runtime.digests import digest
from screennet.runtime.leftovers import scratch_folder
from screennet.storage import LocalLocation, Location, Source, Storage

# What runs leave in the store for their own later steps, or for later runs. It is safe to lose.
PASSING = ("runs/", "kept/")
LABEL = "backup.json"
# A part is held in memory, and S3 takes at most 5 GB in one request.
PART_BYTES = 2**26


@dataclass(frozen=True)
class Increment:
    ledger: str
    """Its location, which `screennet ledger restore` takes."""
    files: int
    """How many of the store's were new or changed."""
    size: int
    """Their bytes."""
    lacking: int
    """How many the ledger's copies need that neither the store nor the backup has."""


def add_backup(installation: Installation, target: Location) -> Increment:
    """Marking can go on meanwhile. The ledger is read first, so the store has all that it names."""
    _claim(target, installation)
    name = f"ledgers/{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    with (
        scratch_folder() as scratch,
        closing(database_of(installation.settings)) as source,
        closing(SqliteDatabase(scratch / LEDGER_FILE)) as copy,
    ):
        copy_ledger(source, copy)
        files = [x for x in installation.store.root.files() if x.version]
        saved, since = (
            set(x.catalogue.segments().values()) for x in (Ledger(copy), installation.ledger)
        )
        index = saved | since
        others = (x for x in files if _name(x) not in index and not x.relative.startswith(PASSING))
        sizes, held = _add_files(others, target / "store")
        sizes += _add_files((x for x in files if _name(x) in saved), target / "index")[0]
        history = Ledger(copy).history
        lacking = {*history.reference_files(), *history.releases()} - held
        parts = list(_write_parts(scratch / LEDGER_FILE, target / name))
    (listing := target / f"{name}.json").write(json.dumps(parts).encode())
    return Increment(listing.address, len(sizes), sum(sizes), len(lacking))


def unpack(typed: str, storage: Storage, ledger: Path) -> Location | None:
    """Write a backup's ledger to a file, and return its folder. None if there is no such backup.

    `typed` is the folder, which means its latest ledger, or one ledger's `.json` file.
    """
    chosen = re.fullmatch(r"(.+)/ledgers/([^/]+)\.json", typed)
    root = storage.at(chosen[1] if chosen else typed)
    if not (root / LABEL).file():
        return None
    listed = (file.relative for file in (root / "ledgers").files())
    times = sorted(name.removesuffix(".json") for name in listed if name.endswith(".json"))
    if not times or (chosen and chosen[2] not in times):
        raise UsageError(f"{typed} is no finished backup; see the files in {root.name}/ledgers")
    name = f"ledgers/{chosen[2] if chosen else times[-1]}"
    with ledger.open("wb") as file:
        for number, sha256 in enumerate(json.loads((root / f"{name}.json").read())):
            part = root / f"{name}/{number}.gz"
            if not part.file() or digest(content := part.read()) != sha256:
                raise InstallationError(
                    f"{part.name} is missing or damaged; restore from an earlier `.json` file in "
                    f"{root.name}/ledgers"
                )
            file.write(gzip.decompress(content))
    return root


def _claim(target: Location, installation: Installation) -> None:
    """Anything else in the folder suggests that others can read it, and it holds unmarked pages."""
    if target.is_within(installation.store.root):
        raise UsageError(f"{target.name} is inside the store; choose a folder outside it")
    ours, label = {"first_key": installation.ledger.key_ids()[0]}, target / LABEL
    if target.is_empty():
        if isinstance(target, LocalLocation):
            target.make_folder()
            target.path.chmod(0o700)
        label.write(json.dumps(ours).encode())
    elif not label.file() or json.loads(label.read()) != ours:
        raise UsageError(
            f"{target.name} holds something other than this installation's backups; "
            "choose an empty folder"
        )


def _add_files(files: Iterable[Source], target: Location) -> tuple[list[int], set[str]]:
    """Return the size of each file that was copied, and the addresses that the target now has."""
    there = {x.relative: x.location.size_of(x.version) for x in target.files() if x.version}

    def copy(file: Source) -> int | None:
        name, saved = _name(file), target / file.relative
        is_same_size = there.get(file.relative) == file.location.size_of(file.version)
        if is_same_size and (is_address(name) or _sha256(saved) == _sha256(file.location)):
            return None
        try:
            content = file.location.read()
        except FileNotFoundError:  # purged since the listing
            return None
        if is_address(name) and digest(content) != name:
            return None
        saved.write(content)
        there[file.relative] = len(content)
        return len(content)

    with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
        sizes = [x for part in in_parts(files) for x in pool.map(copy, part) if x is not None]
    return sizes, {relative.rpartition("/")[2] for relative in there}


def _name(file: Source) -> str:
    return file.relative.rpartition("/")[2]


def _sha256(location: Location) -> str | None:
    occupant = location.occupant()
    return occupant.sha256 if occupant else None


def _write_parts(ledger: Path, folder: Location) -> Iterator[str]:
    with ledger.open("rb") as file:
        for number, content in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
            (folder / f"{number}.gz").write(packed := gzip.compress(content, compresslevel=1))
            yield digest(packed)
