"""A page at a place in a leak, and which such claims contradict each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.warps import Leak
from screennet.index.page_index import Entry, PageIndex
from screennet.index.thumbnails import PLAIN_FEATURES
from screennet.installation.ledger import PageRecord
from screennet.tracing.locate.agreement import SHRINK, Agreement
from screennet.tracing.locate.align import Alignment

# Correlations between a leak and a page. From this one up, no other view needs to be searched.
CERTAIN = 0.8
# From this one up, the page counts as found even if it has no mark.
FOUND = 0.6
# From this one up, its mark is still worth reading.
WORTH_READING = 0.3
# Other words on the same lines of type reach that too, but fit as well a little further along.
LEAST_DISTINCTNESS = 0.18
# Pages that fit one place within this much of the best are look-alikes, and the mark decides.
RIVAL_CORRELATION = 0.15
# Fits this close differ by no more than the camera's noise.
TIED_CORRELATION = 0.03
# A leak with this share of a page in view shows that it has nothing else on it.
WHOLE_PAGE = 0.8

# As a share of the leak. Two fits of a page that are this near are tries at one place.
NEAR = 0.03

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
    """Whether the evidence is firm enough to report this page at its place, if no mark decides."""

    @property
    def pages(self) -> tuple[PageRecord, ...]:
        return self.entry.pages + self.twins

    @property
    def correlation(self) -> float:
        return self.alignment.correlation

    def covers(self, points: Floats) -> Pixels:
        """Say which points of the leak as it was given, from 0 to 1, lie on the page."""
        x, y = points.T
        plain = np.column_stack([1 - x if self.leak.is_mirrored else x, y])
        return np.asarray(np.all(np.abs(self.alignment.warp.on_page(plain) - 0.5) < 0.5, axis=1))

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
        if _is_worth_reading(one, kept) and _behind(one, kept) <= RIVAL_CORRELATION:
            if one.entry not in twins:
                twins[one.entry] = tuple(p for twin in index.twins(one.entry) for p in twin.pages)
            kept.append(replace(one, twins=twins[one.entry]))
    return kept


def _is_worth_reading(one: Sighting, better: Sequence[Sighting]) -> bool:
    if one.correlation < WORTH_READING:
        return False
    if one.correlation >= FOUND:
        return True
    # Each view of a leak can give the same poor fit again.
    is_bent = one.alignment.warp.is_bent
    own = (x for x in better if x.entry == one.entry and x.alignment.warp.is_bent == is_bent)
    if any(other.leak is one.leak and _is_same_place(one, other) for other in own):
        return False
    is_plain = len(one.entry.features) < PLAIN_FEATURES  # it may have only rules
    return one.alignment.distinctness >= LEAST_DISTINCTNESS or is_plain


def _is_same_place(one: Sighting, other: Sighting) -> bool:
    here, there = (np.array(x.alignment.warp.grid((8, 8))) for x in (one, other))
    return bool(np.median(np.abs(here - there)) < NEAR)


def with_likeliest(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Return them the best first, with `is_likeliest` set where the ink leaves little doubt."""
    ordered = sorted(sightings, key=lambda sighting: -sighting.correlation)
    found = [_Evidence.of(one) for one in ordered if one.correlation >= FOUND]
    exact = [one.sighting for one in found if one.agreement.is_exact]
    firm = [one.sighting for one in found if one.is_firm(exact)]
    likeliest = {id(one) for one in firm if _behind(one, firm) <= TIED_CORRELATION}
    return [replace(one, is_likeliest=id(one) in likeliest) for one in ordered]


@dataclass(frozen=True)
class _Evidence:
    sighting: Sighting
    agreement: Agreement
    is_whole: bool

    @classmethod
    def of(cls, sighting: Sighting) -> "_Evidence":
        width, height = sighting.entry.reference.canvas.size
        size = width // SHRINK, height // SHRINK
        seen, in_view = sighting.leak.rectify(sighting.alignment.warp, size, colour=False)
        agreement = Agreement.of(
            seen, in_view, sighting.entry.image(), is_bent=sighting.alignment.warp.is_bent
        )
        return cls(sighting, agreement, bool(in_view.mean() >= WHOLE_PAGE))

    def is_firm(self, exact: Sequence[Sighting]) -> bool:
        """`exact` are the sightings in which nothing differs."""
        own = self.sighting
        has_rival = any(other.entry != own.entry and own.overlaps(other) for other in exact)
        if not self.agreement.is_exact:
            return self.agreement.is_ample and not has_rival
        # A line that several pages have, such as a letterhead, does not say which of them this is.
        return self.agreement.is_ample or self.is_whole or not (has_rival or own.twins)


def _behind(one: Sighting, others: Sequence[Sighting]) -> float:
    """Return how much better than this one the best of those at its place fits."""
    rivals = [other.correlation for other in others if one.overlaps(other)]
    return max(rivals, default=one.correlation) - one.correlation
