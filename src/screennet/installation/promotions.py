"""Which release marks new copies, and which ones the model server holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from screennet.engines.release import SAVED_MODEL, SHIPPED, STYLE_MODEL, Release
from screennet.errors import UsageError
from screennet.imaging.tiles import BITS
from screennet.installation.ledger import Promotion
from screennet.installation.longest_run import LONGEST_RUN
from screennet.installation.opening import Access, Installation, Records, open_records
from screennet.settings import Settings
from screennet.storage import Storage

# How long after a promotion the model server may still be copying, loading and warming it up.
LOAD_TIME = timedelta(minutes=3)


@contextmanager
def open_releases(settings: Settings) -> Iterator[Records]:
    """Open an installation for its releases, which takes no key. One on this machine can be new."""
    access = Access.EXISTING if settings.ledger else Access.CREATE
    with open_records(settings, access, Storage()) as records:
        if not (records.ledger.is_shared and records.ledger.promotions()):
            current_release(records)
        yield records


def release_for_marking(installation: Installation) -> Release:
    folder = installation.settings.release
    if folder:
        return keep_whole(folder, installation)
    return _whole(current_release(installation), "the current release")


def current_release(records: Records, *, upgrade: bool = False) -> Release:
    """Return the release promoted last.

    An installation that has only used shipped releases moves on to a new one with the package. A
    shared one waits for `upgrade`, so that one user's newer package changes nothing for the rest.
    """
    history, shipped = records.ledger.promotions(), Release.open(SHIPPED)
    is_new = all(promotion.release != shipped.id for promotion in history)
    may_move = upgrade or not records.ledger.is_shared
    if not history or (is_new and may_move and history[-1].is_shipped):
        shipped.keep(records.store)
        history = [records.ledger.promote(shipped.id, is_shipped=True)]
    elif history[-1].release == shipped.id:
        shipped.keep(records.store)  # which mends a damaged file
    return Release.load(records.store, history[-1].release)


def promote(records: Records, release: str) -> Promotion:
    """Make current a release's folder, or an earlier release given by the start of its id."""
    is_folder = Path(release).is_dir() and release
    chosen = keep_whole(Path(release), records) if is_folder else _promoted(records, release)
    return records.ledger.promote(chosen.id, is_shipped=chosen.id == Release.open(SHIPPED).id)


def release_to_examine(settings: Settings, typed: str | None) -> Release:
    """Return a release by folder or id, or else the one that marks new copies."""
    folder = Path(typed) if typed else settings.release
    if folder and (folder.is_dir() or not typed):
        return _whole(Release.open(folder), str(folder))
    with open_releases(settings) as records:
        return _promoted(records, typed) if typed else current_release(records)


def roll_back(records: Records) -> Promotion:
    """Return to the release that the current one first replaced. Again goes further back."""
    releases = [promotion.release for promotion in records.ledger.promotions()]
    first = releases.index(releases[-1])
    if first == 0:
        raise UsageError(
            f"release {releases[-1][:12]} is this installation's first, "
            "so there is none to go back to; promote another instead"
        )
    return promote(records, releases[first - 1])


def seconds_to_load(records: Records, release: str) -> float:
    """Return how long it is worth waiting for the model server to hold a release."""
    times = [p.created_at for p in records.ledger.promotions()[1:] if p.release == release]
    return (times[-1] + LOAD_TIME - datetime.now(UTC)).total_seconds() if times else 0


def served_releases(records: Records) -> dict[int, Release]:
    """Return by version the current release, the previous one, and any that a run may be using."""
    history = records.ledger.promotions()
    recently = datetime.now(UTC) - LONGEST_RUN
    in_use = [old for old, new in pairwise(history) if new.created_at > recently]
    # A rollback can give a release a new version, which must be loaded before its old one goes.
    last = 3 if history and history[-1].created_at > datetime.now(UTC) - LOAD_TIME else 2
    return {p.version: Release.load(records.store, p.release) for p in in_use + history[-last:]}


def keep_whole(folder: Path, records: Records) -> Release:
    """Copy into the store a release's folder, if that release can mark."""
    release = _whole(Release.open(folder), str(folder))
    if release.bits != BITS:
        raise UsageError(
            f"{folder} has words of {release.bits} bits; marks need {BITS}; "
            "train one with that many"
        )
    release.keep(records.store)
    return release


def _promoted(records: Records, start: str) -> Release:
    found = {p.release for p in records.ledger.promotions() if p.release.startswith(start)}
    if len(found) != 1 or not start:
        raise UsageError(
            f"{start} is neither a folder nor the id of one promoted release; "
            "`screennet release list` shows the ids"
        )
    return _whole(Release.load(records.store, found.pop()), f"release {start}")


def _whole(release: Release, name: str) -> Release:
    for file in {SAVED_MODEL, STYLE_MODEL} - release.hashes.keys():
        raise UsageError(f"{name} has no {file}; promote one that `screennet export` made")
    return release
