"""Which later pages may hold an earlier one in negative, as a screenshot of dark mode does."""

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels

# Such a figure has a patch, larger than a bold letter, that is darker than this on average.
DARK_LEVEL = 110
PATCH_PX = 48, 20
# The patch has light strokes, which stand out from their ground by this much on average. A scan's
# black margin has none.
STROKE_LEVELS, STROKE_PX = 5, 7


def versions_of(grey: Pixels) -> list[tuple[Pixels, bool]]:
    """Return a page and, if it is worth searching, its negative. Each says whether it is that."""
    negatives = [(cv2.bitwise_not(grey), True)] if has_light_on_dark(grey) else []
    return [(grey, False), *negatives]


def has_light_on_dark(grey: Pixels, least_side: float = 0) -> bool:
    """`least_side` is the shorter side of the smallest figure that matters, in pixels."""
    length, width = (max(side, round(least_side / 2)) for side in PATCH_PX)
    for patch in {(length, width), (width, length)}:
        is_dark = cv2.blur(grey, patch) < DARK_LEVEL
        if is_dark.any():
            strokes = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((STROKE_PX, STROKE_PX)))
            if np.any(is_dark & (cv2.blur(strokes, patch) > STROKE_LEVELS)):
                return True
    return False
