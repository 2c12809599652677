"""The scales and stretches at which a leak is searched."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.imaging.warps import Leak
from screennet.index.features import Features, describe, size_for

FIRST_AREA = 1.3e6
# A little over that at which a page is described.
PAGE_AREA = 0.6e6
# About a tenth of a page, at the scale of its reference's features.
CROP_AREA = 0.15e6
# The leak's area in pixels, and how much it is widened. Smaller views hide the panel's grid and
# suit a crop, a larger one finds a distant page, and stretched ones undo a steep angle.
VIEWS = ((0.3e6, 1.0), (0.09e6, 1.0), (0.6e6, 1.5), (0.6e6, 1 / 1.5), (3e6, 1.0))
VIEW_FEATURES = 4000
PAPER_WINDOW = 31
# Fringes dip below the paper's tone by about this many times their mean rise above it.
FRINGE_DEPTH = 2.6


def views_of(leak: Leak) -> Iterator[Features]:
    yield first_view(leak)
    most, aspect = _most_area(leak), leak.width / leak.height
    for area, widening in dict.fromkeys((min(area, most), widening) for area, widening in VIEWS):
        yield describe(leak.grey, area, widening * aspect, VIEW_FEATURES)


def first_view(leak: Leak, *, negative: bool = False, area: float = FIRST_AREA) -> Features:
    area, aspect = min(area, _most_area(leak)), leak.width / leak.height
    green = leak.pixels[..., 1] if leak.pixels.ndim == 3 else leak.pixels
    green = resize(green, size_for(area, aspect))
    return describe(_levelled(255 - green if negative else green), area, aspect, VIEW_FEATURES)


def view_within(leak: Leak, corners: Floats) -> Features:
    """Return the features of only the part with these corners, which are from 0 to 1."""
    size = np.array([leak.width, leak.height])
    (left, top), (right, bottom) = (np.sort(corners, axis=0)[[0, -1]].clip(0, 1) * size).astype(int)
    part = Leak(leak.pixels[top : bottom + 1, left : right + 1])
    view = first_view(part, area=PAGE_AREA)
    share = np.array([part.width, part.height]) / size
    points = (view.points * share + (left, top) / size).astype(np.float32)
    return replace(view, size=(view.size / share).astype(np.float32), points=points)


def _most_area(leak: Leak) -> float:
    return 3 * leak.grey.size  # enlarging any further shows nothing new


def _levelled(green: Pixels) -> Pixels:
    """Flatten paper and keep ink: among thousands of pages, fringes hide which one this is.

    A sensor has twice as many green sites as red or blue, so green has the faintest fringes.
    """
    paper = cv2.medianBlur(green, PAPER_WINDOW)
    rise = cv2.blur(cv2.subtract(green, paper).astype(np.float32), (PAPER_WINDOW,) * 2)
    return cv2.min(cv2.add(green, cv2.convertScaleAbs(rise, alpha=FRINGE_DEPTH)), paper)
