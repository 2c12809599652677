"""The scales and stretches at which a leak is searched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import halved, resize
from screennet.imaging.warps import Leak, Warp
from screennet.index.features import SPARSE_SPREAD, Features, describe, size_for
from screennet.marks.canvas import MOST_ELONGATION
from screennet.tracing.locate.dark_mode import looks_dark
from screennet.tracing.locate.match import as_shapes, changes_at
from screennet.tracing.locate.outline import bright_outline, turns_of

FIRST_AREA = 1.3e6
# A little over that at which a page is described.
PAGE_AREA = 0.6e6
# About a tenth of a page, at the scale of its reference's features.
CROP_AREA = 0.15e6
# Such a part has about 150 features. The rest are fringes, which are smaller.
CROP_FEATURES = 1000
# The leak's area in pixels, and how much it is widened. Smaller views hide the panel's grid and
# suit a crop. Stretched ones undo a steep angle, and a larger one finds a distant page.
SMALLER_VIEWS = ((0.3e6, 1.0), (0.09e6, 1.0))
OTHER_VIEWS = ((0.6e6, 1.5), (0.6e6, 1 / 1.5), (3e6, 1.0))
VIEW_FEATURES = 4000
# A view at a page's own scale needs few more than the page has.
FLAT_FEATURES = 2400
# An outline is that of what the leak shows if this share of the features are inside or on its rim.
OUTLINED_SHARE = 0.7
OUTLINE_RIM = 0.02
PAPER_WINDOW = 31
# Fringes dip below the paper's tone by about this many times their mean rise above it.
FRINGE_DEPTH = 2.6


class Views:
    """The views of one leak. Each is made only when it is wanted."""

    def __init__(self, leak: Leak) -> None:
        self._leak = leak
        self._resized: dict[tuple[float, float], Features] = {}

    def next_best(self) -> Iterator[Features]:
        if self.outline is not None and self.flat and self.is_outlined:
            yield in_the_leak(self.flat, self.outline)
        yield from self._at(SMALLER_VIEWS)

    def others(self) -> Iterator[Features]:
        return self._at(OTHER_VIEWS)

    def _at(self, shapes: Sequence[tuple[float, float]]) -> Iterator[Features]:
        leak = self._leak
        for wanted, widening in shapes:
            area, aspect = shape = (
                min(wanted, _most_area(leak)),
                widening * leak.width / leak.height,
            )
            if shape not in self._resized:
                grey = halved(leak.grey, size_for(area, aspect))
                self._resized[shape] = describe(grey, area, aspect, VIEW_FEATURES, quick=True)
                yield self._resized[shape]

    @cached_property
    def first(self) -> Features:
        return first_view(self._leak)

    @property
    def fullest_unlevelled(self) -> Features:
        """Of those made so far. Levelling takes away whatever is lighter than the paper."""
        return max(self._resized.values(), key=len, default=self.first)

    @cached_property
    def look_dark(self) -> bool:
        return looks_dark(self._leak)

    @cached_property
    def outline(self) -> Floats | None:
        return bright_outline(self._leak.grey)

    @cached_property
    def flat(self) -> Features | None:
        return None if self.outline is None else flat_view(self._leak, self.outline)

    @cached_property
    def is_outlined(self) -> bool:
        """Whether the leak shows little but a bright page or screen, with writing across it."""
        if self.outline is None or not self.flat or self.look_dark:
            return False
        on_page = Warp(turns_of(self.outline)[0]).on_page(self.first.points)
        inside = np.all(np.abs(on_page - 0.5) < 0.5 + OUTLINE_RIM, axis=1)
        is_across = self.flat.points.std(axis=0).max() >= SPARSE_SPREAD
        return bool(is_across and inside.sum() >= OUTLINED_SHARE * len(inside))


def views_of(leak: Leak) -> Iterator[Features]:
    views = Views(leak)
    return chain([views.first], views.next_best(), views.others())


def first_view(leak: Leak, *, negative: bool = False, area: float = FIRST_AREA) -> Features:
    area, aspect = min(area, _most_area(leak)), leak.width / leak.height
    green = resize(_green(leak.pixels), size_for(area, aspect))
    levelled = _levelled(255 - green if negative else green)
    return describe(levelled, area, aspect, VIEW_FEATURES)


def crop_view(leak: Leak) -> Features:
    return first_view(leak, area=CROP_AREA).by_size().only(slice(CROP_FEATURES))


def flat_view(leak: Leak, corners: Floats) -> Features | None:
    """Describe what corners enclose as if it were a page seen square-on, if it can be a page.

    The corners are clockwise, from 0 to 1. The points are shares of that page, not of the leak.
    """
    sides = (corners - np.roll(corners, -1, axis=0)) * (leak.width, leak.height)
    width, height = np.linalg.norm(sides, axis=1).reshape(2, 2).mean(axis=0)
    if max(width, height) > MOST_ELONGATION * min(width, height):
        return None
    size = size_for(PAGE_AREA, width / height)
    flat, _ = leak.rectify(Warp(turns_of(corners)[0]), size, colour=True)
    return describe(_levelled(_green(flat)), PAGE_AREA, width / height, FLAT_FEATURES, quick=True)


def in_the_leak(flat: Features, corners: Floats) -> Features:
    """Move the features of a flat view to their places in the leak, as any other view has them."""
    to_leak = turns_of(corners)[0] / [*flat.size, 1]
    # The view's pixels are as wide and as high as the flat view's are, at its middle.
    around = Warp(to_leak).at(flat.size / 2 + np.array([[0, 0], [1, 0], [0, 1]]))
    size = 1 / np.linalg.norm(around[1:] - around[0], axis=0)
    points = flat.points * flat.size
    shapes = flat.shapes + as_shapes(changes_at(np.diag([*size, 1]) @ to_leak, points))
    size, points, shapes = (x.astype(np.float32) for x in (size, Warp(to_leak).at(points), shapes))
    return replace(flat, size=size, points=points, shapes=shapes)


def _green(pixels: Pixels) -> Pixels:
    return cv2.extractChannel(pixels, 1) if pixels.ndim == 3 else pixels


def _most_area(leak: Leak) -> float:
    return 3 * leak.grey.size  # enlarging any further shows nothing new


def _levelled(green: Pixels) -> Pixels:
    """Flatten paper and keep ink: among thousands of pages, fringes hide which one this is.

    A sensor has twice as many green sites as red or blue, so green has the faintest fringes.
    """
    paper = cv2.medianBlur(green, PAPER_WINDOW)
    rise = cv2.blur(cv2.subtract(green, paper).astype(np.float32), (PAPER_WINDOW,) * 2)
    return cv2.min(cv2.add(green, cv2.convertScaleAbs(rise, alpha=FRINGE_DEPTH)), paper)
