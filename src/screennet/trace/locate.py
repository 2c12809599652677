"""Finding which pages a leak shows, and where. No copy's words play any part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.arrays import Floats, Pixels
from screennet.ledger import PageRecord
from screennet.mark.canvas import MOST_ELONGATION, TILES_PER_PAGE, Canvas
from screennet.references import load_image
from screennet.store import Store
from screennet.trace.align import Alignment, align
from screennet.trace.features import PIXELS_PER_TILE, Features, describe, describe_reference
from screennet.trace.index import Entry, PageIndex
from screennet.trace.match import Match, match
from screennet.trace.outline import outlines, turns_of
from screennet.trace.rectify import Leak, Warp
from screennet.trace.repeats import Repeats

# The leak's area in pixels, and how much it is widened. Smaller views hide the panel's grid and
# suit a crop, a larger one finds a distant page, and stretched ones undo a steep angle.
VIEWS = ((1.3e6, 1.0), (0.3e6, 1.0), (0.09e6, 1.0), (0.6e6, 1.5), (0.6e6, 1 / 1.5), (3e6, 1.0))
VIEW_FEATURES = 4000
SHORTLIST = 24
# Only the first few are also matched by their repeated features, which is slow.
REPEATS_SHORTLIST = 5
MOST_REPEATS = 48
# A page with under this share of the best page's inliers shares only a typeface or a letterhead.
RIVAL_INLIERS = 0.3
# With fewer unique inliers than this, a table or a ruled page can fit well one row out of place.
FIRM_INLIERS = 60
# Each page on an outline's shortlist is aligned four ways, so only close contenders are listed.
OUTLINE_SHORTLIST = 8
OUTLINE_RIVAL_VOTES = 0.3

# Correlations: at which no other view is needed, at which the page counts as found even with no
# mark, and at which the mark is still worth reading.
CERTAIN = 0.8
FOUND = 0.6
WORTH_READING = 0.3
# Pages that fit within this much of the best are look-alikes, between which the mark decides.
RIVAL_CORRELATION = 0.15


_Fit = tuple[Entry, Alignment]


@dataclass(frozen=True)
class Sighting:
    pages: tuple[PageRecord, ...]
    """The pages that share the reference seen, such as one scan in two documents."""
    twins: tuple[PageRecord, ...]
    """The pages that differ from them too little to tell by sight."""
    alignment: Alignment


def locate(leak: Leak, index: PageIndex, store: Store) -> list[Sighting]:
    """Return the pages that fit the leak, the best first.

    A page can come more than once: placed by its ink and by its outline, or at each of the places
    where it repeats what the leak shows.
    """
    if not len(index):
        return []
    fits: list[_Fit] = []
    is_firm = False
    for view in _views(leak):
        shortlist = index.shortlist(view, SHORTLIST)
        for entry, fit, found in _fits_by_ink(leak, view, shortlist, index, store, fits):
            fits.append((entry, fit))
            if fit.correlation >= FOUND and found.unique_inliers >= FIRM_INLIERS:
                is_firm |= not entry.features.are_sparse
        if any(fit.correlation >= CERTAIN for _, fit in fits):
            break
    fits += _fits_by_sliding(leak, fits, shortlist, store)
    if not is_firm:
        fits += _fits_by_outline(leak, index, store)
    fits.sort(key=lambda pair: -pair[1].correlation)
    least = max([WORTH_READING] + [fit.correlation - RIVAL_CORRELATION for _, fit in fits])
    return [
        Sighting(entry.pages, tuple(p for twin in index.twins(entry) for p in twin.pages), fit)
        for entry, fit in fits
        if fit.correlation >= least
    ]


def place_of(leak: Leak, image: Pixels, canvas: Canvas, aspect: float) -> Alignment | None:
    """Return where a leak shows one known page, given its canvas image and its own shape."""
    features = describe_reference(image, canvas, aspect)
    fits: list[Alignment | None] = []
    for view in _views(leak):
        fits += [align(leak, image, x.homography) for x in match(features, view, repeats=False)]
        if any(fit and fit.correlation >= CERTAIN for fit in fits):
            break
    if features.are_sparse or not any(fit and fit.correlation >= FOUND for fit in fits):
        turns = (turn for corners in outlines(leak.grey) for turn in turns_of(corners))
        fits += [align(leak, image, turn, trusted=True) for turn in turns]
    best = max(filter(None, fits), key=lambda fit: fit.correlation, default=None)
    return best if best and best.correlation >= WORTH_READING else None


def _views(leak: Leak) -> Iterator[Features]:
    most = 3 * leak.width * leak.height  # enlarging any further shows nothing new
    for area, widening in dict.fromkeys((min(area, most), widening) for area, widening in VIEWS):
        yield describe(leak.grey, area, widening * leak.width / leak.height, VIEW_FEATURES)


def _fits_by_ink(
    leak: Leak,
    view: Features,
    shortlist: Sequence[Entry],
    index: PageIndex,
    store: Store,
    known: Sequence[_Fit],
) -> Iterator[tuple[Entry, Alignment, Match]]:
    matches = [
        (entry, found)
        for rank, entry in enumerate(shortlist)
        for found in match(entry.features, view, repeats=rank < REPEATS_SHORTLIST)
    ]
    most_inliers, settled = 0, set()
    for entry, found in sorted(matches, key=lambda pair: -pair[1].inliers):
        if entry in settled or found.inliers < RIVAL_INLIERS * most_inliers:
            continue
        if _is_known(entry, found.homography, known):
            most_inliers = max(most_inliers, found.inliers)
        elif fit := align(leak, load_image(store, entry.reference), found.homography):
            yield entry, fit, found
            if fit.correlation >= FOUND:
                most_inliers = max(most_inliers, found.inliers)
            if fit.correlation >= CERTAIN:
                settled.update(index.twins(entry))


def _fits_by_sliding(
    leak: Leak, known: Sequence[_Fit], shortlist: Sequence[Entry], store: Store
) -> list[_Fit]:
    """Return the other places, on any likely page, that show the same as the best fit."""
    found = [pair for pair in known if pair[1].correlation >= FOUND]
    if not found:
        return []
    best, fit = max(found, key=lambda pair: pair[1].correlation)
    repeats = Repeats(leak, fit.warp, load_image(store, best.reference))
    if not repeats.are_possible:
        return []
    images = {
        entry: load_image(store, entry.reference)
        for entry in dict.fromkeys([*(entry for entry, _ in found), *shortlist])
        if entry.reference.canvas == best.reference.canvas
    }
    places = [(entry, *place) for entry, image in images.items() for place in repeats.on(image)]
    fits = []
    for entry, _, homography in sorted(places, key=lambda place: -place[1])[:MOST_REPEATS]:
        if not _is_known(entry, homography, known) and (
            new := align(leak, images[entry], homography)
        ):
            fits.append((entry, new))
    return fits


def _is_known(entry: Entry, homography: Floats, known: Sequence[_Fit]) -> bool:
    """Say whether a good fit already puts the middle of the leak at that point of the page."""

    def middle(matrix: Floats) -> Floats:
        return cv2.perspectiveTransform(np.array([[[0.5, 0.5]]]), np.linalg.pinv(matrix))

    others = (fit.warp.homography for e, fit in known if e is entry and fit.correlation >= FOUND)
    return any(np.allclose(middle(homography), middle(other), atol=0.005) for other in others)


def _fits_by_outline(leak: Leak, index: PageIndex, store: Store) -> Iterator[_Fit]:
    for corners in outlines(leak.grey):
        turns = turns_of(corners)
        sides = (corners - np.roll(corners, -1, axis=0)) * (leak.width, leak.height)
        width, height = np.linalg.norm(sides, axis=1).reshape(2, 2).mean(axis=0)
        if max(width, height) > MOST_ELONGATION * min(width, height):
            continue
        area = TILES_PER_PAGE * PIXELS_PER_TILE
        scale = np.sqrt(area / (width * height))
        size = max(16, round(width * scale)), max(16, round(height * scale))
        flat, _ = leak.rectify(Warp(turns[0]), size, colour=False)
        view = describe(flat, area, width / height, VIEW_FEATURES)
        settled = set()
        for entry in index.shortlist(view, OUTLINE_SHORTLIST, share=OUTLINE_RIVAL_VOTES):
            if entry in settled:
                continue
            image = load_image(store, entry.reference)
            # Every turn that fits is kept: a ruled page looks the same upside down.
            for fit in filter(None, (align(leak, image, turn, trusted=True) for turn in turns)):
                yield entry, fit
                if fit.correlation >= CERTAIN:
                    settled.update(index.twins(entry))
