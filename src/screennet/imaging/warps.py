"""Drawing a leak as it lies on its page."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import LONGEST_SIDE, as_grey

POWERS = [(i, j) for i in range(4) for j in range(4 - i)]
"""The powers of x and y in a bend. A lens's barrel distortion is cubic."""

# In output pixels. It removes the panel's grid, which would alias into the mark's band.
ANTI_ALIAS_SIGMA = 0.55


@dataclass(frozen=True)
class Warp:
    """Where each point of a page lies in a leak. Both run from 0 to 1 on each axis."""

    homography: Floats
    bend: Floats = field(default_factory=lambda: np.zeros((len(POWERS), 2)))
    """A polynomial shift on the page, applied before the homography."""

    def grid(self, size: tuple[int, int]) -> tuple[Floats, Floats]:
        """Return the leak's x and y for each pixel of the page drawn at `size`."""
        x, y = (((np.arange(length) + 0.5) / length).astype(np.float32) for length in size)
        across = np.stack([(2 * x - 1) ** i for i, _ in POWERS])
        down = np.stack([(2 * y - 1) ** j for _, j in POWERS], axis=1)
        shift_x, shift_y = (down * terms @ across for terms in self.bend.T.astype(np.float32))
        x, y = x + shift_x, y[:, None] + shift_y
        u, v, w = (a * x + b * y + c for a, b, c in self.homography.astype(np.float32))
        # The determinant has the sign of w on the side of the horizon that is not mirrored.
        w[w * np.linalg.det(self.homography) <= 0] = np.nan
        return np.fmax(u / w, -1), np.fmax(v / w, -1)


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
        return drawn, ((u > 0) & (u < 1) & (v > 0) & (v < 1)).astype(np.uint8)
