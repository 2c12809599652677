"""Dense, cheap features, by which a picture of one page is found on another at any size.

The page index cannot do that: it keeps a page's strongest features, and a figure of a quarter of
the page's width has next to none of them. Both pages here are clean references, so ORB is enough.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.index.features import size_for

PATCH_PX = 25
# Contrast is evened out to this many levels, so that faint ink has as many corners as bold.
EVEN_CONTRAST = 40
FAINT_LEVELS = 1.5
CORNER_CONTRAST = 28

# The sought part is drawn at many sizes. A later page is halved again and again, so one of its
# versions shows any larger picture at one of these sizes.
LEAST_PIXELS, MOST_PIXELS = 4_000, 56_000
SIZE_STEP = 1.15
PIXELS_PER_LANDMARK = 150
FEWEST_LANDMARKS, MOST_LANDMARKS = 40, 200
LEAST_SIDE = 2 * PATCH_PX

# Landmarks still match when one picture is stretched this much against the other.
TOLERATED_STRETCH = 1.12

UPRIGHT, MIRRORED = np.eye(2), np.diag([-1.0, 1.0])


@dataclass(frozen=True)
class Landmarks:
    """The corners of one drawing of a page."""

    points: Floats
    """Complex: x + iy in the drawing's pixels."""
    directions: Floats
    """Complex, of length 1."""
    signatures: Pixels
    to_page: Floats
    """From the drawing's pixels to the page's unit square."""


def landmarks_of_page(image: Pixels, aspect: float, shrink: float = 1) -> list[Landmarks]:
    """Return every corner of a canvas image in its page's shape, and of its halved versions."""
    grey = as_grey(image)
    grey, found = resize(grey, size_for(grey.size * shrink**2, aspect)), []
    while min(grey.shape) >= LEAST_SIDE:
        found.append(_landmarks(grey, np.eye(3), most=grey.size))
        grey = resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    return found


def landmarks_of_part(
    image: Pixels,
    aspect: float,
    part: Pixels,
    shapes: Sequence[Floats],
    *,
    least_share: float = 1,
) -> list[Landmarks]:
    """Return the strongest corners in some cells of a canvas image, at every size worth seeking.

    Each of `shapes` is a 2x2 matrix by which the page may have been stretched or mirrored.
    `least_share` is how little of the part a later page may hold.
    """
    grey = as_grey(image)
    grey = resize(grey, size_for(grey.size, aspect))
    mask = cv2.resize(part.astype(np.uint8), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    found = []
    for shape in shapes:
        drawn, drawn_mask, to_page = _reshaped(grey, mask, shape)
        smallest = math.sqrt(LEAST_PIXELS / grey.size / _hull_share(part))
        largest = math.sqrt(MOST_PIXELS / (np.count_nonzero(drawn_mask) * least_share + 1))
        smallest = max(smallest, (PATCH_PX + 6) / min(drawn.shape))
        for scale in _steps(smallest, max(min(largest, 1), 2 * smallest)):
            size = round(drawn.shape[1] * scale), round(drawn.shape[0] * scale)
            small_mask = cv2.resize(drawn_mask, size, interpolation=cv2.INTER_NEAREST)
            wanted = max(FEWEST_LANDMARKS, cv2.countNonZero(small_mask) // PIXELS_PER_LANDMARK)
            most = min(wanted, round(MOST_LANDMARKS / math.sqrt(least_share)))
            found.append(_landmarks(resize(drawn, size), to_page, most, small_mask))
    return found


def _steps(smallest: float, largest: float) -> Iterator[float]:
    while smallest <= largest:
        yield smallest
        smallest *= SIZE_STEP


def _hull_share(part: Pixels) -> float:
    """A figure is as large as all that lies between its inked cells, and often a margin more."""
    _, _, width, height = cv2.boundingRect(part.astype(np.uint8))
    return float(min(1, 1.5 * width * height / part.size))


def _reshaped(grey: Pixels, mask: Pixels, shape: Floats) -> tuple[Pixels, Pixels, Floats]:
    """Return the masked part and its mask in a shape, and the way from them back to the page."""
    left, top, width, height = cv2.boundingRect(mask)
    linear = shape / math.sqrt(abs(np.linalg.det(shape)))
    corners = (
        np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (width, height) + (left, top)
    ) @ linear.T
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    forward = np.column_stack([linear, -corners.min(axis=0)])
    drawn = cv2.warpAffine(grey, forward, size, borderMode=cv2.BORDER_REPLICATE)
    drawn_mask = cv2.warpAffine(mask, forward, size, flags=cv2.INTER_NEAREST)
    back = np.linalg.inv(np.vstack([forward, [0, 0, 1]]))
    to_page = np.diag([1 / grey.shape[1], 1 / grey.shape[0], 1]) @ back @ np.diag([*size, 1])
    return drawn, drawn_mask, to_page


def _landmarks(grey: Pixels, to_page: Floats, most: int, mask: Pixels | None = None) -> Landmarks:
    """`to_page` starts from the drawing's unit square."""
    orb = cv2.ORB.create(
        most,
        nlevels=1,
        edgeThreshold=PATCH_PX // 2 + 1,
        scoreType=cv2.ORB_FAST_SCORE if mask is None else cv2.ORB_HARRIS_SCORE,
        patchSize=PATCH_PX,
        fastThreshold=CORNER_CONTRAST,
    )
    detail = _evened(grey)
    levels = cv2.addWeighted(detail, EVEN_CONTRAST, detail, 0, 128, dtype=cv2.CV_8U)
    found, signatures = orb.detectAndCompute(levels, None if mask is None else mask * 255)
    points = np.reshape(cv2.KeyPoint.convert(found), (-1, 2)) + 0.5
    return Landmarks(
        (points @ [1, 1j]).astype(np.complex64),
        np.exp(1j * np.radians([point.angle for point in found])).astype(np.complex64),
        signatures if found else np.empty((0, orb.descriptorSize()), np.uint8),
        to_page @ np.diag([1 / grey.shape[1], 1 / grey.shape[0], 1]),
    )


def _evened(grey: Pixels) -> Floats:
    """Return an image's fine detail, with a mean size of about 1 wherever it has any."""
    image = grey.astype(np.float32)
    detail = cv2.GaussianBlur(image, (5, 5), 0.8) - cv2.blur(image, (9, 9))
    contrast = cv2.blur(np.abs(detail), (15, 15)) + FAINT_LEVELS
    return cv2.divide(detail, contrast)
