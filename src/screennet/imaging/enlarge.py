"""Scaling a grid of cells up to a page, a band of rows at a time.

A band stays in the processor's cache while it is worked on, and a map needs no page of floats.
"""

from functools import lru_cache

import cv2
import numpy as np

from screennet.imaging.arrays import Floats

BAND_ROWS = 32
_CUBIC_SLOPE = -0.75  # OpenCV's, so that both axes are scaled alike


def bands_of(height: int) -> list[slice]:
    return [slice(top, min(top + BAND_ROWS, height)) for top in range(0, height, BAND_ROWS)]


class Enlarged:
    def __init__(self, cells: Floats, size: tuple[int, int], *, is_cubic: bool) -> None:
        interpolation = cv2.INTER_CUBIC if is_cubic else cv2.INTER_LINEAR
        self.wide: Floats = cv2.resize(cells, (size[0], len(cells)), interpolation=interpolation)
        """Scaled across only."""
        self._scale = len(cells), size[1], is_cubic

    def __getitem__(self, rows: slice) -> Floats:
        near, weights = _weights(rows.start, rows.stop, *self._scale)
        band: Floats = weights @ self.wide[near]
        return band


@lru_cache(2048)
def _weights(
    top: int, bottom: int, cells: int, height: int, is_cubic: bool
) -> tuple[slice, Floats]:
    """Return the rows of cells that a band draws on, and the weights for each of its own."""
    places = (np.arange(top, bottom) + 0.5) * cells / height - 0.5
    reach = 2 if is_cubic else 1
    near = slice(max(int(places[0]) - reach + 1, 0), min(int(places[-1]) + reach + 1, cells))
    x, a = np.abs(places[:, None] - np.arange(near.start, near.stop)), _CUBIC_SLOPE
    weights = np.maximum(1 - x, 0)
    if is_cubic:
        inner, outer = ((a + 2) * x - a - 3) * x**2 + 1, a * (x - 1) * (x - 2) ** 2
        weights = np.select([x <= 1, x < 2], [inner, outer])
    return near, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
