"""The tone curve that gives white paper, and black, room for a mark that goes both ways."""

import cv2
import numpy as np

from screennet.arrays import Floats, Pixels
from screennet.engines import Engine
from screennet.mark.canvas import TILE

STYLE = "tone-curve"

# Pure white drops by over three standard deviations of the mark. Levels below the knee stay.
HEADROOM = 4
KNEE = 243
# A page whose median is this bright is white, and gets all the headroom.
WHITE_MEDIAN = 250
# Any other page gets what this mean squared error buys: with the mark, it stays above 40 dB.
TONED_PAGE_BUDGET = 3.0

# A screen gives off next to no light below this level, so a camera sees no mark there. A page with
# this share of it, such as a black slide, has too little else to be traced by.
BLACK_LIFT = 7
BLACK_PAGE_SHARE = 0.75
BLACK_KNEE = 24


LEVELS = np.arange(256)
DROPS = np.rint(
    np.arange(HEADROOM, 0, -1)[:, None] * (np.maximum(LEVELS - KNEE, 0) / (255 - KNEE)) ** 2
)
"""How far each level is lowered: a row for each amount of headroom, from the most to the least."""
LIFT = np.rint(BLACK_LIFT * np.maximum(1 - LEVELS / BLACK_KNEE, 0) ** 2)


def stylize(page: Pixels, engine: Engine | None = None) -> Pixels:
    """Return the page with its brightest levels lowered and, if it is black, its darkest raised.

    The style maps level to level. So an engine styles one tile that holds every level, and the page
    takes the result at its own resolution.
    """
    histogram = np.bincount(page[::3, ::3].ravel(), minlength=256).astype(np.float32)
    if engine is None:
        return cv2.LUT(page, tone_curve(histogram))
    ramp = np.resize(LEVELS.astype(np.uint8), (1, TILE, TILE, 3))
    return cv2.LUT(page, engine.stylize(ramp, histogram[None]).ravel()[:256])


def tone_curve(histogram: Floats) -> Pixels:
    """Return the level that each level becomes, on a page with this count of each."""
    counts = histogram.astype(np.float64)
    total = counts.sum()
    is_white = counts[WHITE_MEDIAN:].sum() > total / 2
    too_deep = DROPS[:-1] ** 2 @ counts > TONED_PAGE_BUDGET * total
    is_black = counts[:BLACK_LIFT].sum() > BLACK_PAGE_SHARE * total
    curve: Floats = LEVELS - DROPS[0 if is_white else too_deep.sum()] + is_black * LIFT
    return curve.astype(np.uint8)
