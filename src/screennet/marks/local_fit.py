"""Explaining an image by a few causes, whose amounts vary slowly across the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from screennet.imaging.arrays import Floats
from screennet.imaging.likeness import blur

_TINY = 1e-12


@dataclass(frozen=True)
class Sums:
    """The sums of least squares, for each part of an image, such as a cell."""

    gram: Floats
    """(parts..., causes, causes): the products of the causes."""
    pull: Floats
    """(parts..., causes): the products of each cause and the image."""

    @classmethod
    def of(
        cls, causes: Sequence[Floats], image: Floats, by_part: Callable[[Floats], Floats]
    ) -> "Sums":
        pull = np.stack([by_part(cause * image) for cause in causes], axis=-1)
        gram = np.empty((*pull.shape, len(causes)), pull.dtype)
        for i, j in combinations_with_replacement(range(len(causes)), 2):
            gram[..., i, j] = gram[..., j, i] = by_part(causes[i] * causes[j])
        return cls(gram, pull)

    def local_amounts(self, sigma: float, ridge: float) -> Floats:
        """Return (rows, columns, causes): the best fit within about `sigma` cells of each cell.

        A cause that has under the share `ridge` of its usual power there is drawn toward 0.
        """
        gram = self.gram
        around = blur(gram.reshape(*gram.shape[:2], -1), sigma).reshape(gram.shape)
        least = np.diag(ridge * gram.mean(axis=(0, 1), dtype=float).diagonal() + _TINY)
        return np.linalg.solve(around + least, blur(self.pull, sigma)[..., None])[..., 0]
