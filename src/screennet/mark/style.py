"""The tone curve that gives white paper room for a mark that also goes brighter."""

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


def stylize(page: Pixels) -> Pixels:
    """Return the page with its brightest levels lowered."""
    levels = np.arange(256)
    counts = np.bincount(page[::3, ::3].ravel(), minlength=256)
    share = counts / counts.sum()
    is_white = share[WHITE_MEDIAN:].sum() > 0.5
    ramp = (np.maximum(levels - KNEE, 0) / (255 - KNEE)) ** 2
    for headroom in range(HEADROOM, 0, -1):
        drop = np.rint(headroom * ramp)
        if is_white or share @ drop**2 <= TONED_PAGE_BUDGET:
            break
    return cv2.LUT(page, (levels - drop).astype(np.uint8))
