"""Drawing a leak as it lies on its page."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import LONGEST_SIDE, as_grey

POWERS = [(i, j) for i in range(4) for j in range(4 - i)]
"""The powers of x and y in a bend. A lens's barrel distortion is cubic."""

# In output pixels. It removes the panel's grid, which would alias into the mark's band.
ANTI_ALIAS_SIGMA = 0.55
# The grid of shifts of two warps in one has this many cells a side, each about a letter wide.
JOINED_CELLS = 128


@dataclass(frozen=True)
class Warp:
    """Where each point of a page lies in a leak. Both run from 0 to 1 on each axis."""

    homography: Floats
    bend: Floats = field(default_factory=lambda: np.zeros((len(POWERS), 2)))
    """A polynomial shift on the page, applied before the homography."""
    shifts: Floats | None = None
    """(rows, columns, 2): a further shift at the middle of each cell of a grid over the page.

    It follows folds and creases, which no polynomial can. A flat page has none.
    """
    inverted: Pixels | None = None
    """A mask of the page, at any size: where the leak has it in negative, as dark mode does."""

    @property
    def is_bent(self) -> bool:
        return self.shifts is not None

    def grid(self, size: tuple[int, int]) -> tuple[Floats, Floats]:
        """Return the leak's x and y for each pixel of the page drawn at `size`."""
        x, y = (_middles(length) for length in size)
        across = np.stack([(2 * x - 1) ** i for i, _ in POWERS])
        down = np.stack([(2 * y - 1) ** j for _, j in POWERS], axis=1)
        shift_x, shift_y = (down * terms @ across for terms in self.bend.T.astype(np.float32))
        x, y = x + shift_x, y[:, None] + shift_y
        if self.shifts is not None:
            more_x, more_y = (cv2.resize(one, size) for one in cv2.split(self.shifts))
            x, y = x + more_x, y + more_y
        return self._projected(x, y)

    def at(self, points: Floats) -> Floats:
        """Return where points of the page lie in the leak. The last axis is x and y."""
        x, y = np.moveaxis(points + self._bend_at(points) + self._shifts_at(points), -1, 0)
        return np.stack(self._projected(x, y), axis=-1)

    def on_page(self, points: Floats) -> Floats:
        """Return about where (n, 2) points of the leak lie on the page. It leaves out `bend`."""
        scaled = np.column_stack([points, np.ones(len(points))]) @ np.linalg.pinv(self.homography).T
        flat = found = scaled[:, :2] / np.where(scaled[:, 2:], scaled[:, 2:], 1e-12)
        for _ in range(3 if self.is_bent else 0):
            found = flat - self._shifts_at(found)
        return np.asarray(found)

    def through(self, places: Floats) -> "Warp":
        """Return this warp, shifted to put each cell of a grid at (rows, columns, 2) `places`."""
        points = cell_middles(places.shape[1::-1])
        wanted = cv2.perspectiveTransform(places.astype(float), np.linalg.pinv(self.homography))
        return replace(self, shifts=(wanted - points - self._bend_at(points)).astype(np.float32))

    def after(self, first: "Warp", guess: "Warp") -> "Warp":
        """Return `first` followed by this warp, given a `guess` at that which has no shifts."""
        if not self.is_bent and self.inverted is None:
            return guess
        points = np.dstack(first.grid((JOINED_CELLS, JOINED_CELLS)))
        joined = guess.through(self.at(points)) if self.is_bent else guess
        if self.inverted is None:
            return joined
        places = (points * self.inverted.shape[::-1] - 0.5).astype(np.float32)
        inverted = cv2.remap(self.inverted, places, None, cv2.INTER_NEAREST, borderValue=1)
        return replace(joined, inverted=inverted)

    def _bend_at(self, points: Floats) -> Floats:
        x, y = np.moveaxis(2 * points - 1, -1, 0)
        return np.asarray(np.stack([x**i * y**j for i, j in POWERS], axis=-1) @ self.bend)

    def _shifts_at(self, points: Floats) -> Floats:
        if self.shifts is None:
            return np.zeros_like(points)
        counts = np.array(self.shifts.shape[1::-1])
        cells = np.clip(points * counts - 0.5, 0, counts - 1)
        first = np.minimum(cells.astype(int), counts - 2)
        (x, y), (right, down) = np.moveaxis(first, -1, 0), np.split(cells - first, 2, axis=-1)
        upper, lower = (
            self.shifts[row, x] * (1 - right) + self.shifts[row, x + 1] * right
            for row in (y, y + 1)
        )
        return np.asarray(upper * (1 - down) + lower * down)

    def _projected(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        u, v, w = (a * x + b * y + c for a, b, c in self.homography.astype(np.float32))
        # The determinant has the sign of w on the side of the horizon that is not mirrored.
        w[w * np.linalg.det(self.homography) <= 0] = np.nan
        return np.fmax(u / w, -1), np.fmax(v / w, -1)


def cell_middles(size: tuple[int, ...]) -> Floats:
    """Return (rows, columns, 2): x and y, from 0 to 1, in a grid of (columns, rows) cells."""
    return np.dstack(np.meshgrid(*map(_middles, size)))


def _middles(count: int) -> Floats:
    return ((np.arange(count) + 0.5) / count).astype(np.float32)


class Leak:
    """One image of a leak, with halved versions made as they are needed."""

    def __init__(self, pixels: Pixels, *, is_mirrored: bool = False) -> None:
        self.height, self.width = pixels.shape[:2]
        self.pixels, self.grey = pixels, as_grey(pixels)
        self.is_mirrored = is_mirrored
        self._pyramids = {False: [self.grey], True: [pixels]}

    @cached_property
    def mirrored(self) -> "Leak":
        return Leak(cv2.flip(self.pixels, 1), is_mirrored=not self.is_mirrored)

    def scales(self, warp: Warp, size: tuple[int, int]) -> tuple[float, float] | None:
        """Return the least and the most leak pixels that a pixel of the page at `size` spans.

        These are medians over the part in view. With none in view, return None.
        """
        steps = 48
        u, v = warp.grid((steps, steps))
        inside = (u > 0) & (u < 1) & (v > 0) & (v < 1)
        if not inside.any():
            return None
        slopes = np.array([np.gradient(u * self.width), np.gradient(v * self.height)])[..., inside]
        jacobians = slopes.transpose(2, 0, 1) * steps / np.array(size[::-1])
        most, least = np.median(np.linalg.svd(jacobians, compute_uv=False), axis=0)
        return float(least), float(most)

    def rectify(self, warp: Warp, size: tuple[int, int], *, colour: bool) -> tuple[Pixels, Pixels]:
        """Return the page at `size` as the leak shows it, and a mask of the part in view."""
        scale = math.prod(self.scales(warp, size) or (1, 1)) ** 0.5
        level = int(math.log2(max(scale, 1)))
        level = max(level, math.ceil(math.log2(max(self.grey.shape) / LONGEST_SIDE)))
        pyramid = self._pyramids[colour]
        while len(pyramid) <= level:
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        image = pyramid[level]
        if scale > 1.05:
            image = cv2.GaussianBlur(image, (0, 0), ANTI_ALIAS_SIGMA * scale / 2**level)
        u, v = warp.grid(size)
        x, y = (u * self.width - 0.5) / 2**level, (v * self.height - 0.5) / 2**level
        drawn = cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        if warp.inverted is not None:
            inverted = cv2.resize(warp.inverted, size, interpolation=cv2.INTER_NEAREST_EXACT)
            cv2.bitwise_not(drawn, drawn, inverted)
        return drawn, ((u > 0) & (u < 1) & (v > 0) & (v < 1)).astype(np.uint8)
