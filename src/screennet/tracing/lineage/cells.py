"""In which cells of a page another image shows the same, and in which something else."""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.installation.ledger.lineage import GRID
from screennet.tracing.locate.align import edges

WINDOW_PX = 21
# The mean square of `edges` is near 1 on ink, and under this on bare paper.
LEAST_INK, CLEAR_INK = 0.15, 0.35
SAME_CORRELATION, OTHER_CORRELATION = 0.5, 0.25


@dataclass(frozen=True)
class Comparison:
    """(GRID, GRID) masks. A bare cell, or a doubtful one, is in none of them."""

    same: Pixels
    other: Pixels
    out_of_view: Pixels

    @classmethod
    def of(cls, seen: Pixels, page: Pixels, in_view: Pixels, size: tuple[int, int]) -> "Comparison":
        """Compare an image that was laid on a page with that page, both shrunk to `size`."""
        a, b = (edges(resize(as_grey(image), size)) for image in (seen, page))

        def mean(values: Floats) -> Floats:
            return resize(cv2.blur(values, (WINDOW_PX, WINDOW_PX)), (GRID, GRID))

        ink = mean(b * b)
        correlation = mean(a * b) / np.sqrt(np.maximum(mean(a * a) * ink, 1e-6))
        in_sight = cv2.resize(in_view.astype(np.float32), (GRID,) * 2, interpolation=cv2.INTER_AREA)
        same = (in_sight > 0.5) & (ink > LEAST_INK) & (correlation > SAME_CORRELATION)
        other = (in_sight > 0.5) & (ink > CLEAR_INK) & (correlation < OTHER_CORRELATION)
        return cls(same, other, in_sight == 0)

    @property
    def shown(self) -> Pixels:
        """The cells that the image shows of the page: all in view, if it has too little ink."""
        block = np.ones((2, 2))  # with one anchor for both steps, the cells would move by one
        solid = cv2.dilate(cv2.erode(self.same.astype(np.uint8), block), block, anchor=(0, 0))
        return np.asarray(solid > 0 if solid.any() else ~self.out_of_view)

    @property
    def absent(self) -> Pixels:
        """The cells that the image surely does not show."""
        return np.asarray((self.other | self.out_of_view) & ~hull_of(centres(self.shown)))


def grown(cells: Pixels) -> Pixels:
    return np.asarray(cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0)


def centres(cells: Pixels) -> Floats:
    """Return (n, 2): x and y of each chosen cell, from 0 to 1."""
    return np.asarray((np.argwhere(cells)[:, ::-1] + 0.5) / GRID)


def hull_of(points: Floats) -> Pixels:
    """Return the cells that lie between some points of a page, and those next to them."""
    filled = np.zeros((GRID, GRID), np.uint8)
    if len(points):
        cv2.fillConvexPoly(filled, cv2.convexHull((points * GRID).astype(np.int32)), 1)
    return grown(filled)
