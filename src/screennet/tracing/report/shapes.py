"""Comparing ink by its shape alone, on bent paper, where light and focus vary.

Flattening can leave print out of place at a crease or a curled edge. So a difference is firm only
if the ink there is not simply the page's own, lying a little way off.
"""

import heapq
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from screennet.imaging.affine_fit import fit_affine
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import blur
from screennet.imaging.pixels import as_grey

# Ink that correlates this well over about a letter is the same. Lengths are in canvas pixels.
SAME_SHAPE = 0.7
LETTER_SIGMA = 4
# Windows of about three letters are sought, and MOST_WINDOWS of them stand for a large place. Print
# can be no further out than the place is high. It is sought at each slope and stretch.
WINDOW = 37, 27
MOST_REACH = 80
SLOPES = np.linspace(-0.6, 0.6, 9)
STRETCHES = (1, 0.87, 1.15, 0.75, 1.33)
MOST_WINDOWS = 7
# The slopes and stretches are coarse, so this many of the best matches are then fitted exactly.
MOST_FITTED = 3
# A window has no ink to seek if its detail is under this share of the other image's.
LEAST_DETAIL = 0.25
# A window is explained by a match this good, in which under this share of its differing pixels
# still differ.
SAME_WINDOW = 0.88
STILL_DIFFERING = 0.5
# Other words are seldom explained, so this many windows put a place in doubt.
LEAST_EXPLAINED = 2
SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Shapes:
    def __init__(self, seen: Pixels, reference: Pixels) -> None:
        greys = (as_grey(image).astype(np.float32) for image in (seen, reference))
        self._leak, self._page = (blur(grey, 1.2) - blur(grey, 3) for grey in greys)
        self.differ = _differ(self._leak, self._page)

    def are_only_displaced(self, marked: Pixels, corner: tuple[int, int]) -> bool:
        """`marked` has the differing pixels of one place, and lies at `corner` on the canvas."""
        points = np.argwhere(marked)[:, ::-1]
        count = min(MOST_WINDOWS, 1 + marked.size // (2 * WINDOW[0] * WINDOW[1]))
        explained, reach = [], min(MOST_REACH, len(marked))
        for point in points[((np.arange(count) + 0.5) / count * len(points)).astype(int)]:
            own = _around(marked.astype(np.float32), point, WINDOW) > 0
            pairs = (self._leak, self._page), (self._page, self._leak)
            explained.append(all(_is_near(*pair, point + corner, own, reach) for pair in pairs))
        return sum(explained) >= min(count, LEAST_EXPLAINED)


def _is_near(one: Floats, other: Floats, point: Pixels, marked: Pixels, reach: int) -> bool:
    """Say whether the ink that `one` has at a point, if any, lies near that point in `other`."""
    window = _around(one, point, WINDOW)
    if window.std() < LEAST_DETAIL * _around(other, point, WINDOW).std():
        return True
    (width, height), matches = WINDOW, []
    for slope, stretch in product(SLOPES, STRETCHES):
        area = _around(other, point, (width + 2 * reach, height + 2 * reach), slope, stretch)
        _, best, _, corner = cv2.minMaxLoc(cv2.matchTemplate(area, window, cv2.TM_CCORR_NORMED))
        matches.append((best, area, corner))
    likeliest = heapq.nlargest(MOST_FITTED, matches, key=lambda match: match[0])
    return any(_fits(window, marked, area, corner) for _, area, corner in likeliest)


def _fits(window: Floats, marked: Pixels, area: Floats, corner: Sequence[int]) -> bool:
    """Say whether the ink at `corner` of an area can be bent into the window's."""
    if not (fit := fit_affine(window, area, np.column_stack([np.eye(2), corner]))):
        return False
    likeness, matrix = fit
    fitted = cv2.warpAffine(area, matrix, WINDOW, flags=SAMPLING)
    return likeness > SAME_WINDOW and bool(_differ(window, fitted)[marked].mean() < STILL_DIFFERING)


def _around(
    image: Floats, point: Pixels, size: tuple[int, int], slope: float = 0, stretch: float = 1
) -> Floats:
    linear = np.array([[stretch, 0], [slope, 1]])
    matrix = np.column_stack([linear, point - linear @ np.floor_divide(size, 2)]).astype(float)
    return cv2.warpAffine(image, matrix, size, flags=SAMPLING)


def _differ(one: Floats, other: Floats) -> Pixels:
    both, *powers = (blur(values, LETTER_SIGMA) for values in (one * other, one**2, other**2))
    return np.asarray(both < SAME_SHAPE * np.sqrt(powers[0] * powers[1] + 1e-3))
