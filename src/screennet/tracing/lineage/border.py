"""What an image has just outside a page that lies in it: more paper, or a viewer or a desk."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger.lineage import GRID
from screennet.tracing.lineage.placing import scale_on

SAMPLES_A_CELL = 4
# The strips on each side of the edge, in samples. The edge itself is known to about half a cell.
GAP, DEPTH = 2, 3
# The share of the page's outline that must be in view, and of that, the share that must agree.
LEAST_IN_VIEW, MOST = 0.4, 0.75
# A viewer is dark along this share of it. Its toolbar may be light.
LEAST_SHARE_DARK = 0.6
# Just inside the edge, an image of the page is within this share of the page's own brightness.
TONE_SLACK = 0.3
# Lighting and tone curves leave paper over this share of its brightness. Viewers are under 0.6.
DARK = 0.65
# A border that is darker than this on the later page could pass for a viewer in a photo.
LEAST_LIGHT = 0.8


@dataclass(frozen=True)
class Border:
    """The arrays have a value for each stretch of the page's outline that is in view."""

    paper: float
    """The brightness of the page's paper in the image."""
    outside: Floats
    """As a share of `paper`."""
    is_edge: Pixels
    """Whether the image has the page right up to there. A part that was cut out has not."""

    @classmethod
    def of(cls, image: Leak, warp: Warp, page: Pixels) -> "Border":
        side, margin = GRID * SAMPLES_A_CELL, GAP + DEPTH
        own = resize(page, (side, side)).astype(np.float32)
        shrink = min(1, math.sqrt(own.size / page.size) / max(scale_on(image, warp, page), 1e-6))
        width, height = (math.ceil(length * shrink) for length in (image.width, image.height))
        u, v = (np.pad(x, margin, "reflect", reflect_type="odd") for x in warp.grid((side, side)))
        small = resize(image.grey, (width, height)).astype(np.float32)
        drawn = cv2.remap(
            small, u * width - 0.5, v * height - 0.5, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        drawn[(np.minimum(u, v) < 0) | (np.maximum(u, v) > 1)] = np.nan
        inside = drawn[margin:-margin, margin:-margin]
        in_view = ~np.isnan(inside)
        if not in_view.any() or warp.inverted is not None:  # dark mode darkens paper too
            return cls(1, np.empty(0), np.empty(0, bool))
        paper, own_paper = (max(float(np.percentile(x[in_view], 90)), 1) for x in (inside, own))
        outside = _strips(drawn, 0, margin) / paper
        misses = _strips(inside, GAP, 0) / paper - _strips(own, GAP, 0) / own_paper
        is_known = ~np.isnan(outside)
        return cls(paper, outside[is_known], np.abs(misses[is_known]) < TONE_SLACK)

    @property
    def tone(self) -> float | None:
        """The brightness that most of the border reaches, or None if the image ends there."""
        return float(np.quantile(self.outside, 1 - MOST)) if self._is_in_view else None

    @property
    def is_seen(self) -> bool:
        """Whether the image shows the whole page with something around it."""
        return self._is_in_view and bool(self.is_edge.mean() >= MOST)

    def is_darker_than(self, tone: float) -> bool:
        """Say whether the page's edge is seen against something that cannot have that tone."""
        is_dark = self.is_edge & (self.outside < min(DARK * math.sqrt(tone), LEAST_LIGHT))
        return tone >= LEAST_LIGHT and self.is_seen and bool(is_dark.mean() >= LEAST_SHARE_DARK)

    @property
    def _is_in_view(self) -> bool:
        return len(self.outside) >= LEAST_IN_VIEW * 4 * GRID


def _strips(image: Floats, start: int, margin: int) -> Floats:
    """Return the mean of a strip along each side, cell by cell, less `margin` at both its ends."""
    sides = [np.rot90(image, turn)[start : start + DEPTH] for turn in range(4)]
    strips = np.stack(sides)[..., margin : len(image) - margin]
    return np.asarray(strips.reshape(4, DEPTH, GRID, SAMPLES_A_CELL).mean(axis=(1, 3)).ravel())
