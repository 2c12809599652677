"""A page at a place in a leak, and which such claims contradict each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from screennet.arrays import Floats, Pixels
from screennet.ledger import PageRecord
from screennet.trace.align import Alignment
from screennet.trace.index import Entry, PageIndex
from screennet.trace.rectify import Leak

# Correlations: at which no other view is needed, at which the page counts as found even with no
# mark, and at which the mark is still worth reading.
CERTAIN = 0.8
FOUND = 0.6
WORTH_READING = 0.3
# Pages that fit one place within this much of the best are look-alikes, and the mark decides.
RIVAL_CORRELATION = 0.15
# Fits this close differ by no more than the camera's noise.
TIED_CORRELATION = 0.03

_GRID = (np.indices((64, 64)).reshape(2, -1).T + 0.5) / 64


@dataclass(frozen=True)
class Sighting:
    entry: Entry
    leak: Leak
    """The leak as it was given, or its mirror image."""
    alignment: Alignment
    is_firm: bool = False
    """Whether enough features agree to rule out another row, turn or side of the page."""
    twins: tuple[PageRecord, ...] = ()
    """The pages that differ from the entry's too little to tell by sight."""
    is_likeliest: bool = False
    """Whether this is the page to report at its place, if no mark decides."""

    @property
    def pages(self) -> tuple[PageRecord, ...]:
        return self.entry.pages + self.twins

    @property
    def correlation(self) -> float:
        return self.alignment.correlation

    def covers(self, points: Floats) -> Pixels:
        """Say which points of the leak as it was given, from 0 to 1, lie on the page."""
        x, y = points.T
        plain = np.stack([1 - x if self.leak.is_mirrored else x, y, np.ones_like(x)])
        u, v, w = np.linalg.pinv(self.alignment.warp.homography) @ plain
        return np.asarray((np.abs(u - w / 2) < np.abs(w) / 2) & (np.abs(v - w / 2) < np.abs(w) / 2))

    @cached_property
    def footprint(self) -> Pixels:
        return self.covers(_GRID)

    def overlaps(self, other: "Sighting") -> bool:
        """Say whether most of this page's part of the leak is also the other's."""
        return bool(np.sum(self.footprint & other.footprint) >= 0.5 * self.footprint.sum())


def contenders(sightings: Sequence[Sighting], index: PageIndex) -> list[Sighting]:
    """Keep those that no other page at their place fits much better, the best first."""
    kept: list[Sighting] = []
    twins: dict[Entry, tuple[PageRecord, ...]] = {}
    for one in sorted(sightings, key=lambda sighting: -sighting.correlation):
        rivals = [other.correlation for other in kept if one.overlaps(other)]
        behind = max(rivals, default=one.correlation) - one.correlation
        if one.correlation >= WORTH_READING and behind <= RIVAL_CORRELATION:
            if one.entry not in twins:
                twins[one.entry] = tuple(p for twin in index.twins(one.entry) for p in twin.pages)
            is_likeliest = one.correlation >= FOUND and behind <= TIED_CORRELATION
            kept.append(replace(one, twins=twins[one.entry], is_likeliest=is_likeliest))
    return kept
