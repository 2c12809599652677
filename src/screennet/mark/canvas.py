"""The grids of tiles that carry a page's mark.

This geometry is a stored format. Issued copies depend on it, so any change needs a new scheme
version beside this one.
"""

import math
from dataclasses import dataclass

import cv2

from screennet.arrays import Floats, Pixels

TILE = 400
"""Side of a tile, in canvas pixels."""

CELLS = 100
"""Side of a tile's change. The mark has no detail finer than one cell, 4 canvas pixels."""

# 12 tiles are 1200x1600: fitted to a 1080p screen, a cell still covers 2.5 screen pixels.
TILES_PER_PAGE = 12
# A receipt is read zoomed to its width, so the width alone must span more than one tile.
LEAST_TILES_ACROSS = 1.5
# A stamp gets fewer tiles, because the page needs more than one pixel for each cell.
LEAST_TILE_PX = 120
# Past this size, a screenful at 100% zoom shows less than one tile of the first canvas.
DETAIL_FROM_PIXELS = 24_000_000
DETAIL_FACTOR = 3

LONGEST_SIDE = 32_000
"""OpenCV warps no image that is longer."""
MOST_ELONGATION = 40
"""A page that is longer for its width would need a canvas past that."""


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


def resize(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Scale to (width, height), without aliasing on either axis."""
    height, width = image.shape[:2]
    smaller = min(width, size[0]), min(height, size[1])
    if smaller != (width, height):
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return image if smaller == size else cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)


def halved(image: Pixels, least: tuple[int, int]) -> Pixels:
    """Halve while it stays at least this wide and high, at a tenth of the cost of `resize`.

    An odd last row or column is lost.
    """
    while image.shape[1] >= 2 * least[0] and image.shape[0] >= 2 * least[1]:
        width, height = image.shape[1] // 2, image.shape[0] // 2
        even = image[: 2 * height, : 2 * width]
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return image


def as_rgb(image: Pixels) -> Pixels:
    return image if image.ndim == 3 else cv2.merge([image] * 3)


def as_grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def is_neutral(rgb: Pixels) -> bool:
    """Say whether the three channels are equal. A few rows settle it for most pages."""
    for step in (16, 1):
        red, green, blue = cv2.split(rgb[::step])
        if cv2.norm(red, green, cv2.NORM_INF) or cv2.norm(blue, green, cv2.NORM_INF):
            return False
    return True
