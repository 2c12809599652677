"""The long straight edges in a leak, among which are those of its page."""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import is_neutral

MOST_EDGES = 14
# In pixels of the image searched: the shortest piece of an edge, and how far out of line.
LEAST_PIECE = 25
OFF_LINE = 1.5
# A quarter of the detector's default, since a page can be nearly as light or dark as its surround.
NOISE_LEVELS = 0.5
# In levels: the least step that is an edge, and the most that moire makes between close pixels.
LEAST_CONTRAST = 4
FRINGE_LEVELS = 14


@dataclass(frozen=True)
class Edge:
    """Points are in pixels from the middle of the image."""

    line: Floats
    """(a, b, c) of ax + by + c = 0, with (a, b) of length 1."""
    pieces: Floats
    """(n, 2, 2): both ends of each part of the line that shows as an edge."""
    is_border: bool = False
    """Whether it is the image's own border, which a page fills or is cut by."""

    def shows_at(self, points: Floats) -> Pixels:
        """Say which points of the line lie on a piece."""
        along = np.array([-self.line[1], self.line[0]])
        first, last = np.sort(self.pieces @ along, axis=1).T
        places = (points @ along)[:, None]
        return np.asarray(np.any((first <= places) & (places <= last), axis=1))


def straight_edges(image: Pixels) -> list[Edge]:
    """Return the clearest edges, in any colour, and then the image's four borders."""
    size = np.array(image.shape[1::-1])
    pieces, weights = _pieces(image)
    pieces += 0.5 - size / 2
    edges: list[tuple[float, Edge]] = []
    while len(pieces) and len(edges) < 4 * MOST_EDGES:
        line = _through(pieces[:1], weights[:1])
        for slack in (2 * OFF_LINE, OFF_LINE):
            own = np.abs(pieces @ line[:2] + line[2]).max(axis=1) < slack
            own[0] = True
            line = _through(pieces[own], weights[own])
        edges.append((weights[own].sum(), Edge(line, pieces[own])))
        pieces, weights = pieces[~own], weights[~own]
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size / 2
    borders = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)[:, None]
    clearest = [edge for _, edge in sorted(edges, key=lambda pair: -pair[0])[:MOST_EDGES]]
    return clearest + [Edge(_through(one, np.ones(1)), one, is_border=True) for one in borders]


def _pieces(image: Pixels) -> tuple[Floats, Floats]:
    """Return the ends of each straight piece and its weight, the heaviest first."""
    detector = cv2.createLineSegmentDetector(scale=1, quant=NOISE_LEVELS)
    smooth, size = cv2.GaussianBlur(image, (0, 0), 1.2), np.array(image.shape[1::-1])
    channels = cv2.split(smooth)[: 1 if image.ndim == 2 or is_neutral(image) else 3]
    found = [ends for one in channels if (ends := detector.detect(one)[0]) is not None]
    pieces = np.concatenate([np.empty((0, 2, 2)), *(ends.reshape(-1, 2, 2) for ends in found)])
    steps = pieces[:, 1] - pieces[:, 0]
    lengths = np.linalg.norm(steps, axis=1)
    pieces, steps, lengths = (values[lengths >= LEAST_PIECE] for values in (pieces, steps, lengths))
    along = pieces[:, :1] + np.linspace(0.1, 0.9, 7)[:, None] * steps[:, None]
    across = steps[:, ::-1] * (-1, 1) / lengths[:, None]

    def step_at(distances: Floats) -> Floats:
        offsets = np.multiply.outer([distances, -distances], across[:, None])
        x, y = np.moveaxis(np.rint(along + offsets).clip(0, size - 1).astype(int), -1, 0)
        one_side, other = np.atleast_3d(smooth)[y, x].mean(axis=(1, 3))
        return np.asarray(np.abs(one_side - other).max(axis=1))

    # Fringes cancel over a wide band. So does a line drawn round a page, but that is darker.
    contrast = np.maximum(step_at(np.arange(2, 14)), step_at(np.array([1.5])) - FRINGE_LEVELS)
    weights = lengths * np.sqrt(contrast) * (contrast >= LEAST_CONTRAST)
    order = np.argsort(-weights)[: np.count_nonzero(weights)]
    return pieces[order], weights[order]


def _through(pieces: Floats, weights: Floats) -> Floats:
    """Fit a line to the pieces' ends."""
    points, weights = pieces.reshape(-1, 2), np.repeat(weights, 2)
    middle = np.average(points, axis=0, weights=weights)
    normal = np.linalg.eigh((points - middle).T * weights @ (points - middle))[1][:, 0]
    return np.append(normal, -normal @ middle)
