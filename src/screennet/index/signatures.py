"""Votes from comparing a leak's features with those of every reference, for a small index.

It finds what a look-up cannot: a line or two, or specks, whose surroundings the leak has lost.
"""

from collections.abc import Iterable

import faiss
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.index.features import FEATURES_PER_TILE, SIGNATURE_BITS, Features
from screennet.marks.canvas import Canvas

# Only the larger of a reference's features are compared.
COMPARED_PER_TILE = FEATURES_PER_TILE // 2
NEIGHBOURS = 24
# A neighbour this many bits further away than another gets 1/e of its vote.
VOTE_DECAY_BITS = 3.0
# Each share of a vote is raised to this power, so a vote that is split counts for less than a whole
# one. At 2, a page with hundreds of twins would lose to pages that match by chance.
SHARING_POWER = 1.5


class Signatures:
    def __init__(self, references: Iterable[tuple[Features, Canvas]]) -> None:
        each = [own.largest(canvas.tiles * COMPARED_PER_TILE) for own, canvas in references]
        self._counts = np.array([len(own) for own in each], int)
        self._owners = np.repeat(np.arange(len(each)), self._counts)
        self._all = np.concatenate([np.empty((0, SIGNATURE_BITS // 8), np.uint8), *each])

    def votes(self, queries: Pixels) -> Floats:
        if not len(self._all):
            return np.zeros(len(self._counts))
        distances, nearest = faiss.knn_hamming(queries, self._all, min(NEIGHBOURS, len(self._all)))
        # Each feature has one vote to share out, so a letter that is everywhere decides nothing.
        shares = np.exp((distances[:, :1] - distances) / VOTE_DECAY_BITS)
        shares /= shares.sum(axis=1, keepdims=True)
        weights = shares**SHARING_POWER * np.exp(-((distances / (SIGNATURE_BITS / 6)) ** 2))
        votes = np.bincount(self._owners[nearest].ravel(), weights.ravel(), len(self._counts))
        # A page with many features collects more votes by chance.
        return np.asarray(votes / np.sqrt(self._counts + 100))
