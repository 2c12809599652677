"""What is left of a leak of type, once all that its letters have in common is explained."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import Likeness, blur
from screennet.imaging.pixels import as_grey, resize
from screennet.marks.local_fit import Sums
from screennet.marks.rectified import Rectified

CELL = 8
"""Local fits are made on a grid of this many canvas pixels."""
# In cells, for each round of following the paper's ripples. Even the last spans several letters.
RIPPLE_SIGMAS = (5.0, 4.0)
# In cells. Over this reach, what letters have in common is the camera's doing, not the mark's.
COMMON_SIGMA = 4.0
NOISE_SIGMA = 2.5
# The reference shows plain paper where it varies by fewer levels than this within a few pixels.
PLAIN_LEVELS = 8
_TINY = 1e-12


@dataclass(frozen=True)
class Residue:
    """Canvas images, which are 0 outside the leak."""

    left: Floats
    """The leak, less what the unmarked page would look like in it."""
    slope_x: Floats
    slope_y: Floats
    """The slopes of what the unmarked page would look like."""
    softening: Floats
    """What a little more blur would do to that."""
    ripples: Floats
    """(2, rows, columns): how far the leak lay from its place at each cell, across and down."""
    noise: Floats
    """The usual square of `left` around the ink nearby. It is never 0."""

    @classmethod
    def of(cls, view: Rectified, reach: int) -> "Residue":
        """Fits reach `reach` times as far as for ordinary type."""
        likeness = Likeness.of(_cleanest(view), view.unmarked, view.in_view)
        usable = likeness.usable.astype(np.float32)
        slopes = _slopes(likeness.expected, usable)
        leak, shift = likeness.seen, np.zeros((2, *_by_cell(usable).shape), np.float32)
        for sigma in RIPPLE_SIGMAS:
            shift -= _local_fit(slopes, leak - likeness.expected, sigma * reach)
            leak = _moved(likeness.seen, shift)

        expected = likeness.expected
        softening = cv2.Laplacian(expected, -1) * usable
        causes = [usable, expected * usable, softening, *slopes]
        left = (leak - expected) * usable
        amounts = _local_fit(causes, left, COMMON_SIGMA * reach)
        for cause, amount in zip(causes, amounts, strict=True):
            left -= cause * _enlarged(amount)
        edges = slopes[0] ** 2 + slopes[1] ** 2
        errors, weights = _by_cell(left * left * edges), _by_cell(edges)
        noise = blur(errors, NOISE_SIGMA * reach) / (blur(weights, NOISE_SIGMA * reach) + _TINY)
        usual = errors.sum() / (weights.sum() + _TINY)
        return cls(left, *slopes, softening, shift - amounts[-2:], _enlarged(noise + usual + _TINY))


def _cleanest(view: Rectified) -> Pixels:
    """Removing moire costs some of the mark, so it is undone unless it left the paper smoother."""
    page, near = as_grey(view.unmarked), np.ones((9, 9), np.uint8)
    is_plain = cv2.morphologyEx(page, cv2.MORPH_GRADIENT, near) < PLAIN_LEVELS
    paper = is_plain * cv2.erode(view.in_view, near, borderValue=0)

    def roughness(grey: Pixels) -> float:
        return cv2.norm(cv2.Laplacian(grey, cv2.CV_16S, ksize=5), cv2.NORM_L1, paper)

    untouched = np.where(view.in_view, as_grey(view.straightened), page)
    return min(as_grey(view.seen), untouched, key=roughness)


def _slopes(image: Floats, usable: Floats) -> tuple[Floats, Floats]:
    across, down = (cv2.Sobel(image, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
    return across * usable, down * usable


def _local_fit(causes: Sequence[Floats], image: Floats, sigma: float) -> Floats:
    """Return (causes, rows, columns): how much of each cause explains an image around each cell."""
    amounts = Sums.of(causes, image, _by_cell).local_amounts(sigma, ridge=1e-3)
    return np.ascontiguousarray(amounts.transpose(2, 0, 1), np.float32)


def _moved(image: Floats, shift: Floats) -> Floats:
    x = _enlarged(shift[0]) + np.arange(image.shape[1], dtype=np.float32)
    y = _enlarged(shift[1]) + np.arange(image.shape[0], dtype=np.float32)[:, None]
    return cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _by_cell(image: Floats) -> Floats:
    return resize(image, (image.shape[1] // CELL, image.shape[0] // CELL))


def _enlarged(cells: Floats) -> Floats:
    return cv2.resize(cells, None, fx=CELL, fy=CELL)
