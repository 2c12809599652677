"""An index of every reference's features, which shortlists the pages that a leak may show."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import faiss
import numpy as np

from screennet.arrays import Pixels
from screennet.ledger import PageRecord, Reference
from screennet.references import load_features
from screennet.store import Store
from screennet.trace.features import SIGNATURE_BITS, Features

# Fewer than the 10 connections that an S3 client keeps.
FETCHED_AT_ONCE = 8

NEIGHBOURS = 24
# A neighbour this many bits further away than another gets 1/e of its vote.
VOTE_DECAY_BITS = 3.0
# Up to this many features, about 130 pages, comparing with all is as quick as clustering them.
EXHAUSTIVE_UP_TO = 200_000
CLUSTERS_PROBED = 12

# Pages are twins when this much of their features lie in the same cells of a grid this fine.
# Unrelated full pages share about a quarter.
TWIN_OVERLAP = 0.7
LAYOUT_CELLS = 64


@dataclass(frozen=True, eq=False)
class Entry:
    """One reference image, and every page that has it."""

    reference: Reference
    features: Features
    pages: tuple[PageRecord, ...]


class PageIndex:
    def __init__(self, pages: Sequence[PageRecord], store: Store) -> None:
        sharing = defaultdict(list)
        for page in pages:
            for reference in page.references:
                sharing[reference].append(page)
        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
            features = pool.map(lambda reference: load_features(store, reference), sharing)
            self._entries = [
                Entry(reference, found, tuple(owners))
                for (reference, owners), found in zip(sharing.items(), features, strict=True)
            ]
        counts = [len(entry.features) for entry in self._entries]
        self._owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self._search = _searcher(self._entries, sum(counts))
        # A page with many features collects more votes by chance.
        self._luck = np.sqrt(np.array(counts) + 100)
        self._layouts = np.array([_layout(entry.features) for entry in self._entries])

    def __len__(self) -> int:
        return len(self._entries)

    def twins(self, entry: Entry) -> list[Entry]:
        """Return the other references that are this one with small changes, like merged letters."""
        layout = _layout(entry.features)
        both = np.bitwise_count(self._layouts & layout).sum(axis=1)
        either = np.bitwise_count(self._layouts | layout).sum(axis=1)
        alike = (self._entries[n] for n in np.flatnonzero(both > TWIN_OVERLAP * either))
        # The same page in another style is no twin: its grain must be read against its own.
        own = {(page.document, page.number) for page in entry.pages}
        others = (e for e in alike if own.isdisjoint((p.document, p.number) for p in e.pages))
        return [e for e in others if e.reference.canvas == entry.reference.canvas]

    def shortlist(self, features: Features, count: int, *, share: float = 0) -> list[Entry]:
        """Return the references that most of `features` resemble, the likeliest first.

        Those with less than `share` of the first one's votes are left out.
        """
        if not len(features) or not len(self._owners):
            return []
        distances, neighbours = self._search.search(features.signatures, NEIGHBOURS)
        # Each feature has one vote to share out, so a letter that is everywhere decides nothing.
        shares = np.exp((distances[:, :1] - distances) / VOTE_DECAY_BITS) * (neighbours >= 0)
        shares /= shares.sum(axis=1, keepdims=True) + 1e-9
        certainty = np.exp(-((distances / (SIGNATURE_BITS / 6)) ** 2))
        owners = self._owners[neighbours].ravel()
        votes = (
            np.bincount(owners, (shares**2 * certainty).ravel(), len(self._entries)) / self._luck
        )
        least = share * votes.max()
        return [self._entries[best] for best in np.argsort(-votes)[:count] if votes[best] > least]


def _layout(features: Features) -> Pixels:
    """Return a bit for each cell of the page: whether a feature lies in it."""
    counts, _ = np.histogramdd(features.points, LAYOUT_CELLS, [(0, 1), (0, 1)])
    return np.packbits(counts > 0)


def _searcher(entries: Sequence[Entry], total: int) -> faiss.IndexBinary:
    search: faiss.IndexBinary = faiss.IndexBinaryFlat(SIGNATURE_BITS)
    if not total:
        return search
    signatures = np.concatenate([entry.features.signatures for entry in entries])
    if total > EXHAUSTIVE_UP_TO:
        search = faiss.IndexBinaryIVF(search, SIGNATURE_BITS, min(1024, math.isqrt(total)))
        search.cp.max_points_per_centroid = 40
        search.cp.niter = 5
        search.nprobe = CLUSTERS_PROBED
        search.train(signatures)
    search.add(signatures)
    return search
