"""Measuring how far each letter of a leak lies from its place, and how much wider it is."""

from dataclasses import dataclass

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.marks.letters.residue import CELL, Residue
from screennet.marks.local_fit import Sums

# A letter's evidence is gathered this many canvas pixels beyond its ink, which blur spreads.
MARGIN = 0.5
# A letter's shift, stretch, rise and blur are fitted together. While one is measured, each of the
# others is drawn toward 0 by this share of the usual letter's power to show it.
DOUBT = 0.3
_TINY = 1e-12


@dataclass(frozen=True)
class Measures:
    """One number for each letter."""

    values: Floats
    powers: Floats
    """In proportion to one over the variance that noise gives each value. It is 0 if unseen."""


def measure(residue: Residue, boxes: Floats, directions: Floats) -> tuple[Measures, Measures]:
    """Return the shifts in canvas pixels, with the paper's ripples, and the stretches as shares.

    `directions` is (letters, 2): along each one's line, with a length of 1.
    """
    pixels = _LetterPixels.of(boxes, residue.left.shape[::-1])
    at, (x, y) = (pixels.rows, pixels.columns), directions[pixels.owners].T
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    offsets = np.column_stack([pixels.columns, pixels.rows]) + 0.5 - middles[pixels.owners]
    slope_x, slope_y = residue.slope_x[at], residue.slope_y[at]

    shifting, rising = -(slope_x * x + slope_y * y), slope_y * x - slope_x * y
    stretching = shifting * (offsets[:, 0] * x + offsets[:, 1] * y)
    causes, trust = [shifting, stretching, rising, residue.softening[at]], 1 / residue.noise[at]
    sums = Sums.of(causes, residue.left[at], lambda products: pixels.sums(products * trust))
    shifts, stretches = _one_cause(sums, 0), _one_cause(sums, 1)

    last = np.subtract(residue.ripples.shape[:0:-1], 1)
    columns, rows = np.clip(middles // CELL, 0, last).astype(int).T
    ripples = np.sum(residue.ripples[:, rows, columns].T * directions, axis=1)
    return Measures(shifts.values + ripples, shifts.powers), stretches


def _one_cause(sums: Sums, cause: int) -> Measures:
    powers = sums.gram.diagonal(axis1=1, axis2=2)
    is_seen = powers[:, cause] > 0
    doubts = DOUBT * np.median(powers[is_seen], axis=0) if is_seen.any() else np.ones(4)
    doubts[cause] *= 1e-6
    rows = np.linalg.inv(sums.gram + np.diag(doubts + _TINY))[:, cause]
    return Measures(np.sum(rows * sums.pull, axis=1), is_seen / rows[:, cause])


@dataclass(frozen=True)
class _LetterPixels:
    """The canvas pixels that belong to a letter, and whose each is."""

    rows: Pixels
    columns: Pixels
    owners: Pixels
    letters: int

    @classmethod
    def of(cls, boxes: Floats, size: tuple[int, ...]) -> "_LetterPixels":
        owners = np.zeros(size[::-1], np.int32)
        # Where boxes overlap, as in italics, the smaller letter has the pixel.
        order = np.argsort(-np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)).tolist()
        for margin in (MARGIN, 0):
            edges = np.rint(boxes + margin * np.array([-1, -1, 1, 1])).clip(0).astype(int).tolist()
            for letter in order:
                left, top, right, bottom = edges[letter]
                owners[top:bottom, left:right] = letter + 1
        rows, columns = np.nonzero(owners)
        return cls(rows, columns, owners[rows, columns] - 1, len(boxes))

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.owners, values, self.letters).astype(float)
