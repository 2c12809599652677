"""A leak laid over one canvas of a page, which is all that a mark's reader sees."""

from dataclasses import dataclass

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import TILE
from screennet.marks.canvas import Canvas

# A sliver of a tile gives more noise than mark.
LEAST_IN_VIEW = 0.03


@dataclass(frozen=True)
class Rectified:
    canvas: Canvas
    layer: int
    straightened: Pixels
    seen: Pixels
    """Without its moire. What the leak does not show is filled in from `unmarked`."""
    unmarked: Pixels
    in_view: Pixels
    scale: float
    """Leak pixels for each canvas pixel."""
    own_pixels: Pixels | None = None
    """The leak itself, if it is a file with the page's own grid of pixels."""

    @property
    def tiles_in_view(self) -> Pixels:
        grid = self.in_view.reshape(self.canvas.rows, TILE, self.canvas.columns, TILE)
        return np.asarray(grid.mean(axis=(1, 3)).ravel() >= LEAST_IN_VIEW)
