"""Ink that a later page has added to an earlier one, such as a signature, a stamp or a note."""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger.lineage import GRID
from screennet.tracing.lineage.placing import scale_on

PIXELS_A_CELL = 12
# The page's own strokes may lie this many pixels from their place.
SLACK_PX = 2
# In the levels of the page's reference. A leak counts as having the ink at half of this.
ADDED_LEVELS = 40
# The page's own strokes, badly aligned, are missing in one place as much as they are extra in the
# next. Added ink is at least this many times darker than any that is missing nearby.
OVER_MISSING = 1.5
LEAST_CELLS = 3
# An image with fewer pixels than this, for each of the canvas's, blurs a pen's stroke away.
LEAST_SCALE = 0.3
# In a smaller figure, the page's own thin strokes are drawn bolder, and could pass for added ones.
LEAST_FIGURE_SCALE = 0.5
# A leak lacks the ink if it has it in no more than this share of its cells.
MOST_SHARE_SHOWN = 0.25
# Added to the page's detail, in levels, so that a bare page is compared at its own contrast.
BARE_LEVELS = 1


def added_ink(later: Leak, warp: Warp, earlier: Pixels) -> Pixels:
    """Return the cells of the earlier page in which the later one surely has more ink."""
    if scale_on(later, warp, earlier) < LEAST_FIGURE_SCALE:
        return np.zeros((GRID, GRID), bool)
    extra, missing = _differences(later, warp, earlier)
    nearby = cv2.dilate(np.nan_to_num(missing), np.ones((3, 3)))
    added = extra > np.maximum(ADDED_LEVELS, OVER_MISSING * nearby)
    return np.asarray(added & (added.sum() >= LEAST_CELLS))


def lacks_added_ink(leak: Leak, warp: Warp, earlier: Pixels, added: Pixels) -> bool | None:
    """Return None if the leak shows too little of the `added` cells to tell."""
    darker = _differences(leak, warp, earlier)[0][added] if added.any() else np.empty(0)
    darker = darker[~np.isnan(darker)]
    if len(darker) < LEAST_CELLS:
        return None
    return bool(np.mean(darker > ADDED_LEVELS / 2) <= MOST_SHARE_SHOWN)


def _differences(image: Leak, warp: Warp, page: Pixels) -> Floats:
    """Return how dark each cell's extra strokes are in the image, and its missing ones.

    They are NaN where the image does not show the page well enough.
    """
    size, unknown = (GRID * PIXELS_A_CELL,) * 2, np.full((2, GRID, GRID), np.nan)
    if scale_on(image, warp, page) < LEAST_SCALE:
        return unknown
    drawn, in_view = image.rectify(warp, size, colour=False)
    rim = np.ones((2 * PIXELS_A_CELL + 1,) * 2)
    usable = cv2.erode(in_view, rim, borderType=cv2.BORDER_CONSTANT, borderValue=0) > 0
    seen, own = _strokes(drawn), _strokes(resize(page, size))
    together = float(seen[usable] @ own[usable])
    if together <= 0:
        return unknown
    bare = BARE_LEVELS**2 * usable.sum()
    seen *= (own[usable] @ own[usable] + bare) / (together + bare)
    near = np.ones((2 * SLACK_PX + 1,) * 2)
    both = np.where(usable, [cv2.erode(own, near) - seen, cv2.erode(seen, near) - own], np.nan)
    return np.asarray(both.reshape(2, GRID, PIXELS_A_CELL, GRID, PIXELS_A_CELL).max(axis=(2, 4)))


def _strokes(grey: Pixels) -> Floats:
    image = grey.astype(np.float32)
    return cv2.subtract(cv2.GaussianBlur(image, (0, 0), 0.7), cv2.GaussianBlur(image, (0, 0), 6))
