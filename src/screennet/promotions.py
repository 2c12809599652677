"""Which release marks new copies, and which ones the model server holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from screennet.bulk.request import LONGEST_RUN
from screennet.errors import UsageError
from screennet.installation import Access, Installation, Records, open_records
from screennet.ledger import Promotion
from screennet.mark.words import BITS
from screennet.releases import SAVED_MODEL, SHIPPED, Release
from screennet.settings import Settings
from screennet.storage import Storage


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
    return _kept(folder, installation) if folder else current_release(installation)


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
    earlier = {p.release for p in records.ledger.promotions() if p.release.startswith(release)}
    if Path(release).is_dir():
        chosen = _kept(Path(release), records)
    elif len(earlier) == 1 and release:
        chosen = Release.load(records.store, earlier.pop())
    else:
        raise UsageError(f"{release} is neither a folder nor the id of one promoted release")
    return records.ledger.promote(chosen.id, is_shipped=chosen.id == Release.open(SHIPPED).id)


def served_releases(records: Records) -> dict[int, Release]:
    """Return by version the current release, the previous one, and any that a run may be using."""
    history = records.ledger.promotions()
    recently = datetime.now(UTC) - LONGEST_RUN
    in_use = [old for old, new in pairwise(history) if new.created_at > recently]
    return {p.version: Release.load(records.store, p.release) for p in in_use + history[-2:]}


def _kept(folder: Path, records: Records) -> Release:
    release = Release.open(folder)
    if release.bits != BITS:
        raise UsageError(f"{folder} has words of {release.bits} bits; marks need {BITS}")
    if SAVED_MODEL not in release.hashes:
        raise UsageError(f"{folder} has no {SAVED_MODEL}; `screennet export` makes a whole release")
    release.keep(records.store)
    return release
