"""Where a rewritten page looks different from its source."""

from collections.abc import Sequence

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb

# A change of so many levels may be seen on plain paper.
MOST_CHANGE = 8
# A picture has been resampled and compressed, so only its means over so many pixels are compared.
PICTURE_BLUR, MOST_PICTURE_CHANGE = 9, 48
# Rounding may put an edge a pixel off, or spread a thin line over two at half its strength.
_NEAR = np.ones((3, 3), np.uint8)


def differences(source: Pixels, copy: Pixels, pictures: Sequence[tuple[slice, slice]]) -> Pixels:
    """Return true for each pixel of either drawing that has nothing like it nearby in the other."""
    source = as_rgb(source)
    if cv2.norm(source, copy, cv2.NORM_INF) <= MOST_CHANGE:
        return np.zeros(source.shape[:2], bool)
    is_changed = _most(cv2.absdiff(source, copy)) > MOST_CHANGE
    for area in pictures:
        if source[area].size:
            means = (cv2.blur(x[area], (PICTURE_BLUR,) * 2) for x in (source, copy))
            is_changed[area] &= _most(cv2.absdiff(*means)) > MOST_PICTURE_CHANGE
    left, top, width, height = cv2.boundingRect(is_changed.view(np.uint8))
    if width:
        area = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        is_changed[area] &= _is_new(source[area], copy[area]) | _is_new(copy[area], source[area])
    return is_changed


def _most(changes: Pixels) -> Pixels:
    red, green, blue = cv2.split(changes)
    return cv2.max(cv2.max(red, green), blue)


def _is_new(one: Pixels, other: Pixels) -> Pixels:
    darkest, lightest = cv2.erode(other, _NEAR), cv2.dilate(other, _NEAR)
    beyond = cv2.max(cv2.subtract(darkest, one), cv2.subtract(one, lightest))
    allowed = cv2.convertScaleAbs(cv2.subtract(lightest, darkest), beta=MOST_CHANGE)
    is_new: Pixels = _most(cv2.subtract(beyond, allowed)) > 0
    return is_new
