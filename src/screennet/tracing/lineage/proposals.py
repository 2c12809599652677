"""First guesses at where a part of an earlier page lies on later pages, from their landmarks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import faiss
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.tracing.lineage.landmarks import Landmarks

# Unrelated pages gave up to 5 at the sizes of figures, and true figures 15 or more.
LEAST_INLIERS = 8
NEIGHBOURS = 2
# Once a figure is found, more are asked for, since the page may have it several times.
NEIGHBOURS_OF_REPEATS = 8
MOST_DIFFERING_BITS = 64
# Two pairs agree if they differ by less than this in direction, and this share in their distance.
TURN_SLACK = math.radians(23)
DISTANCE_SLACK = 0.25
INLIER_PX = 3.0
# Fits are grown from this many of the closest pairs. Each is compared with every other pair, and
# type in one typeface can give thousands.
MOST_SEEDS = 160
# Of the sought landmarks around a fit, a figure has at least this share. Other words in the same
# typeface can fit a few that are far apart.
LEAST_SHARE = 0.06
# Clustering pays from this many landmarks, if they are searched many times.
CLUSTERED_FROM = 10_000
CLUSTERS_PROBED = 12


@dataclass(frozen=True)
class Proposal:
    page: int
    """Its place among the pages searched."""
    homography: Floats
    """From the earlier page's unit square to the later one's."""
    points: Floats
    """(n, 2): the landmarks that agree, on the earlier page's unit square."""
    is_checked: bool = False
    """Whether the two pages' pixels are known to agree there too."""
    is_flat: bool = False
    """Whether it can only be text of the later page, which is never bent like a pasted photo."""
    is_negative: bool = False


class LaterLandmarks:
    """The landmarks of one later page, or of several, ready to be searched."""

    def __init__(self, pages: Sequence[Sequence[Landmarks]], *, is_reused: bool = False) -> None:
        self._drawings = [(n, one) for n, page in enumerate(pages) for one in page]
        self._all = _Joined([one for _, one in self._drawings])
        signatures = self._all.signatures
        kind = "BFlat"
        if is_reused and len(signatures) >= CLUSTERED_FROM:
            kind = f"BIVF{round(math.sqrt(len(signatures)))}"
        self._index = faiss.index_binary_factory(8 * signatures.shape[1], kind)
        if not self._index.is_trained:
            self._index.nprobe, self._index.cp.niter = CLUSTERS_PROBED, 3
            self._index.cp.max_points_per_centroid = 40
            self._index.train(signatures)
        self._index.add(signatures)

    def proposals(self, sought: Sequence[Landmarks]) -> list[Proposal]:
        """Return the places that enough landmarks agree on, the best first."""
        ours = _Joined(sought)
        if not len(ours.points) or not len(self._all.points):
            return []
        distances, nearest = self._index.search(ours.signatures, NEIGHBOURS_OF_REPEATS)
        found = self._agreed(sought, ours, distances[:, :NEIGHBOURS], nearest[:, :NEIGHBOURS])
        found += self._agreed(sought, ours, distances, nearest) if found else []
        return sorted(found, key=lambda proposal: -len(proposal.points))

    def _agreed(
        self, sought: Sequence[Landmarks], ours: "_Joined", distances: Pixels, nearest: Pixels
    ) -> list[Proposal]:
        own, rank = np.nonzero((distances <= MOST_DIFFERING_BITS) & (nearest >= 0))
        closest_first = np.argsort(distances[own, rank], kind="stable")
        own, theirs = own[closest_first], nearest[own, rank][closest_first]
        groups = ours.drawing[own] * len(self._drawings) + self._all.drawing[theirs]
        found = []
        for group in np.flatnonzero(np.bincount(groups) >= LEAST_INLIERS).tolist():
            drawing, later_drawing = divmod(group, len(self._drawings))
            (page, later), back = self._drawings[later_drawing], sought[drawing].to_page
            a, b = own[groups == group], theirs[groups == group]
            turns = self._all.directions[b] / ours.directions[a]
            for matrix, inliers in _fits(ours.points[a], self._all.points[b], turns):
                if len(inliers) < LEAST_SHARE * _count_around(
                    ours.points[a[inliers]], sought[drawing]
                ):
                    continue
                points = cv2.perspectiveTransform(_xy(ours.points[a[inliers]])[None], back)[0]
                homography = later.to_page @ matrix @ np.linalg.inv(back)
                found.append(Proposal(page, homography, points))
        return found


class _Joined:
    def __init__(self, drawings: Sequence[Landmarks]) -> None:
        counts = [len(one.points) for one in drawings]
        self.drawing = np.repeat(np.arange(len(drawings)), counts).astype(int)
        none = np.empty(0, np.complex64)
        self.points = np.concatenate([none, *(one.points for one in drawings)])
        self.directions = np.concatenate([none, *(one.directions for one in drawings)])
        empty = np.empty((0, 32), np.uint8)
        self.signatures = np.concatenate([empty, *(one.signatures for one in drawings)])


def _fits(source: Floats, target: Floats, turns: Floats) -> Iterator[tuple[Floats, Pixels]]:
    """Yield each affine map, at about the same size, that enough of the pairs agree on."""
    turned = turns[:MOST_SEEDS, None] * turns.conj()
    seeds, others = np.nonzero(turned.real > math.cos(TURN_SLACK))
    offsets = source[others] - source[seeds]
    misses = np.abs(target[others] - target[seeds] - offsets * turns[seeds])
    close = misses < DISTANCE_SLACK * np.abs(offsets) + INLIER_PX
    seeds, others, is_free = seeds[close], others[close], np.ones(len(source), bool)
    while True:
        support = np.bincount(seeds, is_free[others], len(source)) * is_free
        if support.max() < LEAST_INLIERS:
            return
        chosen = others[(seeds == support.argmax()) & is_free[others]]
        matrix, agree = cv2.estimateAffine2D(
            _xy(source[chosen]), _xy(target[chosen]), ransacReprojThreshold=INLIER_PX, maxIters=200
        )
        inliers = chosen[agree.ravel() > 0] if matrix is not None else chosen[:0]
        places = min(len(np.unique(points[inliers])) for points in (source, target))
        if places >= LEAST_INLIERS and _is_about_same_size(matrix):
            yield np.vstack([matrix, [0, 0, 1]]), inliers
            is_free[inliers] = False
        else:
            is_free[chosen] = False


def _count_around(points: Floats, landmarks: Landmarks) -> int:
    own, every = _xy(points), _xy(landmarks.points)
    return int(np.all((every >= own.min(axis=0)) & (every <= own.max(axis=0)), axis=1).sum())


def _is_about_same_size(matrix: Floats) -> bool:
    most, least = np.linalg.svd(matrix[:, :2], compute_uv=False)
    return bool(least > 0.6 and most < 1.6 and np.linalg.det(matrix[:, :2]) > 0)


def _xy(points: Floats) -> Floats:
    return np.column_stack([points.real, points.imag]).astype(np.float64)
