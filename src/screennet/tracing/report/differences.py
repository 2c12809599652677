"""Where a leak's content differs from its reference."""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import Likeness, blur
from screennet.tracing.report.shapes import Shapes

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in canvas pixels."""

# A stroke differs if it is off by this share of the ink's contrast, and this many noises.
CONTRAST_SHARE = 0.25
NOISE_TIMES = 5.0
# As a share of the paper's tone, for a page with no ink.
LEAST_TONE = 0.04
# A difference must also show, this clearly, before the leak's moire is removed.
CONFIRMING_SHARE = 0.6
# Where the tone curve is steeper than a camera's, as at a threshold, faint ink can fall either way.
CAMERA_SLOPE = 2.0
TONE_DOUBT = 0.2
# In canvas pixels: the least part of a letter, and the box around it within which others join it.
LEAST_AREA = 4
REACH = 37, 19
# The filters see past the edge of the view, so a square this large around a pixel must be in it.
MARGIN = 33
# On bent paper, what is this close to the page's edge may be the edge itself, or the desk.
EDGE = 48


@dataclass(frozen=True)
class Differences:
    """The places where either has ink that the other lacks, the largest first."""

    firm: list[Box]
    doubtful: list[Box]
    """Where a crease or a curled edge may be the cause."""


def differences(
    straightened: Pixels,
    cleaned: Pixels,
    reference: Pixels,
    in_view: Pixels,
    *,
    is_bent: bool = False,
) -> Differences | None:
    """The leak is given with its moire and without. Return None if it is too thin to compare."""
    usable = cv2.erode(in_view, np.ones((MARGIN, MARGIN), np.uint8), borderValue=0)
    if not usable.any():
        return None
    apart, least, noise = _apart(cleaned, reference, in_view, usable)
    marked = ((apart > max(least, NOISE_TIMES * noise)) * usable).astype(np.uint8)
    if marked.any():  # removing moire also fades a lone rule, and smears its ends
        apart, least, _ = _apart(straightened, reference, in_view, usable)
        marked *= apart > CONFIRMING_SHARE * least
    if not is_bent:
        return Differences(_places(marked), [])
    shapes, found = Shapes(straightened, reference), Differences([], [])
    marked *= shapes.differ
    inner = np.pad(marked[EDGE:-EDGE, EDGE:-EDGE], EDGE)
    for left, top, right, bottom in _places(marked):
        own = inner[top:bottom, left:right]
        is_firm = own.any() and not shapes.are_only_displaced(own, (left, top))
        (found.firm if is_firm else found.doubtful).append((left, top, right, bottom))
    return found


def _places(marked: Pixels) -> list[Box]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marked)
    large = marked * (stats[:, cv2.CC_STAT_AREA] >= LEAST_AREA)[labels.astype(int)]
    joined = cv2.dilate(large, np.ones(REACH[::-1], np.uint8))
    places = cv2.connectedComponentsWithStats(joined)[2][1:]
    largest = sorted(places.tolist(), key=lambda place: -place[4])
    return [(x, y, x + width, y + height) for x, y, width, height, _ in largest]


def _apart(
    seen: Pixels, reference: Pixels, in_view: Pixels, usable: Pixels
) -> tuple[Floats, float, float]:
    """Return how far each pixel is from all near it in the other, what counts, and the noise."""
    likeness = Likeness.of(seen, reference, in_view)
    leak, page = blur(likeness.seen, 0.7), blur(likeness.expected, 0.7)
    off = leak - page
    # Light and fringes change slowly. Ink is too thin to move a median.
    small = cv2.resize(off, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    leak -= cv2.resize(cv2.medianBlur(small, 5), off.shape[::-1])
    near = np.ones((3, 3), np.uint8)
    apart = np.maximum.reduce(
        [cv2.erode(a, near) - b for a, b in ((leak, page), (page, leak))]
        + [b - cv2.dilate(a, near) for a, b in ((leak, page), (page, leak))]
    )
    doubt = TONE_DOUBT * np.maximum(likeness.slopes - CAMERA_SLOPE, 0)
    apart -= cv2.dilate(doubt, near, iterations=2)
    contrast = np.ptp(np.percentile(page[usable > 0], [0.05, 99.95]))
    noise = 1.48 * np.median(np.abs(leak - page)[usable > 0])
    return apart, max(CONTRAST_SHARE * contrast, LEAST_TONE), float(noise)
