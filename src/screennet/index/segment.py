"""One immutable part of the page index: some references' features, sorted into clusters."""

import mmap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import faiss
import numpy as np

from screennet.imaging import array_files as npy
from screennet.imaging.arrays import Floats, Pixels
from screennet.index.features import FEATURES_PER_TILE, SIGNATURE_BITS, Features
from screennet.index.thumbnails import PLAIN_FEATURES, SIDE

# This share of the features that a reference may have is enough to find it by.
INDEXED_SHARE = 0.5
LAYOUT_CELLS = 64
# Up to this many features, comparing with all is as quick as clustering them.
EXHAUSTIVE_UP_TO = 30_000
CLUSTERS_PROBED = 8
NEIGHBOURS_A_CLUSTER = 8
SAMPLES_A_CLUSTER = 40
ROUNDS = 4

NOWHERE = SIGNATURE_BITS + 1
"""The distance to a neighbour that is not there."""
_SIGNATURE_BYTES = SIGNATURE_BITS // 8
_THUMBNAIL_ARRAYS = 3


@dataclass(frozen=True)
class Segment:
    entries: Pixels
    """The ledger's number for each reference."""
    counts: Pixels
    layouts: Pixels
    centres: Pixels
    starts: Pixels
    """Where each cluster begins in the two arrays below, and where the last one ends."""
    owners: Pixels
    """Positions in `entries`."""
    signatures: Pixels
    thumbnail_entries: Pixels = field(default_factory=lambda: np.empty(0, np.int64))
    """The plain references that have a row in the two arrays below."""
    aspects: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    """Each one's page's width over its height."""
    thumbnails: Pixels = field(default_factory=lambda: np.empty((0, SIDE, SIDE), np.uint8))

    @classmethod
    def of(cls, references: Mapping[int, tuple[Features, int]]) -> "Segment":
        """Index references, given by entry as their features and their canvas's tiles."""
        chosen = [
            features.largest(round(tiles * FEATURES_PER_TILE * INDEXED_SHARE))
            for features, tiles in references.values()
        ]
        counts = np.array([len(signatures) for signatures in chosen], np.int32)
        layouts = np.array([layout_of(features) for features, _ in references.values()], np.uint8)
        return cls(
            np.array(list(references), np.int64),
            counts,
            layouts.reshape(len(counts), LAYOUT_CELLS**2 // 8),
            *_clustered(
                np.repeat(np.arange(len(counts), dtype=np.uint16), counts),
                np.concatenate([np.empty((0, _SIGNATURE_BYTES), np.uint8), *chosen]),
            ),
        )

    @classmethod
    def merged(cls, parts: Sequence["Segment"]) -> "Segment":
        firsts = np.cumsum([0, *(len(part.entries) for part in parts)]).tolist()
        owners = [part.owners + first for part, first in zip(parts, firsts, strict=False)]
        return cls(
            np.concatenate([part.entries for part in parts]),
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.layouts for part in parts]),
            *_clustered(np.concatenate(owners), np.concatenate([p.signatures for p in parts])),
            np.concatenate([part.thumbnail_entries for part in parts]),
            np.concatenate([part.aspects for part in parts]),
            np.concatenate([part.thumbnails for part in parts]),
        )

    @classmethod
    def open(cls, path: Path) -> "Segment":
        """Map a file into memory, so that a search reads only the clusters that it probes."""
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        arrays = list(npy.views(content, len(fields(cls)) - _THUMBNAIL_ARRAYS))
        if content.tell() < len(content):  # a segment from before thumbnails ends here
            arrays += npy.views(content, _THUMBNAIL_ARRAYS)
        return cls(*arrays)

    def lacking_thumbnails(self) -> Pixels:
        """Return the plain references that have none yet."""
        return np.setdiff1d(self.entries[self.counts < PLAIN_FEATURES], self.thumbnail_entries)

    def with_thumbnails(self, drawn: Mapping[int, tuple[float, Pixels]]) -> "Segment":
        """Add references' thumbnails, given by entry after their aspects."""
        return replace(
            self,
            thumbnail_entries=np.array([*self.thumbnail_entries, *drawn], np.int64),
            aspects=np.array([*self.aspects, *(one for one, _ in drawn.values())], np.float32),
            thumbnails=np.concatenate([self.thumbnails, *(one[None] for _, one in drawn.values())]),
        )

    def to_bytes(self) -> bytes:
        return npy.to_bytes(getattr(self, one.name) for one in fields(self))

    def search(self, queries: Pixels) -> tuple[Pixels, Pixels]:
        """Return for each query the distances to some of its nearest features, and their owners."""
        probes = min(CLUSTERS_PROBED, len(self.centres))
        wanted = NEIGHBOURS_A_CLUSTER * (3 if probes == 1 else 1)
        _, clusters = faiss.knn_hamming(queries, self.centres, probes)
        distances = np.full((clusters.size, wanted), NOWHERE, np.int32)
        owners = np.zeros((clusters.size, wanted), np.int64)
        for cluster, slots in _groups(clusters.ravel()):
            start, end = self.starts[cluster : cluster + 2].tolist()
            if count := min(wanted, end - start):
                near = faiss.knn_hamming(
                    queries[slots // probes], self.signatures[start:end], count
                )
                distances[slots, :count] = near[0]
                owners[slots, :count] = self.owners[start:end][near[1]]
        return distances.reshape(len(queries), -1), owners.reshape(len(queries), -1)


def layout_of(features: Features) -> Pixels:
    """Return a bit for each cell of the page: whether a feature lies in it."""
    cells = np.zeros((LAYOUT_CELLS, LAYOUT_CELLS), bool)
    cells[*np.clip(features.points * LAYOUT_CELLS, 0, LAYOUT_CELLS - 1).astype(int).T] = True
    return np.packbits(cells)


def _clustered(owners: Pixels, signatures: Pixels) -> tuple[Pixels, Pixels, Pixels, Pixels]:
    """Split twice, into about as many clusters as each then has features."""
    if len(signatures) <= EXHAUSTIVE_UP_TO:
        centre = np.zeros((1, _SIGNATURE_BYTES), np.uint8)
        return centre, np.array([0, len(signatures)]), owners, signatures
    branches, centres, members = round(len(signatures) ** 0.25), [], []
    for _, branch in _split(signatures, branches):
        leaves = round(branches**2 * len(branch) / len(signatures))
        for centre, leaf in _split(signatures.take(branch, axis=0), max(leaves, 1)):
            centres.append(centre)
            members.append(branch[leaf])
    order, starts = np.concatenate(members), np.cumsum([0, *map(len, members)])
    return np.array(centres), starts, owners[order], signatures.take(order, axis=0)


def _split(signatures: Pixels, count: int) -> Iterator[tuple[Pixels, Pixels]]:
    """Yield up to `count` centres, each the majority of its members, and those members."""
    rng = np.random.default_rng(0)
    sample = signatures[rng.integers(len(signatures), size=count * SAMPLES_A_CLUSTER)]
    centres, bits = sample[:count].copy(), np.unpackbits(sample, axis=1)
    for _ in range(ROUNDS):
        for cluster, members in _groups(_nearest(sample, centres)):
            centres[cluster] = np.packbits(bits[members].mean(axis=0) > 0.5)
    for cluster, members in _groups(_nearest(signatures, centres)):
        yield centres[cluster], members


def _nearest(signatures: Pixels, centres: Pixels) -> Floats:
    return np.asarray(faiss.knn_hamming(signatures, centres, 1)[1].ravel(), np.uint16)


def _groups(labels: Pixels) -> Iterator[tuple[int, Pixels]]:
    """Yield each label that occurs, and the places where it does."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    for label, (size, end) in enumerate(zip(sizes.tolist(), sizes.cumsum().tolist(), strict=True)):
        if size:
            yield label, order[end - size : end]
