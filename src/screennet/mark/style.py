"""The tone curve that gives white paper, and black, room for a mark that goes both ways."""

import cv2
import numpy as np

from screennet.arrays import Pixels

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


def stylize(page: Pixels) -> Pixels:
    """Return the page with its brightest levels lowered and, if it is black, its darkest raised."""
    levels = np.arange(256)
    counts = np.bincount(page[::3, ::3].ravel(), minlength=256)
    share = counts / counts.sum()
    is_white = share[WHITE_MEDIAN:].sum() > 0.5
    ramp = (np.maximum(levels - KNEE, 0) / (255 - KNEE)) ** 2
    for headroom in range(HEADROOM, 0, -1):
        drop = np.rint(headroom * ramp)
        if is_white or share @ drop**2 <= TONED_PAGE_BUDGET:
            break
    if share[:BLACK_LIFT].sum() > BLACK_PAGE_SHARE:
        drop -= np.rint(BLACK_LIFT * np.maximum(1 - levels / BLACK_KNEE, 0) ** 2)
    return cv2.LUT(page, (levels - drop).astype(np.uint8))
