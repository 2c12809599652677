"""First homographies from a page to a leak, from their features."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import faiss
import numpy as np

from screennet.imaging.arrays import Floats
from screennet.index.features import Features

LEAST_INLIERS = 7
# Chance gives this many, so it takes more to say that a leak resembles a page.
CHANCE_INLIERS = 25
# Lowe's ratio, loose because repeated letters make the second-best match nearly as good.
DISTINCTNESS = 0.9
# True matches agree on rotation and scale to within perspective: in turns, and in octaves.
TURN_SLACK = 0.07
OCTAVE_SLACK = 0.6
# A pair must also be turned and scaled as the fit says that the print is there. Chance fits, which
# draw much of a page to one spot, fail this.
FIT_TURN_SLACK = 0.11
FIT_OCTAVE_SLACK = 0.8
# In pixels of the leak's view. It covers lens distortion, which a homography cannot express.
INLIER_PX = 3.5
# No camera is this many times as far from one corner of a page as from another.
WILD_DEPTH_RATIO = 4
SQUARE_ON_TRIES = 200

# Where a page repeats itself, a feature is paired with all its near-equal matches.
NEIGHBOURS = 8
NEAR_EQUAL_BITS = 10
MOST_PAIRS = 8000
SEEDS = 120
# One pair's scale and direction predict where other pairs lie, to within SEED_SLACK of their
# distance from it. Past SEED_REACH_PX page pixels, perspective spoils the prediction.
SEED_SLACK = 0.15
SEED_REACH_PX = 160
SEEDS_GROWN = 2


@dataclass(frozen=True)
class Match:
    homography: Floats
    """From the page's unit square to the leak's."""
    inliers: int
    unique_inliers: int
    """The inliers that resemble nothing else on the page."""
    on_page: Floats
    in_leak: Floats
    """(n, 2): both ends of each pair that fits, from 0 to 1."""

    @property
    def is_a_guess(self) -> bool:
        """Whether the same few words on another page would give as much."""
        return self.inliers < CHANCE_INLIERS and self.unique_inliers < LEAST_INLIERS


def match(page: Features, leak: Features, *, repeats: bool) -> list[Match]:
    """Return where the leak may lie on the page.

    With `repeats`, also use features that occur many times, as those of a repeated paragraph do.
    """
    if min(len(page), len(leak)) < NEIGHBOURS:
        return []
    pairs = _Pairs(page, leak)
    unique = pairs.agreeing_and_unique()
    found = [pairs.grow(unique)]
    if found[0] is None or _is_wild(found[0].homography):
        found.append(pairs.square_on(unique))
    return [*filter(None, found), *(pairs.repeats() if repeats else ())]


def changes_at(homography: Floats, points: Floats) -> Floats:
    """Return how a homography scales and turns what is at (n, 2) points, as complex numbers."""
    moved = (points[:, None] + np.array([[0, 0], [1, 0], [0, 1]])).reshape(1, -1, 2)
    here, right, down = (cv2.perspectiveTransform(moved, homography)[0] @ [1, 1j]).reshape(-1, 3).T
    return np.asarray(((right - here) + (down - here) / 1j) / 2)


def as_shapes(changes: Floats) -> Floats:
    """Return (n, 2): what such changes add to the `shapes` of features."""
    return np.column_stack([np.log2(np.abs(changes) + 1e-9), np.angle(changes) / (2 * np.pi)])


def _is_wild(homography: Floats) -> bool:
    depths = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]]) @ homography[2]
    depths *= np.sign(depths[0])
    return bool(depths.max() > WILD_DEPTH_RATIO * depths.min())


class _Pairs:
    """Pairs of like features, the closest first."""

    def __init__(self, page: Features, leak: Features) -> None:
        distances, nearest = faiss.knn_hamming(leak.signatures, page.signatures, NEIGHBOURS)
        in_leak, rank = np.nonzero(distances <= distances[:, :1] + NEAR_EQUAL_BITS)
        is_unique = (rank == 0) & (distances[:, 0] < DISTINCTNESS * distances[:, 1])[in_leak]
        best = np.argsort(distances[in_leak, rank] * np.where(is_unique, 0.6, 1))[:MOST_PAIRS]
        in_leak, self._on_page = in_leak[best], nearest[in_leak, rank][best]
        self._is_unique = is_unique[best]
        self._source = page.points[self._on_page] * page.size
        self._target = leak.points[in_leak] * leak.size
        self._octaves, self._turns = (leak.shapes[in_leak] - page.shapes[self._on_page]).T
        # In a byte, a difference of directions wraps round by itself.
        self._turn_bytes = np.rint(self._turns * 256).astype(np.int32).astype(np.int8)
        self._page_octaves = page.shapes[self._on_page, 0]
        self._to_units = np.diag([*(1 / leak.size), 1]), np.diag([*page.size, 1])
        self._is_free = np.ones(len(best), bool)

    def agreeing_and_unique(self) -> Floats:
        """Select the unambiguous pairs near the commonest change of scale and direction."""
        unique = np.flatnonzero(self._is_unique)
        # Many features that all match one, as moire's do, would fit a homography that collapses.
        unique = unique[np.sort(np.unique(self._on_page[unique], return_index=True)[1])]
        near = self._agree(unique[:400, None], unique)
        return unique[near[near.sum(axis=1).argmax()]] if len(unique) else unique

    def repeats(self) -> Iterator[Match]:
        """Grow a fit from each of the single pairs that most of their neighbours agree with."""
        seeds = np.argsort(-self._page_octaves[: MOST_PAIRS // 4], kind="stable")[: 2 * SEEDS : 2]
        source, target = self._source @ [1, 1j], self._target @ [1, 1j]
        change = (2**self._octaves * np.exp(2j * np.pi * self._turns))[seeds]
        near = self._agree(seeds[:, None], np.arange(len(source)))
        for axis in self._source.T:
            near &= np.abs(axis - axis[seeds, None]) < SEED_REACH_PX
        rows, others = np.nonzero(near)
        offset = source[others] - source[seeds[rows]]
        miss = np.abs((target[others] - target[seeds[rows]]) / change[rows] - offset)
        apart = np.abs(offset)
        near[rows, others] = (miss < SEED_SLACK * apart + 2) & (apart < SEED_REACH_PX)
        for _ in range(SEEDS_GROWN):
            support = np.count_nonzero(near & self._is_free, axis=1) * self._is_free[seeds]
            best = support.argmax()
            if support[best] < LEAST_INLIERS:
                return
            if found := self.grow(np.flatnonzero(near[best] & self._is_free)):
                yield found
            self._is_free &= ~near[best]

    def grow(self, chosen: Floats) -> Match | None:
        """Fit the chosen pairs, and refit to all pairs that agree. These are then used up."""
        if len(chosen) < LEAST_INLIERS:
            return None
        for slack in (3, 2, 1):
            homography, _ = cv2.findHomography(
                self._source[chosen], self._target[chosen], cv2.USAC_MAGSAC, INLIER_PX
            )
            if homography is None:
                return None
            moved = cv2.perspectiveTransform(self._source[None], homography)[0]
            close = np.linalg.norm(moved - self._target, axis=1) < slack * INLIER_PX
            chosen = self._shaped_as_fitted(np.flatnonzero(close), homography)
            if self._places(chosen) < LEAST_INLIERS:
                return None
        is_new = self._is_free[chosen].mean() > 0.5
        self._is_free[chosen] = False
        return self._match(homography, chosen) if is_new else None

    def square_on(self, chosen: Floats) -> Match | None:
        """Fit only a scale, a turn and a shift. A few lines in one corner cannot fix more."""
        if len(chosen) < LEAST_INLIERS:
            return None
        matrix, fits = cv2.estimateAffinePartial2D(
            self._source[chosen], self._target[chosen], None, cv2.RANSAC, INLIER_PX, SQUARE_ON_TRIES
        )
        if matrix is None:
            return None
        homography = np.vstack([matrix, [0, 0, 1]])
        chosen = self._shaped_as_fitted(chosen[fits.ravel() > 0], homography)
        return self._match(homography, chosen) if self._places(chosen) >= LEAST_INLIERS else None

    def _shaped_as_fitted(self, chosen: Floats, homography: Floats) -> Floats:
        if not len(chosen):
            return chosen
        octaves, turns = as_shapes(changes_at(homography, self._source[chosen])).T
        is_turned = np.abs((self._turns[chosen] - turns + 0.5) % 1 - 0.5) < FIT_TURN_SLACK
        is_scaled = np.abs(self._octaves[chosen] - octaves) < FIT_OCTAVE_SLACK
        return np.asarray(chosen[is_turned & is_scaled])

    def _match(self, homography: Floats, chosen: Floats) -> Match:
        after, before = self._to_units
        counts = self._places(chosen), self._places(chosen[self._is_unique[chosen]])
        ends = self._source[chosen] / before.diagonal()[:2], self._target[chosen] @ after[:2, :2]
        return Match(after @ homography @ before, *counts, *ends)

    def _agree(self, some: Floats, others: Floats) -> Floats:
        turns = self._turn_bytes[some] - self._turn_bytes[others]
        same_scale = np.abs(self._octaves[some] - self._octaves[others]) < OCTAVE_SLACK
        return np.asarray(same_scale & (np.abs(turns).view(np.uint8) < round(256 * TURN_SLACK)))

    def _places(self, chosen: Floats) -> int:
        """Count points of the page. SIFT repeats a point for each of its directions."""
        return len(np.unique(self._source[chosen] @ [1, 1j]))
