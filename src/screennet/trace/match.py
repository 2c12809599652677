"""A first homography from a page to a leak, from their features."""

import cv2
import faiss
import numpy as np

from screennet.arrays import Floats
from screennet.trace.features import Features

LEAST_INLIERS = 7
# Lowe's ratio, loose because repeated letters make the second-best match nearly as good.
DISTINCTNESS = 0.9
# True matches agree on rotation and scale to within perspective: in turns, and in octaves.
TURN_SLACK = 0.07
OCTAVE_SLACK = 0.6
# As a share of the leak's size. It covers lens distortion, which a homography cannot express.
INLIER_DISTANCE = 0.003
_SOLVER_SCALE = 1000


def match(page: Features, leak: Features) -> tuple[Floats, int] | None:
    """Return the homography between the two unit squares and its inlier count, if there is one."""
    if min(len(page), len(leak)) < LEAST_INLIERS:
        return None
    distances, nearest = faiss.knn_hamming(leak.signatures, page.signatures, 2)
    in_leak = np.flatnonzero(distances[:, 0] < DISTINCTNESS * distances[:, 1])
    in_leak = in_leak[np.argsort(distances[in_leak, 0], kind="stable")]
    # Many features that all match one, as moire's do, would fit a homography that collapses.
    on_page, first = np.unique(nearest[in_leak, 0], return_index=True)
    in_leak = in_leak[first]
    if len(in_leak) < LEAST_INLIERS:
        return None

    agreeing = _largest_agreement(leak.shapes[in_leak] - page.shapes[on_page])
    source, target = page.points[on_page[agreeing]], leak.points[in_leak[agreeing]]
    if len(source) < LEAST_INLIERS:
        return None
    homography, inliers = cv2.findHomography(
        source * _SOLVER_SCALE,
        target * _SOLVER_SCALE,
        cv2.USAC_MAGSAC,
        INLIER_DISTANCE * _SOLVER_SCALE,
        maxIters=5000,
        confidence=0.999,
    )
    if homography is None:
        return None
    # SIFT repeats a point for each of its directions.
    count = len(np.unique(source[inliers.ravel() > 0], axis=0))
    scale = np.diag([_SOLVER_SCALE, _SOLVER_SCALE, 1.0])
    return (np.linalg.inv(scale) @ homography @ scale, count) if count >= LEAST_INLIERS else None


def _largest_agreement(changes: Floats) -> Floats:
    """Select the matches near the commonest change of scale and direction."""
    octaves, turns = (column[:400, None] - column for column in changes.T)
    near = (np.abs(octaves) < OCTAVE_SLACK) & (np.abs((turns + 0.5) % 1 - 0.5) < TURN_SLACK)
    return np.flatnonzero(near[near.sum(axis=1).argmax()])
