"""The grids of tiles that carry a page's mark.

This geometry is a stored format. Issued copies depend on it, so any change needs a new scheme
version beside this one.
"""

import math
from dataclasses import dataclass

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import LONGEST_SIDE, as_rgb, resize
from screennet.imaging.tiles import LEAST_TILE_PX, TILE

# 12 tiles are 1200x1600: fitted to a 1080p screen, a cell still covers 2.5 screen pixels.
TILES_PER_PAGE = 12
# A receipt is read zoomed to its width, so the width alone must span more than one tile.
LEAST_TILES_ACROSS = 1.5
# Past this size, a screenful at 100% zoom shows less than one tile of the first canvas.
DETAIL_FROM_PIXELS = 24_000_000
DETAIL_FACTOR = 3

MOST_ELONGATION = 40
"""A page that is longer for its width would need a canvas past `LONGEST_SIDE`."""


@dataclass(frozen=True)
class Canvas:
    """A page stretched to a whole number of tiles."""

    columns: int
    rows: int

    @property
    def tiles(self) -> int:
        return self.columns * self.rows

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in canvas pixels."""
        return self.columns * TILE, self.rows * TILE

    @property
    def tile_centres(self) -> Floats:
        """(tiles, 2): x and y from 0 to 1, in the order of `cut`."""
        rows, columns = np.divmod(np.arange(self.tiles), self.columns)
        return np.column_stack([(columns + 0.5) / self.columns, (rows + 0.5) / self.rows])

    def tiles_at(self, points: Floats) -> Pixels:
        """Return the index of the tile at each of (n, 2) points, whose x and y are from 0 to 1."""
        grid = np.array([self.columns, self.rows])
        columns, rows = np.clip((points * grid).astype(int), 0, grid - 1).T
        return np.asarray(rows * self.columns + columns)

    def draw(self, page: Pixels) -> Pixels:
        """Return the page scaled to this canvas, as RGB."""
        return as_rgb(resize(page, self.size))

    def cut(self, image: Pixels) -> Pixels:
        """Split an RGB canvas image into (tiles, 400, 400, 3), row by row."""
        grid = image.reshape(self.rows, TILE, self.columns, TILE, 3)
        return grid.swapaxes(1, 2).reshape(self.tiles, TILE, TILE, 3)

    def join(self, changes: Floats) -> Floats:
        """Lay (tiles, side, side) out as one image, in the order of `cut`."""
        side = changes.shape[1]
        grid = changes.reshape(self.rows, self.columns, side, side)
        return grid.swapaxes(1, 2).reshape(self.rows * side, self.columns * side)


def canvases_for(width: int, height: int) -> tuple[Canvas, ...]:
    """Return a page's canvas and, for a very large page, a finer second one."""
    side = min(math.sqrt(width * height / TILES_PER_PAGE), min(width, height) / LEAST_TILES_ACROSS)
    side = max(side, LEAST_TILE_PX)
    # The 0.501 rounds exact halves up whatever the last bit of the division.
    columns, rows = (max(1, int(length / side + 0.501)) for length in (width, height))
    whole, detail = Canvas(columns, rows), Canvas(columns * DETAIL_FACTOR, rows * DETAIL_FACTOR)
    is_large = width * height >= DETAIL_FROM_PIXELS and side >= DETAIL_FACTOR * TILE
    return (whole, detail) if is_large and max(detail.size) <= LONGEST_SIDE else (whole,)
