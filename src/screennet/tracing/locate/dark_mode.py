"""Leaks from a viewer that shows the page light on dark, with or without its pictures."""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, halved, resize
from screennet.imaging.warps import Leak, Warp
from screennet.tracing.locate.align import edges

# A leak's strokes are judged at about this size, within this window, from this many levels up.
JUDGED_SIDE = 600
STROKE_WINDOW = 15
STROKE_LEVELS = 20

# Tones are compared at a quarter of the canvas, and sizes here are in those pixels.
SHRINK = 4
# Paper that is inverted over less of the view than this is only in shadow.
LEAST_INVERTED_SHARE = 0.2
# A rough fit leaves lines of text out of place, and these are thinner than THINNEST_PICTURE.
THINNEST_PICTURE = 7
LEAST_PICTURE_SIDE = 16
# Where the detail correlates this well, either way, it decides rather than the tone.
CLEAR_DETAIL = 0.15
# Gaps of up to this in a picture are filled.
WIDEST_GAP = 15


def looks_dark(leak: Leak) -> bool:
    """Say whether more of a leak's strokes are lighter than their ground than are darker."""
    small = halved(leak.grey, (JUDGED_SIDE, JUDGED_SIDE))
    ground = cv2.medianBlur(small, STROKE_WINDOW)
    lighter, darker = (cv2.subtract(*pair) for pair in ((small, ground), (ground, small)))
    return bool(np.sum(lighter > STROKE_LEVELS) > np.sum(darker > STROKE_LEVELS))


def inverted_parts(leak: Leak, homography: Floats, reference: Pixels) -> Pixels | None:
    """Return a mask of the page without the pictures that keep their tones, or None if all do."""
    size = reference.shape[1] // SHRINK, reference.shape[0] // SHRINK
    seen, in_view = leak.rectify(Warp(homography), size, colour=False)
    page, shown = resize(as_grey(reference), size), in_view > 0
    if not shown.any():
        return None
    is_kept = (_is_light(seen, shown) == _is_light(page, shown)) & shown
    if np.mean(~is_kept[shown]) < LEAST_INVERTED_SHARE:
        return None
    # Middle tones are the same either way, but their detail is not.
    likeness, inverted = edges(seen) * edges(page) * in_view, np.ones_like(page)
    nearby = cv2.blur(likeness, (THINNEST_PICTURE,) * 2)
    is_kept = np.where(np.abs(nearby) > CLEAR_DETAIL, nearby > 0, is_kept)
    kept = cv2.morphologyEx(is_kept.astype(np.uint8), cv2.MORPH_OPEN, _square(THINNEST_PICTURE))
    kept = cv2.morphologyEx(kept, cv2.MORPH_CLOSE, _square(WIDEST_GAP))
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(kept)[2][1:]:
        box = np.s_[top : top + height, left : left + width]
        if min(width, height) >= LEAST_PICTURE_SIDE and likeness[box].sum() > 0:
            inverted[box] = 0
    return inverted


def _is_light(grey: Pixels, shown: Pixels) -> Pixels:
    return np.asarray(grey > np.percentile(grey[shown], (0.5, 99.5)).mean())


def _square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)
