"""One immutable part of the page index: some references' postings, sorted by their keys.

A posting's key, followed by its owner's position in the segment, makes one number. The posting
holds that number's last 16 bits, and the rest is its bucket. So a bucket has about 26 postings
in a segment of any size, and a look-up costs as much in a large segment as in a small one.
"""

import mmap
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from screennet.imaging import array_files as npy
from screennet.imaging.arrays import Floats, Pixels
from screennet.index.codebook import KEY_BITS, Codes
from screennet.index.postings import CHECK_SHIFT, LAYOUT_CELLS, OWNER_BITS, Summary
from screennet.index.thumbnails import SIDE

# Of a true match's check bits about 5 differ, and of a chance one's about 12.
MOST_DIFFERING_BITS = 8
# A look-up reads at most this many postings for each key, on average. Beyond that it cuts short the
# fullest buckets, which hold what many pages share and so say least.
READ_FOR_A_KEY = 64
# A larger file's pages are given back after each use, or the process would seem to hold them all.
KEPT_MAPPED_BYTES = 2**25

_LOW = np.uint64(2**OWNER_BITS - 1)
_MERGED_AT_ONCE = 2 ** (KEY_BITS - OWNER_BITS)


@dataclass(frozen=True)
class Hits:
    """Postings that have a query's key, and nearly its check bits."""

    queries: Pixels
    owners: Pixels
    differing: Pixels
    postings: Pixels
    repeats: Pixels
    """How many hits have the same posting, or else the same query and owner. Fringes and rules give
    many features that are alike, and all of those hit each other."""


@dataclass(frozen=True)
class Segment:
    postings: Pixels
    layouts: Pixels
    entries: Pixels
    """The ledger's number for each reference, in order. An owner is a position here."""
    sizes: Floats
    starts: Pixels
    """Where each bucket begins among the postings, and where the last one ends."""
    plain: Pixels
    """The owners that have a thumbnail."""
    thumbnails: Pixels
    file: mmap.mmap | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, summaries: Mapping[int, Summary]) -> "Segment":
        entries = sorted(summaries)
        each = [summaries[entry] for entry in entries]
        drawn = {n: one.thumbnail for n, one in enumerate(each) if one.thumbnail is not None}
        postings, sizes = _filed(
            np.concatenate([np.empty(0, int), *(one.keys for one in each)]),
            np.repeat(np.arange(len(each)), [len(one.keys) for one in each]),
            np.concatenate([np.empty(0, np.uint64), *(one.postings for one in each)]),
            _bits_for(len(each)),
        )
        return cls(
            postings,
            np.array([one.layout for one in each], np.uint64).reshape(-1, LAYOUT_CELLS**2 // 64),
            np.array(entries, np.int64),
            np.array([one.size for one in each], np.float32).reshape(-1, 2),
            _starts([sizes]),
            np.array(list(drawn), np.int64),
            np.array(list(drawn.values()), np.uint8).reshape(-1, SIDE, SIDE),
        )

    @classmethod
    def merged(cls, parts: Sequence["Segment"], wanted: Collection[int]) -> "Segment":
        """Return the wanted entries of at least one part. No two parts may have the same entry."""
        kept = [np.isin(part.entries, list(wanted)) for part in parts]

        def gathered(name: str) -> Pixels:
            return np.concatenate([getattr(p, name)[k] for p, k in zip(parts, kept, strict=True)])

        order = np.argsort(gathered("entries"))
        entries = gathered("entries")[order]
        moved = [
            (part, np.where(own, np.searchsorted(entries, part.entries), -1))
            for part, own in zip(parts, kept, strict=True)
        ]
        postings, sizes, bits = [], [], _bits_for(len(entries))
        for share in range(_MERGED_AT_ONCE):  # a share of the keys at a time, to save memory
            columns = zip(*(part._unfiled(share, owners) for part, owners in moved), strict=True)
            filed, counts = _filed(*map(np.concatenate, columns), bits)  # type: ignore[call-arg, arg-type]
            postings.append(filed)
            sizes.append(counts.reshape(_MERGED_AT_ONCE, -1)[share])
        plain = np.concatenate([owners[part.plain] for part, owners in moved])
        return cls(
            np.concatenate(postings),
            gathered("layouts")[order],
            entries,
            gathered("sizes")[order],
            _starts(sizes),
            plain[plain >= 0],
            np.concatenate([part.thumbnails for part in parts])[plain >= 0],
        )

    @classmethod
    def open(cls, path: Path) -> "Segment":
        """Map a file into memory, so that a look-up reads only its keys' buckets."""
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return cls(*npy.views(content, len(fields(cls)) - 1), file=content)

    def to_bytes(self) -> bytes:
        return npy.to_bytes(getattr(self, one.name) for one in fields(self)[:-1])

    def up_to(self, last: int) -> "Segment":
        """Return it without its later entries. Their postings stay, and are passed over."""
        count = int(np.searchsorted(self.entries, last, side="right"))
        if count == len(self.entries):
            return self
        first = {name: getattr(self, name)[:count] for name in ("layouts", "entries", "sizes")}
        kept = self.plain < count
        return replace(self, plain=self.plain[kept], thumbnails=self.thumbnails[kept], **first)

    def hits(self, codes: Codes, read_for_a_key: int = READ_FOR_A_KEY) -> Hits:
        probes, bits = codes.keys.shape[1], self._owner_bits
        order = np.argsort(codes.keys, axis=None)  # so that the file is read from start to end
        numbers = codes.keys.ravel()[order] << bits
        buckets, queries = numbers >> OWNER_BITS, order // probes
        sought = codes.checks[queries].astype(np.uint64) << CHECK_SHIFT
        sought |= numbers.astype(np.uint64) & _LOW
        with self.in_use():
            firsts = self.starts[buckets].astype(np.int64)
            counts = _cut_short(self.starts[buckets + 1] - firsts, read_for_a_key * len(buckets))
            ends = np.cumsum(counts)
            places = np.repeat(firsts - ends + counts, counts)
            postings = self.postings.take(places + np.arange(len(places)))
        unlike = postings ^ np.repeat(sought, counts)
        differing = np.bitwise_count(unlike >> CHECK_SHIFT)
        near = np.flatnonzero(differing <= MOST_DIFFERING_BITS)
        # What is left of the low bits is the owner, unless the bucket holds other keys too.
        owners = (unlike[near] & _LOW).astype(np.int64)
        near, owners = (values[owners < len(self.entries)] for values in (near, owners))
        asked = queries[np.searchsorted(ends, near, side="right")]
        repeats = np.maximum(_times(postings[near]), _times(asked << OWNER_BITS | owners))
        return Hits(asked, owners, differing[near], postings[near], repeats)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        yield
        if self.file is not None and len(self.file) > KEPT_MAPPED_BYTES:
            self.file.madvise(mmap.MADV_DONTNEED)

    @property
    def _owner_bits(self) -> int:
        return (len(self.starts) - 1).bit_length() - 1 + OWNER_BITS - KEY_BITS

    def _unfiled(self, share: int, new_owners: Pixels) -> tuple[Pixels, Pixels, Pixels]:
        """Return the keys, new owners and postings in a share of the buckets. -1 is no owner."""
        bits = self._owner_bits
        starts = self.starts[share << bits : (share + 1 << bits) + 1].astype(np.int64)
        with self.in_use():
            postings = self.postings[starts[0] : starts[-1]].copy()
        low = (postings & _LOW).astype(np.int64)
        buckets = np.repeat(np.arange(share << bits, share + 1 << bits), np.diff(starts))
        owners = new_owners[low & (1 << bits) - 1]
        kept = owners >= 0
        return (buckets[kept] << OWNER_BITS | low[kept]) >> bits, owners[kept], postings[kept]


def _bits_for(count: int) -> int:
    return max(count - 1, 0).bit_length()


def _filed(keys: Pixels, owners: Pixels, postings: Pixels, bits: int) -> tuple[Pixels, Pixels]:
    """Return the postings in order, and how many each bucket has."""
    numbers = keys << bits | owners
    buckets = numbers >> OWNER_BITS
    order = np.sort(buckets << 32 | np.arange(len(buckets))) & 0xFFFFFFFF  # `argsort` is slower
    filed = postings & ~_LOW | numbers.astype(np.uint64) & _LOW
    return filed[order], np.bincount(buckets, minlength=1 << KEY_BITS + bits - OWNER_BITS)


def _starts(sizes: Sequence[Pixels]) -> Pixels:
    return np.cumsum(np.concatenate([[0], *sizes]), dtype=np.uint32)


def _times(values: Pixels) -> Pixels:
    """Return, for each value, how often it occurs."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[which])


def _cut_short(counts: Pixels, most: int) -> Pixels:
    while counts.sum() > most:
        counts = np.minimum(counts, counts.max() * 3 // 4)
    return counts
