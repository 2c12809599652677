"""Spreading a match over a bent page, from the part that one homography fits.

The pairs found so far predict where each other feature of the page lies, and how surely. It is
sought only within that reach, where even a common word is unambiguous. So each round crosses a
little more of a curl, or another fold.
"""

from dataclasses import dataclass, replace

import cv2
import faiss
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.warps import Leak, Warp, cell_middles
from screennet.index.features import Features, describe
from screennet.tracing.locate.match import LEAST_INLIERS, Match, changes_at

# Lengths are in the pixels at which a page is described: half its canvas's, so about 600 by 800.
# Paper leaves its best homography by about SWAY, and keeps its direction over about SWAY_LENGTH.
SWAY = 70.0
SWAY_LENGTH = 500.0
FEATURE_NOISE = 1.3
# A feature is sought within so many standard deviations of its prediction, and never further.
DEVIATIONS = 3.0
MOST_REACH = 120.0

CANDIDATES = 10
MOST_DIFFERING_BITS = 62
# In turns and octaves. A fold turns and shrinks the print further than perspective does.
TURN_SLACK = 0.11
OCTAVE_SLACK = 0.8
# A pair needs LEAST_SUPPORT others within SUPPORT_REACH that miss their predictions as it does, to
# within SUPPORT_STRAIN of the distance between them.
LEAST_SUPPORT = 3
SUPPORT_REACH = 70.0
SUPPORT_STRAIN = 0.2
# The fit takes one pair from each cell of a grid with this many a side, which bounds its work.
FIT_CELLS = 20
MOST_ROUNDS = 8
# One corner of a page is never this many times as far from the camera as another.
MOST_DEPTH_RATIO = 2.5
WARP_CELLS = 48
# A second look takes in this share of the page beyond each side, where a fold may have put it.
MARGIN = 0.08


@dataclass(frozen=True)
class Spread:
    warp: Warp
    """Right to a few pixels wherever the page has features."""
    pairs: int
    on_page: Floats
    in_leak: Floats
    """(n, 2): both ends of each pair, from 0 to 1."""


def spread(page: Features, leak: Features, seed: Match) -> Spread | None:
    """Return the bent page that a match is part of, or None if the match was chance."""
    in_pixels = np.diag([*leak.size, 1]) @ seed.homography / [*page.size, 1]
    [change] = changes_at(in_pixels, seed.on_page.mean(axis=0)[None] * page.size)
    return _spread(page, _Candidates(page, leak, change), seed)


def spread_further(page: Features, leak: Leak, known: Spread) -> Spread:
    """Look for features again, in the leak as it is flattened so far.

    Where the paper turns steeply away, its print is too squeezed to be recognised before that.
    """
    wider = np.array([[1 + 2 * MARGIN, 0, -MARGIN], [0, 1 + 2 * MARGIN, -MARGIN], [0, 0, 1]])
    warp = known.warp.after(Warp(wider), Warp(known.warp.homography @ wider))
    width, height = (round(float(length) * (1 + 2 * MARGIN)) for length in page.size)
    flat, _ = leak.rectify(warp, (width, height), colour=False)
    view = describe(flat, width * height, width / height, 3 * len(page))
    view = replace(view, points=warp.at(view.points))
    return _spread(page, _Candidates(page, view, 1), known) or known


def _spread(page: Features, candidates: "_Candidates", seed: Match | Spread) -> Spread | None:
    surface, count = _Surface.fitted(seed.on_page * page.size, seed.in_leak, page.size), 0
    for _ in range(MOST_ROUNDS):
        if surface is None:
            break
        source, target = candidates.near(surface)
        surface = _Surface.fitted(source, target, page.size)
        count, before = len(source), count
        if count <= before:
            break
    if surface is None:
        return None
    return Spread(surface.warp(page.size), count, source / page.size, target)


@dataclass(frozen=True)
class _Surface:
    """A homography, and a Gaussian process for the shifts on the page that it leaves."""

    homography: Floats
    points: Floats
    inverse: Floats
    """Of the points' covariance."""
    weights: Floats

    @classmethod
    def fitted(cls, source: Floats, target: Floats, size: Floats) -> "_Surface | None":
        """Fit pairs, given the best first, from the page's pixels to the leak's unit square."""
        if len(source) < LEAST_INLIERS:
            return None
        cells = ((source - source.min(axis=0)) / (np.ptp(source, axis=0) + 1) * FIT_CELLS) // 1
        kept = np.unique(cells @ [1, FIT_CELLS], return_index=True)[1]
        source, target = source[kept], target[kept]
        homography = _homography(source, target, size)
        if homography is None:
            return None
        shifts = _moved(target, np.linalg.inv(homography)) - source
        covariance = _covariance(source, source) + FEATURE_NOISE**2 * np.eye(len(source))
        inverse = np.linalg.inv(covariance)
        while True:
            # How far each pair lies from where all the others put it, in standard deviations.
            weights = inverse @ shifts
            oddness = np.hypot(*weights.T) / np.sqrt(np.maximum(inverse.diagonal(), 1e-9))
            worst = oddness.argmax()
            if oddness[worst] < DEVIATIONS:
                return cls(homography, source, inverse, weights)
            inverse -= np.outer(inverse[worst], inverse[worst] / inverse[worst, worst])
            inverse[worst], inverse[:, worst] = 0, 0

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the points once shifted, and the standard deviation of each."""
        shared = _covariance(points, self.points)
        variance = SWAY**2 - np.sum(shared @ self.inverse * shared, axis=1)
        return points + shared @ self.weights, np.sqrt(np.abs(variance) + FEATURE_NOISE**2)

    def warp(self, size: Floats) -> Warp:
        points = cell_middles((WARP_CELLS, WARP_CELLS)).reshape(-1, 2) * size
        shifts = _covariance(points, self.points) @ self.weights / size
        shifts = shifts.reshape(WARP_CELLS, WARP_CELLS, 2).astype(np.float32)
        return Warp(self.homography @ np.diag([*size, 1]), shifts=shifts)


class _Candidates:
    """For each feature of the page, those of the leak that look like it, the closest first."""

    def __init__(self, page: Features, leak: Features, change: complex) -> None:
        """`change` is how the leak's features are scaled and turned against the page's."""
        bits, nearest = faiss.knn_hamming(page.signatures, leak.signatures, CANDIDATES)
        octaves, turns = np.moveaxis(leak.shapes[nearest] - page.shapes[:, None], -1, 0)
        turns = (turns - np.angle(change) / (2 * np.pi) + 0.5) % 1 - 0.5
        is_alike = (nearest >= 0) & (bits <= MOST_DIFFERING_BITS) & (np.abs(turns) < TURN_SLACK)
        is_alike &= np.abs(octaves - np.log2(np.abs(change) + 1e-9)) < OCTAVE_SLACK
        useful = is_alike.any(axis=1)
        self._source = (page.points * page.size)[useful]
        self._targets = leak.points[nearest[useful]]
        self._bits, self._is_alike = bits[useful], is_alike[useful]

    def near(self, surface: _Surface) -> tuple[Floats, Floats]:
        """Return the pairs that agree with a surface and with their neighbours, the best first."""
        expected, deviation = surface.predict(self._source)
        misses = _moved(self._targets, np.linalg.inv(surface.homography)) - expected[:, None]
        misses = misses @ [1, 1j]
        reach = np.minimum(DEVIATIONS * deviation + 2 * FEATURE_NOISE, MOST_REACH)
        rows, ranks = np.nonzero(self._is_alike & (np.abs(misses) < reach[:, None]))
        best = np.argsort(self._bits[rows, ranks], kind="stable")
        # SIFT repeats a point for each of its directions, and these must not support each other.
        places = self._source[rows[best]] @ [1, 1j]
        best = best[np.sort(np.unique(places, return_index=True)[1])]
        rows, ranks = rows[best], ranks[best]
        kept = _is_supported(self._source[rows] @ [1, 1j], misses[rows, ranks])
        return self._source[rows[kept]], self._targets[rows[kept], ranks[kept]]


def _is_supported(places: Floats, misses: Floats) -> Pixels:
    places, misses = places.astype(np.complex64), misses.astype(np.complex64)
    apart = np.abs(places - places[:, None])
    agree = np.abs(misses - misses[:, None]) < SUPPORT_STRAIN * apart + 2 * FEATURE_NOISE
    return np.asarray(np.sum(agree & (apart < SUPPORT_REACH), axis=1) > LEAST_SUPPORT)


def _homography(source: Floats, target: Floats, size: Floats) -> Floats | None:
    """Fit all the pairs. One curled corner can suggest a wild perspective, which is left out."""
    corners = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]]) * [*size, 1]
    homography = cv2.findHomography(source, target)[0] if len(source) >= 4 else None
    if homography is not None:
        depths = corners @ homography[2]
        if depths.max() < MOST_DEPTH_RATIO * depths.min() and np.linalg.det(homography) > 0:
            return np.asarray(homography)
    affine = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target)[0].T
    return np.vstack([affine, [0, 0, 1]]) if np.linalg.det(affine[:, :2]) > 1e-12 else None


def _covariance(some: Floats, others: Floats) -> Floats:
    """Matern's, of order 3/2: smooth, yet able to turn sharply at a fold."""
    apart = np.abs((some @ [1, 1j])[:, None] - others @ [1, 1j]) * (3**0.5 / SWAY_LENGTH)
    return np.asarray(SWAY**2 * (1 + apart) * np.exp(-apart))


def _moved(points: Floats, homography: Floats) -> Floats:
    scaled = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(scaled[..., :2] / scaled[..., 2:])
