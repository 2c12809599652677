"""Reading only the tiles that a figure lies on. A small one lies on one or two of twelve."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.tiles import TILE
from screennet.imaging.warps import POWERS, Leak, Warp, cell_middles
from screennet.marks.canvas import Canvas
from screennet.marks.rectified import LEAST_IN_VIEW, Rectified
from screennet.marks.soft_bits import SoftBits
from screennet.tracing.read.readings import Reading
from screennet.tracing.read.rectify import laid_on


@dataclass(frozen=True)
class Window:
    """A block of a canvas's tiles, which is read as a canvas of its own."""

    whole: Canvas
    part: Canvas
    left: int = 0
    top: int = 0
    """In tiles."""

    @classmethod
    def around(cls, cells: Pixels | None, canvas: Canvas) -> "Window":
        """Return the tiles with enough of some cells to be read, or all if there are no such."""
        if cells is None:
            return cls(canvas, canvas)
        tiles = canvas.columns, canvas.rows
        shares = cv2.resize(cells.astype(np.float32), tiles, interpolation=cv2.INTER_AREA)
        left, top, columns, rows = cv2.boundingRect((shares >= LEAST_IN_VIEW).astype(np.uint8))
        return cls(canvas, Canvas(columns, rows), left, top) if columns else cls(canvas, canvas)

    def view_of(
        self,
        leak: Leak,
        warp: Warp,
        layer: int,
        reference: Callable[[], Pixels],
        within: Pixels | None,
    ) -> Rectified | None:
        """`warp`, `reference` and `within` are of the whole page."""
        if self.part == self.whole or within is None:
            return laid_on(self.whole, layer, reference, leak, warp, within)
        mask = cv2.resize(within.astype(np.uint8), self.whole.size, interpolation=cv2.INTER_NEAREST)
        return laid_on(
            self.part, layer, lambda: self.cut(reference()), leak, self._from(warp), self.cut(mask)
        )

    def on_whole(self, reading: Reading) -> Reading:
        """Give each tile's word its place among those of the whole canvas."""
        if self.part == self.whole:
            return reading
        bits = {mark: self._spread(own) for mark, own in reading.bits.items()}
        return Reading(replace(reading.place, canvas=self.whole), bits)

    def _spread(self, bits: SoftBits) -> SoftBits:
        if not len(bits.levels):
            return bits
        values = np.zeros((self.whole.rows, self.whole.columns, bits.levels.shape[1]))
        own = values[self._slices(1)]
        own[:] = bits.levels.reshape(own.shape) / max(np.abs(bits.levels).max(), 1)
        return SoftBits(values.reshape(self.whole.tiles, -1), self.whole.tile_centres)

    def cut(self, image: Pixels) -> Pixels:
        """Return this part of an image of the whole canvas."""
        return np.ascontiguousarray(image[self._slices(TILE)])

    def _slices(self, side: int) -> tuple[slice, slice]:
        bottom, right = self.top + self.part.rows, self.left + self.part.columns
        return slice(self.top * side, bottom * side), slice(self.left * side, right * side)

    def _from(self, warp: Warp) -> Warp:
        """Return the same warp, starting from this window's unit square."""
        tiles = np.array([self.whole.columns, self.whole.rows])
        size, corner = (self.part.columns, self.part.rows) / tiles, (self.left, self.top) / tiles
        onto_whole = np.vstack([np.column_stack([np.diag(size), corner]), [0, 0, 1]])
        points = cell_middles((4, 4)).reshape(-1, 2).astype(float)

        def powers_of(points: Floats) -> Floats:
            x, y = (2 * points - 1).T
            return np.stack([x**i * y**j for i, j in POWERS], axis=1)

        shifts = powers_of(points * size + corner) @ warp.bend / size
        bend = np.linalg.lstsq(powers_of(points), shifts)[0]  # exact, since a cubic stays a cubic
        return warp.after(Warp(onto_whole), Warp(warp.homography @ onto_whole, bend))
