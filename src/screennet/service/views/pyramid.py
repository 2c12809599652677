"""A marked page, stored so that any part of it can be cut quickly at any size.

Its file holds the page's pixels, then those of the page at half the size, and so on. Each of those
is a level.
"""

import math
import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels

Size = tuple[int, int]
"""A width and a height."""
Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""

TILE_PX = 512
"""The side of the parts that viewers are told to ask for. The last level fits in one."""
# A box whose edges fall between a level's pixels is cut from one with this many pixels for each
# that is wanted, so that rounding moves it by an eighth of a pixel at most.
SPARE_DETAIL = 4


@dataclass(frozen=True)
class PyramidFile:
    path: Path
    shape: tuple[int, ...]
    """Of the first level's array."""

    @classmethod
    def write(cls, pixels: Pixels, path: Path) -> "PyramidFile":
        written = cls(path, pixels.shape)
        with path.open("wb") as file:
            for height, width, *_ in written.level_shapes():
                if pixels.shape[:2] != (height, width):
                    more = 2 * height - pixels.shape[0], 2 * width - pixels.shape[1]
                    even = cv2.copyMakeBorder(pixels, 0, more[0], 0, more[1], cv2.BORDER_REPLICATE)
                    pixels = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
                file.write(np.ascontiguousarray(pixels).data)
        return written

    def level_shapes(self) -> Iterator[tuple[int, ...]]:
        height, width, *channels = self.shape
        yield self.shape
        while max(height, width) > TILE_PX:
            height, width = math.ceil(height / 2), math.ceil(width / 2)
            yield height, width, *channels


class Pyramid:
    """It maps the file, which can then be deleted: the space is freed with this object."""

    def __init__(self, file: PyramidFile) -> None:
        with file.path.open("rb") as opened:
            content = np.frombuffer(
                mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ), np.uint8
            )
        self.bytes = content.size
        self._levels: list[Pixels] = []
        for shape in file.level_shapes():
            level, content = np.split(content, [math.prod(shape)])
            self._levels.append(level.reshape(shape))
        self.sizes: list[Size] = [(level.shape[1], level.shape[0]) for level in self._levels]
        """Of each level."""
        self.size = self.sizes[0]

    def part(self, box: Box, wanted: Size) -> Pixels:
        """Return a box of the page, from the smallest level that has the `wanted` size or more."""
        for number in reversed(range(len(self._levels))):
            step = 2**number
            left, top, right, bottom = (
                math.ceil(edge / step) if edge == end else round(edge / step)
                for edge, end in zip(box, (0, 0, *self.size), strict=True)
            )
            ends = zip(box, (0, 0, *self.size), strict=True)
            is_aligned = all(edge % step == 0 or edge == end for edge, end in ends)
            spare = 1 if is_aligned else SPARE_DETAIL
            if right - left >= spare * wanted[0] and bottom - top >= spare * wanted[1]:
                break
        return self._levels[number][top:bottom, left:right]
