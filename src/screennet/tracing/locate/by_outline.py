"""Fitting pages to four corners in a leak: a bright outline's, or those that a user gave."""

from collections.abc import Iterator, Sequence

import numpy as np

from screennet.imaging.arrays import Floats
from screennet.imaging.warps import Leak, Warp
from screennet.index.features import PIXELS_PER_TILE, Features, describe, size_for
from screennet.index.page_index import Entry, PageIndex
from screennet.marks.canvas import MOST_ELONGATION, TILES_PER_PAGE
from screennet.tracing.locate.align import Alignment, align
from screennet.tracing.locate.match import match
from screennet.tracing.locate.outline import outlines, turns_of
from screennet.tracing.locate.sighting import CERTAIN, Sighting
from screennet.tracing.locate.views import VIEW_FEATURES

# Each page on an outline's shortlist is aligned four ways, so only close contenders are listed.
SHORTLIST = 8
RIVAL_VOTES = 0.3
# As a share of the leak.
SAME_PLACE = 0.03


def sightings_at(
    leak: Leak, corners: Floats, index: PageIndex, *, is_rough: bool = False, mirror: bool = True
) -> Iterator[Sighting]:
    """Yield the pages that fit corners, given clockwise from 0 to 1, in any turn, and mirrored.

    Corners that a person picked are rough: the ink may move them.
    """
    view = _flat_view(leak, corners)
    if view is None:
        return
    views = [view, view.mirrored()] if mirror else [view]
    for (side, points), features in zip(_sides(leak, corners), views, strict=False):
        turns, settled = turns_of(points), set()
        for entry in index.shortlist(features, SHORTLIST, share=RIVAL_VOTES):
            if entry in settled:
                continue
            image = entry.image()
            # Every turn that fits is kept: a ruled page looks the same upside down.
            fits = [
                align(side, image, turn, trusted=not is_rough, rough=is_rough) for turn in turns
            ]
            if is_rough:
                found = match(entry.features, features, repeats=False)
                fits += [align(side, image, turns[0] @ one.homography) for one in found]
            for fit in filter(None, fits):
                yield Sighting(entry, side, fit)
                if fit.correlation >= CERTAIN:
                    settled.update(index.twins(entry))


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
        for side, points in _sides(leak, corners)
        for turn in turns_of(points)
    ]


def _sides(leak: Leak, corners: Floats) -> list[tuple[Leak, Floats]]:
    return [(leak, corners), (leak.mirrored, corners[[1, 0, 3, 2]] * (-1, 1) + (1, 0))]


def _flat_view(leak: Leak, corners: Floats) -> Features | None:
    sides = (corners - np.roll(corners, -1, axis=0)) * (leak.width, leak.height)
    width, height = np.linalg.norm(sides, axis=1).reshape(2, 2).mean(axis=0)
    if max(width, height) > MOST_ELONGATION * min(width, height):
        return None
    area = TILES_PER_PAGE * PIXELS_PER_TILE
    size = size_for(area, width / height)
    flat, _ = leak.rectify(Warp(turns_of(corners)[0]), size, colour=False)
    return describe(flat, area, width / height, VIEW_FEATURES)
