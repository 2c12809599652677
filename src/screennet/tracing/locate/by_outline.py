"""Fitting pages to four corners in a leak: a bright outline's, or those that a user gave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from screennet.imaging.arrays import Floats
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import Leak, Warp
from screennet.index.features import Features
from screennet.index.page_index import Entry, PageIndex
from screennet.tracing.locate.align import Alignment, align, correlation_of, edges
from screennet.tracing.locate.effort import likely_pages
from screennet.tracing.locate.match import match
from screennet.tracing.locate.outline import outlines, turns_of
from screennet.tracing.locate.sighting import CERTAIN, FOUND, Sighting

# Only close contenders are listed. Many features rank pages better than few do.
SHORTLIST = 8
SHORTLIST_IF_FULL = 3
RIVAL_VOTES = 0.3
# Each page is first compared, in each turn, in a square of this side, less a rim.
ROUGH_SIDE = 160
ROUGH_RIM = 6
# Placings are then aligned from the best down, until they are this unlike, or so many have failed.
LEAST_LIKENESS = 0.1
MOST_MISSES = 2
# As a share of the leak.
SAME_PLACE = 0.03


def sightings_at(
    leak: Leak,
    corners: Floats,
    view: Features | None,
    index: PageIndex,
    *,
    is_rough: bool = False,
    mirror: bool = True,
    is_long_shot: bool = False,
) -> Iterator[Sighting]:
    """Yield the pages that fit corners, given clockwise from 0 to 1, in any turn, and mirrored.

    `view` is their flat view. Corners that a person picked are rough: the ink may move them.
    """
    if view is None:
        return
    count = SHORTLIST if is_rough or view.are_sparse else SHORTLIST_IF_FULL
    seen = edges(leak.rectify(Warp(turns_of(corners)[0]), (ROUGH_SIDE,) * 2, colour=False)[0])
    placings: list[_Placing] = []
    for is_mirrored in (False, True) if mirror else (False,):
        features = view.mirrored() if is_mirrored else view
        turns = turns_of(_mirrored(corners) if is_mirrored else corners)
        likely = likely_pages(index, features, count, is_long_shot=is_long_shot, share=RIVAL_VOTES)
        for entry in likely:
            # Every turn that fits is kept: a ruled page looks the same upside down.
            each = zip(
                _likenesses(entry, seen[:, ::-1] if is_mirrored else seen), turns, strict=True
            )
            placings += [_Placing(likeness, entry, is_mirrored, turn) for likeness, turn in each]
            for found in match(entry.features, features, repeats=False) if is_rough else ():
                homography = turns[0] @ found.homography
                placings.append(_Placing(1, entry, is_mirrored, homography, is_matched=True))
    yield from _aligned(leak, placings, index, is_rough)


@dataclass(frozen=True)
class _Placing:
    likeness: float
    entry: Entry
    is_mirrored: bool
    homography: Floats
    is_matched: bool = False
    """Whether features gave it, and not the corners alone."""


def _likenesses(entry: Entry, seen: Floats) -> list[float]:
    """Return a page's rough correlation with a square of edges, at each quarter turn."""
    inner = np.s_[ROUGH_RIM:-ROUGH_RIM, ROUGH_RIM:-ROUGH_RIM]
    page = edges(resize(as_grey(entry.image()), (ROUGH_SIDE,) * 2))[inner]
    usable = np.ones(page.shape, np.uint8)
    return [correlation_of(page, np.rot90(seen, turn)[inner], usable) for turn in range(4)]


def _aligned(
    leak: Leak, placings: Sequence[_Placing], index: PageIndex, is_rough: bool
) -> Iterator[Sighting]:
    settled, misses = set[Entry](), 0
    for one in sorted(placings, key=lambda placing: -placing.likeness):
        if not is_rough and (misses >= MOST_MISSES or one.likeness < LEAST_LIKENESS):
            return
        if one.entry in settled:
            continue
        side = leak.mirrored if one.is_mirrored else leak
        rough = is_rough and not one.is_matched
        fit = align(side, one.entry.image(), one.homography, trusted=not is_rough, rough=rough)
        misses += fit is None or fit.correlation < FOUND
        if fit:
            yield Sighting(one.entry, side, fit)
        if fit and fit.correlation >= CERTAIN:
            settled.update(index.twins(one.entry))


def by_own_outline(sighting: Sighting) -> Iterator[Sighting]:
    """Place a known page by its edges too, since ink in one part says little of the rest."""
    found = sighting.alignment.warp.grid((8, 8))
    image = sighting.entry.image()
    for turn in (turn for corners in outlines(sighting.leak.grey) for turn in turns_of(corners)):
        is_near = np.median(np.abs(np.subtract(found, Warp(turn).grid((8, 8))))) < SAME_PLACE
        if is_near and (fit := align(sighting.leak, image, turn, trusted=True)):
            yield Sighting(sighting.entry, sighting.leak, fit)


def taken_on_trust(leak: Leak, corners: Floats, entries: Sequence[Entry]) -> list[Sighting]:
    """Lay pages on corners every way, with no check: on a blank page only the mark can tell."""
    return [
        Sighting(entry, side, Alignment(Warp(turn), 0.0))
        for entry in entries
        if entry.reference == entry.pages[0].references[0]
        for side, points in ((leak, corners), (leak.mirrored, _mirrored(corners)))
        for turn in turns_of(points)
    ]


def _mirrored(corners: Floats) -> Floats:
    return np.asarray(corners[[1, 0, 3, 2]] * (-1, 1) + (1, 0))
