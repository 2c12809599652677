"""Finding a page with few features or none: by its edges in the leak, and by its thumbnail.

Plain pages look much alike, and many look the same turned or mirrored. So a few likely placings are
read, each for all the pages that it may show, and the mark decides.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import Leak, Warp
from screennet.index.page_index import Entry, PageIndex, PlainPages
from screennet.index.thumbnails import RIM, SIDE, Thumbnails
from screennet.runtime.threads import in_parallel
from screennet.tracing.locate.align import Alignment, align
from screennet.tracing.locate.outline import UNIT_SQUARE
from screennet.tracing.locate.page_frames import Frame, frames
from screennet.tracing.locate.sighting import FOUND, Sighting
from screennet.tracing.locate.straight_edges import straight_edges
from screennet.tracing.locate.writing import Writing

WORKING_SIDE = 1000
SAMPLES_A_CELL = 6
# These bound the work: the shapes and frames tried, the placings read, and the references scored.
MOST_ASPECTS = 8
MOST_FRAMES = 40
MOST_NEAR_FRAMES = 4
MOST_SCROLLED = 4
MOST_PLACINGS = 10
MOST_LOOK_ALIKES = 256
COMPARED_AT_ONCE = 4096

# In pixels at WORKING_SIDE. Frames whose corners are this close count as one.
NEAR_FRAME = 12
# Aspects within this share of each other are one shape.
ASPECT_STEP = 0.03
# Penalties that are added to a frame's distance from a thumbnail. In order: its shape is one step
# off; none of its sides shows; one end was worked out and not seen; its area shrinks by e.
OFF_SHAPE = 0.1
NOT_SHOWN = 1.0
HIDDEN_END = 0.1
SMALL_FRAME = 0.12
# The penalty for each of the `_ORDERS`. Most leaks are upright, and few are mirrored.
WAYS = (0, 0.04, 0.08, 0.04, 0.12, 0.16, 0.16, 0.16)
# A placing is read if its distance is under MOST_DISTANCE, and within RIVAL_DISTANCE of the best.
MOST_DISTANCE = 1.3
RIVAL_DISTANCE = 0.35
# As a share of the page. Placings that are this close read the same mark.
SAME_PLACE = 0.002

# The corner of a frame at which each corner of the page lies: four turns, and then mirrored.
_ORDERS = [np.roll(order, -turn) for order in ([0, 1, 2, 3], [1, 0, 3, 2]) for turn in range(4)]


@dataclass(frozen=True)
class _Placing:
    frame: Frame
    way: int
    """Which of the `_ORDERS`."""

    @property
    def is_sideways(self) -> bool:
        return self.way % 2 == 1

    @property
    def is_mirrored(self) -> bool:
        return self.way >= 4

    def as_on_the_page(self, images: Floats) -> Floats:
        """Turn images of what the frame holds."""
        return np.rot90(images[..., ::-1] if self.is_mirrored else images, self.way, axes=(1, 2))


def plain_sightings(
    leak: Leak, index: PageIndex, corners: Floats | None, writing: Writing | None
) -> list[Sighting]:
    """Return the likeliest placings of plain pages, each with its look-alikes as twins.

    `corners` are a user's hint, clockwise and from 0 to 1. No page is sought under `writing`.
    """
    if writing and not writing.leaves_room:
        return []
    plain = index.plain
    scale = min(1, WORKING_SIDE / max(leak.width, leak.height))
    width, height = round(leak.width * scale), round(leak.height * scale)
    if not len(plain.numbers) or min(width, height) < SIDE:
        return []
    small, size = resize(leak.pixels, (width, height)), np.array([width, height])
    found = frames(straight_edges(small), size, _commonest(plain.aspects))
    if writing:
        found = (frame for frame in found if not writing.fills(frame.corners / size + 0.5))
    groups = _grouped(sorted(found, key=lambda frame: _doubt(frame, width * height)))
    likely = [frame for group in groups for frame in group]
    partial = [group[0] for group in groups if group[0].in_view < 1][:MOST_SCROLLED]
    likely += [scrolled for frame in partial for scrolled in frame.scrolled()]
    if corners is not None:
        likely.append(Frame.at((corners - 0.5) * size, 1.0, size))
    if not likely:
        return []
    placings = [_Placing(frame, way) for frame in likely for way in range(len(_ORDERS))]
    distances, nearest = _compare(placings, small, plain)
    limit = min(MOST_DISTANCE, distances.min() + RIVAL_DISTANCE)
    chosen: list[tuple[Sighting, Frame]] = []
    for row in np.argsort(distances[:, 0]).tolist():
        if len(chosen) >= MOST_PLACINGS or distances[row, 0] > limit:
            break
        entries = index.entries(plain.numbers[nearest[row, distances[row] <= limit]])
        for new in _sightings(placings[row], entries, leak, size):
            if not any(_is_same(new, other) for other, _ in chosen):
                chosen.append((new, placings[row].frame))
    return [one for one in in_parallel(lambda pair: _refined(*pair), chosen[:MOST_PLACINGS]) if one]


def _aspect_of(entry: Entry) -> float:
    return entry.pages[0].width / entry.pages[0].height


def _commonest(aspects: Floats) -> list[float]:
    """Return the commonest shapes, upright and sideways."""
    upright = np.minimum(aspects, 1 / aspects)
    steps = np.rint(-np.log(upright) / ASPECT_STEP).astype(int)
    common = [step for step, _ in Counter(steps.tolist()).most_common(MOST_ASPECTS)]
    typical = [float(np.median(upright[steps == step])) for step in common]
    return sorted({*typical, *(1 / aspect for aspect in typical)})


def _doubt(frame: Frame, image_area: int) -> float:
    """Any bare part of a page or a window looks like a blank page, so a small frame is doubted."""
    smallness = SMALL_FRAME * max(0.0, math.log(image_area / frame.area))
    hidden_ends = (frame.sides is not None) + (frame.hidden_above > 0)
    return NOT_SHOWN * (1 - frame.shown) + HIDDEN_END * hidden_ends + smallness


def _grouped(ordered: Sequence[Frame]) -> list[list[Frame]]:
    """Return the first frames, each with those that are nearly the same.

    A line drawn round a page has an edge on each side. The frames between those edges would crowd
    out all others if each counted.
    """
    groups: list[list[Frame]] = []
    for frame in ordered:
        near = (one for one in groups if np.abs(one[0].corners - frame.corners).max() < NEAR_FRAME)
        if group := next(near, None):
            group.append(frame)
        elif len(groups) < MOST_FRAMES:
            groups.append([frame])
        else:
            break
    return [group[:MOST_NEAR_FRAMES] for group in groups]


def _compare(
    placings: Sequence[_Placing], small: Pixels, plain: PlainPages
) -> tuple[Floats, Pixels]:
    """Return each placing's distances to its nearest references, in order, and their positions."""
    grey = cv2.GaussianBlur(as_grey(small), (0, 0), 2)  # or a thin line falls between samples
    upright = {frame: _view(frame, grey) for frame in {one.frame for one in placings}}
    views = np.array([one.as_on_the_page(upright[one.frame]) for one in placings])
    seen, in_view = Thumbnails.of(views[:, 0]), views[:, 1]
    shapes = np.log([placing.frame.aspects for placing in placings], dtype=np.float32)
    shapes = np.where([[one.is_sideways] for one in placings], -shapes[:, ::-1], shapes)
    doubts = np.array(
        [[_doubt(one.frame, grey.size) + WAYS[one.way]] for one in placings], np.float32
    )
    distances, nearest = np.empty((len(placings), 0), np.float32), np.empty((len(placings), 0), int)
    for first in range(0, len(plain.numbers), COMPARED_AT_ONCE):
        some = slice(first, first + COMPARED_AT_ONCE)
        wanted = np.log(plain.aspects[some])
        off = (wanted - wanted.clip(shapes[:, :1], shapes[:, 1:])) / ASPECT_STEP
        new = seen.distances(Thumbnails.of(plain.thumbnails[some]), in_view)
        distances = np.hstack([distances, new + doubts + OFF_SHAPE * off**2])
        nearest = np.hstack([nearest, first + np.indices(new.shape)[1]])
        best = np.argsort(distances, axis=1)[:, :MOST_LOOK_ALIKES]
        distances, nearest = (np.take_along_axis(x, best, axis=1) for x in (distances, nearest))
    return distances, nearest


def _view(frame: Frame, grey: Pixels) -> Floats:
    """Return the thumbnail of what a frame holds, and which of its cells are in view."""
    size = np.array(grey.shape[::-1])
    steps = RIM + (1 - 2 * RIM) * (np.arange(SIDE * SAMPLES_A_CELL) + 0.5) / (SIDE * SAMPLES_A_CELL)
    first, last = frame.hidden_above + RIM, frame.hidden_above + frame.in_view - RIM
    points = np.dstack(np.meshgrid(steps, steps.clip(first, last))).astype(np.float32)
    places = cv2.perspectiveTransform(points, _homography(frame.corners + size / 2 - 0.5))
    drawn = cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    in_view = (
        np.all((places >= 0) & (places < size), axis=2)
        & ((first <= steps) & (steps <= last))[:, None]
    )
    return np.array([resize(x.astype(np.float32), (SIDE, SIDE)) for x in (drawn, in_view)])


def _sightings(
    placing: _Placing, entries: Sequence[Entry], leak: Leak, size: Floats
) -> Iterator[Sighting]:
    """Yield the nearest reference on each canvas. One reading of it serves for all the others."""
    for canvas in dict.fromkeys(entry.reference.canvas for entry in entries):
        first, *others = (entry for entry in entries if entry.reference.canvas == canvas)
        aspect = 1 / _aspect_of(first) if placing.is_sideways else _aspect_of(first)
        corners = placing.frame.fitted_to(aspect)[_ORDERS[placing.way]] / size
        homography = _homography(0.5 + corners * (-1 if placing.is_mirrored else 1, 1))
        side = leak.mirrored if placing.is_mirrored else leak
        twins = tuple(page for entry in others for page in entry.pages)
        yield Sighting(first, side, Alignment(Warp(homography), 0.0), twins=twins)


def _homography(corners: Floats) -> Floats:
    return cv2.getPerspectiveTransform(UNIT_SQUARE, corners.astype(np.float32))


def _is_same(new: Sighting, known: Sighting) -> bool:
    here, there = (np.array(one.alignment.warp.grid((4, 4))) for one in (new, known))
    is_near = np.abs(here - there).max() < SAME_PLACE * np.ptp(here, axis=(1, 2)).max()
    return bool(is_near) and new.leak is known.leak and new.entry.pages[0] in known.pages


def _refined(sighting: Sighting, frame: Frame) -> Sighting | None:
    """Let the page's ink, if it has any, correct what its edges gave.

    Where both ends of the page are hidden, only its ink can say how far it was scrolled.
    """
    homography, is_rough = sighting.alignment.warp.homography, frame.hidden_above > 0
    image = sighting.entry.image()
    fit = align(sighting.leak, image, homography, trusted=not is_rough, rough=is_rough)
    if fit and fit.correlation >= FOUND:
        return replace(sighting, alignment=fit)
    return None if is_rough else sighting
