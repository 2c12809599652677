"""Where the page index is kept: segments in the store, listed in the ledger.

Each segment holds a range of entries: the largest of SIZES that are full, and then the rest. A file
is never changed. A new one supersedes those within its range, which are then deleted. Entries that
no segment holds yet are indexed in memory.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from screennet.errors import InstallationError, ScreenNetError, cause_of
from screennet.index.features import load_features
from screennet.index.postings import Summary
from screennet.index.segment import Segment
from screennet.installation.ledger import PageRecord, Reference
from screennet.installation.ledger.catalogue import Span
from screennet.installation.opening import Installation, Records
from screennet.installation.private_store import FETCHED_AT_ONCE, PrivateStore
from screennet.runtime.digests import digest, digest_file
from screennet.runtime.durable import draft_of
from screennet.storage import LocalLocation

SIZES = (65_536, 8192, 1024, 128)
# Indexing more than this in memory would keep a caller waiting for minutes, each time.
MOST_UNINDEXED = 20_000


class SegmentStore:
    def __init__(self, records: Records, cache: Path) -> None:
        """`cache` is where this machine keeps the segments of a store that is in S3."""
        self._ledger, self._catalogue = records.ledger, records.ledger.catalogue
        self._store = records.store
        self._cache = cache / "index" / digest(records.store.root.address.encode())[:16]

    def segments(self, last: int, recent: list[Segment]) -> list[Segment]:
        """Return segments that hold the entries up to `last`. The store is only read.

        `recent` holds the segment of the entries that no stored one has, and is kept up to date.
        """
        stored = self._opened(1, last)
        firsts, ends = [1, *(s.last + 1 for s in stored)], [*(s.first for s in stored), last + 1]
        gaps = [(first, end - 1) for first, end in zip(firsts, ends, strict=True) if first < end]
        if (count := sum(end + 1 - first for first, end in gaps)) > MOST_UNINDEXED:
            raise InstallationError(
                f"{count:,} pages are not in the page index, as after an upgrade or a run that "
                "was stopped; `screennet init` indexes them"
            )
        loose = [entry for gap in gaps for entry in self._catalogue.between(*gap)]
        recent[:] = held = [self._assembled(loose, recent[:])] if loose else []
        return [*(segment.up_to(last) for segment in stored.values()), *held]

    def only(self, entries: Sequence[int]) -> list[Segment]:
        """Return segments that hold just these entries, which are in order."""
        groups = (entries[n : n + SIZES[0]] for n in range(0, len(entries), SIZES[0]))
        return [self._assembled(some, self._opened(some[0], some[-1]).values()) for some in groups]

    def update(self) -> None:
        """Store each segment that is due. The caller must hold no other lock of the ledger."""
        listed = self._catalogue.segments()
        ranges = [(span.first, span.last) for span in _in_use(listed)]
        if ranges == list(ranges_of(self._catalogue.last_entry())) and len(ranges) == len(listed):
            return
        with self._ledger.lock("index"):
            can_delete = self._tidy_the_store()
            for first, last in ranges_of(self._catalogue.last_entry()):
                # The last one is soon superseded, so it would litter a store that keeps everything.
                if can_delete or last + 1 - first in SIZES:
                    self._cover(first, last)

    def remove(self, entries: Collection[int]) -> None:
        """Store again, without them, each segment that has any of these purged entries."""
        with self._ledger.lock("index"):
            for span in _in_use(self._catalogue.segments()):
                if any(span.first <= entry <= span.last for entry in entries):
                    self._write(span.first, span.last)
            self._delete_superseded()

    def _cover(self, first: int, last: int) -> None:
        """Make one segment of a range. Smaller ones come first, so that little work can be lost."""
        spans = _in_use(self._catalogue.segments())
        if any(span.first <= first and last <= span.last for span in spans):
            return
        if last - first >= SIZES[-2]:
            step = max(size for size in SIZES if size <= last - first)
            for start in range(first, last, step):
                self._cover(start, start + step - 1)
        self._write(first, last)
        self._tidy_the_store()

    def _write(self, first: int, last: int) -> None:
        parts = self._opened(first, last, check=True).values()
        segment = self._assembled(self._catalogue.between(first, last), parts)
        self._catalogue.add_segment(first, last, self._store.mend(segment.to_bytes()))

    def _tidy_the_store(self) -> bool:
        """Say whether it could. A worker may be denied that, and a later upkeep then does it."""
        try:
            self._delete_superseded()
        except (ScreenNetError, OSError):
            return False
        return True

    def _delete_superseded(self) -> None:
        """A file goes before its row, or it could be forgotten and outlast its pages' purge."""
        listed = self._catalogue.segments()
        in_use = _in_use(listed)
        if superseded := listed.keys() - in_use.keys():
            for address in {listed[span] for span in superseded} - set(in_use.values()):
                self._store.delete(address)
            self._catalogue.forget_segments(superseded)
        self._tidy_the_cache(in_use)

    def _assembled(self, entries: Collection[int], parts: Collection[Segment]) -> Segment:
        """Take entries from the parts that have them, and the others from their references."""
        known = {entry for part in parts for entry in part.entries.tolist()}
        if len(parts) == 1 and known == set(entries):
            return next(iter(parts))
        new = self._catalogue.entries([entry for entry in entries if entry not in known])
        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
            summaries = pool.map(lambda one: summary_of(self._store, *one), new.values())
            built = Segment.of(dict(zip(new, summaries, strict=True)))
        return Segment.merged([*parts, built], entries) if parts else built

    def _opened(self, first: int, last: int, *, check: bool = False) -> dict[Span, Segment]:
        """Open the segments in use that reach into a range, in order."""
        listed = self._catalogue.segments()
        while True:
            in_use = _in_use(listed)
            self._tidy_the_cache(in_use)
            wanted = (span for span in in_use if span.first <= last and first <= span.last)
            try:
                return {span: self._open(in_use[span], check=check) for span in wanted}
            except InstallationError:
                earlier, listed = listed, self._catalogue.segments()
                if listed == earlier:  # or else another process has just superseded it
                    raise

    def _open(self, address: str, *, check: bool) -> Segment:
        location = self._store.location(address)
        try:
            if isinstance(location, LocalLocation):
                return _mapped(location.path, check=check)
            with suppress(FileNotFoundError, ValueError):
                return _mapped(self._cache / address, check=check)
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft_of(self._cache / address) as draft:
                draft.write_bytes(self._store.get(address))
                return Segment.open(draft)
        except (InstallationError, FileNotFoundError, ValueError) as error:
            raise InstallationError(
                f"the page index's file {location.name} is missing or damaged; "
                "`screennet ledger check` makes it again"
            ) from error

    def _tidy_the_cache(self, in_use: Mapping[Span, str]) -> None:
        """Delete this machine's copies of segments that were superseded."""
        wanted = set(in_use.values())
        for path in self._cache.glob("[!.]*"):
            if path.name not in wanted:
                path.unlink(missing_ok=True)


def summary_of(store: PrivateStore, reference: Reference, pages: Sequence[PageRecord]) -> Summary:
    content = np.frombuffer(store.get(reference.image), np.uint8)
    grey = np.asarray(cv2.imdecode(content, cv2.IMREAD_REDUCED_GRAYSCALE_2))
    return Summary.of(load_features(store, reference), grey, reference.canvas, pages[0].aspect)


def update_index(installation: Installation) -> str | None:
    """Return what went wrong, if anything: pages that are not indexed are still traced."""
    try:
        SegmentStore(installation, installation.settings.cache).update()
    except (ScreenNetError, OSError) as error:
        return f"the page index was not brought up to date: {cause_of(error)}"
    return None


def ranges_of(last: int) -> Iterator[tuple[int, int]]:
    """Yield the first and last entry of each segment that an index should have."""
    first = 1
    while first <= last:
        size = next((size for size in SIZES if first + size - 1 <= last), last + 1 - first)
        yield first, first + size - 1
        first += size


def _in_use(listed: Mapping[Span, str]) -> dict[Span, str]:
    """Return, in order, the segments that are in today's format and within no later one."""
    in_use, reach = {}, 0
    for span in sorted(listed, key=lambda span: (span.first, -span.last, -span.generation)):
        if span.generation and span.first > reach:
            in_use[span], reach = listed[span], span.last
    return in_use


def _mapped(path: Path, *, check: bool) -> Segment:
    """Hashing takes longer than a look-up, so only a segment that is to be merged is checked."""
    if check and digest_file(path) != path.name:
        raise ValueError("its hash is wrong")
    return Segment.open(path)
