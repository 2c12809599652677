"""Finding a page by its edges, for pages with too little ink to be placed by it."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize

WORKING_SIDE = 1600
MASK_SIDE = 400
LEAST_AREA_SHARE = 0.015
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def outlines(grey: Pixels) -> Iterator[Floats]:
    """Yield the corners of what may be a page, clockwise from the top left, from 0 to 1.

    These are the largest bright quadrilateral, and the whole image.
    """
    corners = bright_outline(grey)
    if corners is not None:
        yield corners
    yield UNIT_SQUARE


def bright_outline(
    grey: Pixels, is_free: Callable[[Floats], Pixels] | None = None
) -> Floats | None:
    """Return the largest bright quadrilateral, among the points for which `is_free` is true."""
    scale = min(1, WORKING_SIDE / max(grey.shape))
    size = max(1, round(grey.shape[1] * scale)), max(1, round(grey.shape[0] * scale))
    small = cv2.GaussianBlur(resize(grey, size), (0, 0), 1.5)
    # Halfway between paper and its surround, wherever the surround is at least a quarter darker.
    level, _ = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    paper = float(np.median(small[small >= level]))
    if is_free:
        points = (np.indices((MASK_SIDE, MASK_SIDE))[::-1].reshape(2, -1).T + 0.5) / MASK_SIDE
        free = is_free(points).reshape(MASK_SIDE, MASK_SIDE).astype(np.uint8)
        small = cv2.multiply(small, cv2.resize(free, size, interpolation=cv2.INTER_NEAREST_EXACT))
    for threshold in (level, 0.75 * paper):
        corners = _quadrilateral((small > threshold).astype(np.uint8))
        if corners is not None:
            return np.asarray((corners + 0.5) / size)
    return None


def turns_of(corners: Floats) -> list[Floats]:
    """Return the homographies from a page to these corners, upright and at each quarter turn."""
    turned = (np.roll(corners, -turn, axis=0).astype(np.float32) for turn in range(4))
    return [cv2.getPerspectiveTransform(UNIT_SQUARE, points) for points in turned]


def _quadrilateral(bright: Pixels) -> Floats | None:
    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    rough = cv2.approxPolyDP(contour, 0.01 * cv2.arcLength(contour, closed=True), closed=True)
    share = cv2.contourArea(contour) / bright.size
    if len(rough) != 4 or not cv2.isContourConvex(rough) or not LEAST_AREA_SHARE < share < 0.98:
        return None
    corners = rough[::-1, 0].astype(np.float64)  # OpenCV's outer contours run anticlockwise
    corners = np.roll(corners, -corners.sum(axis=1).argmin(), axis=0)
    sides = [_side(contour[:, 0], corners[n - 1], corners[n]) for n in range(4)]
    crossings = np.cross(sides, np.roll(sides, -1, axis=0))
    return crossings[:, :2] / crossings[:, 2:] if crossings[:, 2].all() else None


def _side(contour: Floats, start: Floats, end: Floats) -> Floats:
    """Fit a line, as (a, b, c) of ax + by + c = 0, to the contour between two rough corners."""
    length = np.linalg.norm(end - start)
    x, y = (end - start) / length
    along, off = ((contour - start) @ np.array([[x, -y], [y, x]])).T
    near = contour[(np.abs(off) < 0.02 * length + 2) & (np.abs(along / length - 0.5) < 0.46)]
    points = np.vstack([near, start, end]).astype(np.float32)
    dx, dy, x0, y0 = cv2.fitLine(points, cv2.DIST_HUBER, 0, 0.01, 0.001).ravel()
    return np.array([-dy, dx, dy * x0 - dx * y0], np.float64)
