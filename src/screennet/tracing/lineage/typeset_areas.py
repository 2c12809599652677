"""Where a typeset page has room for a figure: among its letters, or in its other ink.

Most such pages have neither small letters nor pictures, and need next to no search.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.marks.typesetting import Typesetting

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the pixels of a canvas image."""

# Fewer letters than this cannot name a copy, so a figure of text has at least so many.
FEWEST_LETTERS = 30
# A picture changes by this many levels a pixel both across and down. A rule does so only one way.
DETAIL_LEVELS, WINDOW_PX = 3, 9
# An edge that runs straight for this far is a rule's.
RULE_PX = 11
# A letter's ringing reaches this far beyond its box.
AROUND_LETTERS_PX = 3
# Detail that is shorter than this is where two rules meet, or a bullet.
LEAST_LENGTH_PX = 28
# Each area keeps this much of its surroundings, and those that then touch are one.
MARGIN_PX = 32
MOST_AREAS = 4
WHOLE_PAGE = 0.95
_COARSER = 4


def ems_on_canvas(typesetting: Typesetting, canvas_size: tuple[int, int]) -> Floats:
    scale = math.sqrt(math.prod(canvas_size) / math.prod(typesetting.size))
    return np.asarray(np.linalg.norm(typesetting.letters.ems, axis=1) * scale)


def least_scale_as_text(earlier_ems: Floats, later_ems: Floats) -> float:
    """Return the smallest figure that a later page's letters could be, of some earlier letters."""
    if min(len(earlier_ems), len(later_ems)) < FEWEST_LETTERS:
        return math.inf
    # If the figure has only the earlier page's larger letters, it is smaller than it seems.
    return float(np.sort(later_ems)[FEWEST_LETTERS - 1] / np.sort(earlier_ems)[-FEWEST_LETTERS])


def areas_of_other_ink(grey: Pixels, typesetting: Typesetting) -> list[Box]:
    """Return the parts of a canvas image that have pictures or drawings, and not just rules."""
    height, width = grey.shape
    is_free = np.ones_like(grey)
    boxes = typesetting.letters.boxes * np.tile(np.divide((width, height), typesetting.size), 2)
    boxes = np.rint(boxes + AROUND_LETTERS_PX * np.array([-1, -1, 1, 1])).clip(0).astype(int)
    for left, top, right, bottom in boxes.tolist():
        is_free[top:bottom, left:right] = 0
    across, down = (_changes_along(axis, grey, is_free) for axis in (1, 0))
    is_detail = np.minimum(across, down)[::_COARSER, ::_COARSER] >= DETAIL_LEVELS
    # A sparse page has its paper as a picture. Any figure on that is known by its detail alone.
    shares = np.ptp(typesetting.pictures, axis=1).prod(axis=1) / math.prod(typesetting.size)
    smaller = replace(typesetting, pictures=typesetting.pictures[shares < WHOLE_PAGE])
    areas = smaller.picture_mask(is_detail.shape[::-1])
    for left, top, right, bottom in _boxes_of(is_detail.astype(np.uint8)):
        if _COARSER * max(right - left, bottom - top) >= LEAST_LENGTH_PX:
            areas[top:bottom, left:right] = 1
    found = _boxes_of(cv2.dilate(areas, np.ones((2 * MARGIN_PX // _COARSER + 1,) * 2)))
    if len(found) > MOST_AREAS:
        found = np.hstack([found[:, :2].min(axis=0), found[:, 2:].max(axis=0)])[None]
    return list(map(tuple, np.minimum(_COARSER * found, (width, height) * 2).tolist()))


def _changes_along(axis: int, grey: Pixels, is_free: Pixels) -> Pixels:
    steps = cv2.absdiff(grey, np.roll(grey, 1, axis))
    rule = np.ones((RULE_PX, 1) if axis else (1, RULE_PX))
    return cv2.blur(cv2.morphologyEx(steps, cv2.MORPH_TOPHAT, rule) * is_free, (WINDOW_PX,) * 2)


def _boxes_of(mask: Pixels) -> Pixels:
    corners, sizes = np.hsplit(cv2.connectedComponentsWithStats(mask)[2][1:, :4], 2)
    return np.hstack([corners, corners + sizes])
