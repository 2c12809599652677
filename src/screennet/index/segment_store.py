"""Where the page index is kept: segments in the store, listed in the ledger.

Each full run of 128 entries is a segment, and each eight segments are merged into a larger one,
twice over. Nothing is ever rewritten, so any number of machines can read while one adds. The
entries since the last segment are indexed in memory.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

from screennet.errors import InstallationError, ScreenNetError, cause_of
from screennet.imaging.arrays import Pixels
from screennet.index.features import load_features
from screennet.index.segment import Segment
from screennet.index.thumbnails import thumbnail_of
from screennet.installation.ledger import PageRecord, Reference
from screennet.installation.opening import Installation, Records
from screennet.installation.private_store import FETCHED_AT_ONCE
from screennet.installation.references import load_image
from screennet.runtime.digests import digest, digest_file
from screennet.runtime.durable import draft_of
from screennet.storage import LocalLocation

SIZES = (128, 1024, 8192)
# A process that goes on marking adds small parts, which are slow to search. More are merged.
MOST_PARTS = 4

Part = tuple[Mapping[int, Reference], Segment]
"""A segment that is only in memory, and what it was built from."""


class SegmentStore:
    def __init__(self, records: Records, cache: Path) -> None:
        """`cache` is where this machine keeps the segments of a store that is in S3."""
        self._ledger, self._catalogue = records.ledger, records.ledger.catalogue
        self._store = records.store
        self._cache = cache / "index" / digest(records.store.root.address.encode())[:16]

    def segments(self, last: int, recent: list[Part]) -> list[Segment]:
        """Return segments that hold the entries up to `last`. The store is only read.

        Entries in no stored segment are taken from `recent`, which is brought up to date.
        """
        stored, segments, first = self._catalogue.segments(), [], 1
        loose: dict[int, Reference] = {}
        while first <= last:
            ends = [first + size - 1 for size in SIZES if first + size - 1 <= last]
            if end := max((end for end in ends if (first, end) in stored), default=0):
                segments.append(self._open(stored[first, end]))
            else:
                end = min(first + SIZES[0] - 1, last)
                loose |= self._catalogue.between(first, end)
            first = end + 1
        self._tidy(stored)
        parts = [part for part in recent if part[0].items() <= loose.items()]
        parts = parts if len(parts) <= MOST_PARTS else []
        known = {entry for references, _ in parts for entry in references}
        parts += self.in_memory({entry: loose[entry] for entry in loose if entry not in known})
        recent[:] = parts
        return segments + [segment for _, segment in parts]

    def in_memory(self, references: Mapping[int, Reference]) -> Iterator[Part]:
        rest = iter(references.items())
        while part := dict(islice(rest, SIZES[1])):
            yield part, self._built(part)

    def update(self) -> None:
        """Store each segment that is due. The caller must hold no other lock of the ledger."""
        if not any(self._due()):
            return
        with self._ledger.lock("index"):
            for first, last, step in list(self._due()):
                if step:
                    stored = self._catalogue.segments()
                    parts = [stored[n, n + step - 1] for n in range(first, last, step)]
                    segment = Segment.merged([self._open(part, check=True) for part in parts])
                else:
                    segment = self._built(self._catalogue.between(first, last))
                self._keep(first, last, segment)
        self._tidy(self._catalogue.segments())

    def add_thumbnails(self) -> None:
        """Store again each segment that was made before plain pages had thumbnails."""
        with self._ledger.lock("index"):
            for (first, last), address in _in_use(self._catalogue.segments()).items():
                if len(self._open(address).lacking_thumbnails()):
                    kept = self._keep(first, last, self._open(address, check=True))
                    if kept != address:
                        self._store.delete(address)  # or its pages would outlast their purge
        self._tidy(self._catalogue.segments())

    def _keep(self, first: int, last: int, segment: Segment) -> str:
        plain = self._catalogue.entries(segment.lacking_thumbnails().tolist())

        def draw(entry: tuple[Reference, list[PageRecord]]) -> tuple[float, Pixels]:
            reference, (page, *_) = entry
            return page.aspect, thumbnail_of(load_image(self._store, reference))

        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
            drawn = dict(zip(plain, pool.map(draw, plain.values()), strict=True))
        address = self._store.mend(segment.with_thumbnails(drawn).to_bytes())
        self._catalogue.add_segment(first, last, address)
        return address

    def _due(self) -> Iterator[tuple[int, int, int]]:
        """Yield each missing segment's first and last entry, and the size of its parts."""
        stored, last = self._catalogue.segments(), self._catalogue.last_entry()
        for size, step in zip(SIZES, (0, *SIZES), strict=False):
            for end in range(size, last + 1, size):
                if (end - size + 1, end) not in stored:
                    yield end - size + 1, end, step

    def _built(self, references: Mapping[int, Reference]) -> Segment:
        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
            found = pool.map(lambda one: load_features(self._store, one), references.values())
            pairs = zip(references.items(), found, strict=True)
            return Segment.of({n: (features, one.canvas.tiles) for (n, one), features in pairs})

    def _open(self, address: str, *, check: bool = False) -> Segment:
        location = self._store.location(address)
        try:
            if isinstance(location, LocalLocation):
                return _mapped(location.path, check=check)
            with suppress(FileNotFoundError, ValueError):
                return _mapped(self._cache / address, check=check)
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft_of(self._cache / address) as draft:
                draft.write_bytes(self._store.get(address))
            return Segment.open(self._cache / address)
        except (InstallationError, FileNotFoundError, ValueError) as error:
            raise InstallationError(
                f"the page index's file {location.name} is missing or damaged; "
                "`screennet ledger check` makes it again"
            ) from error

    def _tidy(self, stored: Mapping[tuple[int, int], str]) -> None:
        """Delete this machine's copies of segments that were purged, or merged into others."""
        wanted = set(_in_use(stored).values())
        for path in self._cache.glob("[!.]*"):
            if path.name not in wanted:
                path.unlink(missing_ok=True)


def update_index(installation: Installation) -> str | None:
    """Return what went wrong, if anything: pages that are not indexed are still traced."""
    try:
        segment_store = SegmentStore(installation, installation.settings.cache)
        segment_store.update()
        if len(installation.recent) > MOST_PARTS:  # now, and not while the next caller waits
            segment_store.segments(installation.ledger.catalogue.last_entry(), installation.recent)
    except (ScreenNetError, OSError) as error:
        return f"the page index was not brought up to date: {cause_of(error)}"
    return None


def _in_use(stored: Mapping[tuple[int, int], str]) -> dict[tuple[int, int], str]:
    """Leave out the segments that were merged into others."""
    return {
        (first, last): address
        for (first, last), address in stored.items()
        if not any(_around(last, size) in stored for size in SIZES if size > last - first + 1)
    }


def _mapped(path: Path, *, check: bool) -> Segment:
    """Hashing takes longer than a search, so only a segment that is to be merged is checked."""
    if check and digest_file(path) != path.name:
        raise ValueError("its hash is wrong")
    return Segment.open(path)


def _around(entry: int, size: int) -> tuple[int, int]:
    first = entry - (entry - 1) % size
    return first, first + size - 1
