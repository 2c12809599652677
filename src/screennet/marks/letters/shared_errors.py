"""What other letters tell of the error in one letter's measure.

Bits are independent, so whatever the others predict is not the letter's bit. A letter is always
left out of its own prediction, which therefore takes up none of the mark.
"""

import cv2
import numpy as np

from screennet.documents.typeset import Letters
from screennet.imaging.arrays import Floats, Pixels
from screennet.marks.letters.regression import explained

# In cells, across and down: from a crease's reach to a lens's, and then along a row and a column.
REACHES = ((2.5, 2.5), (5, 5), (10, 10), (25, 25), (8, 0.6), (0.6, 8))
# A mean of few others is drawn toward 0, as if it had so many more letters that showed nothing.
NEARBY_DOUBT, SHAPE_DOUBT = 0.3, 2.0
_TINY = 1e-12


def from_nearby(cells: Pixels, directions: Floats, shifts: Floats, weights: Floats) -> Floats:
    """Return the part of each letter's shift that is a ripple in the page.

    `cells` is (letters, 2): the column and row of each, in a grid of about half an em.
    """
    width, height = cells.max(axis=0) + 1
    at = cells[:, 1] * width + cells[:, 0]
    own = weights[:, None] * np.hstack([directions * shifts[:, None], directions**2])
    grid = np.dstack([np.bincount(at, x, width * height).reshape(height, width) for x in own.T])
    means, doubt = [], NEARBY_DOUBT * _usual(weights)
    for across, down in REACHES:
        sums = cv2.sepFilter2D(
            grid.astype(np.float32), -1, _bell(across), _bell(down), borderType=cv2.BORDER_CONSTANT
        )
        pulls, powers = np.hsplit(sums.reshape(-1, 4)[at] - own, 2)
        means.append(np.sum(directions * pulls / (powers + doubt), axis=1))
    return explained(shifts, weights, list(directions.T), means)


def from_same_shape(shapes: Pixels, values: Floats, weights: Floats) -> Floats:
    """Return what all letters of a shape share, as when a viewer has another cut of the font."""
    pulls, powers = (np.bincount(shapes, x)[shapes] - x for x in (values * weights, weights))
    others = pulls / (powers + SHAPE_DOUBT * _usual(weights))
    return explained(values, weights, [np.ones(len(values))], [others])


def shapes_of(letters: Letters) -> Pixels:
    """Number the letters, so that those with the same glyphs, size and direction are alike."""
    owners, _, glyphs = letters.glyphs.T.astype(float)
    # Different sets of glyphs hardly ever have the same sum of sines.
    sums = np.bincount(owners.astype(int), np.sin(glyphs + 1), len(letters))
    looks = np.column_stack([sums.round(9), np.rint(letters.ems)])
    return np.unique(looks, axis=0, return_inverse=True)[1].ravel()


def _usual(weights: Floats) -> float:
    return float(weights @ weights / (weights.sum() + _TINY) + _TINY)


def _bell(sigma: float) -> Floats:
    steps = np.arange(-int(3 * sigma), int(3 * sigma) + 1)
    return np.exp(-((steps / sigma) ** 2) / 2).astype(np.float32)
