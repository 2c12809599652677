"""Embedding the ink mark. Its cells and depths are a stored format.

The depths here are the shallow ones, of scheme 2 and of a typeset page's pictures. A scan that
favours ink takes those of `deep.py`.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.enlarge import Enlarged
from screennet.imaging.pixels import as_grey
from screennet.marks.canvas import Canvas
from screennet.marks.compose import Change, Draft, StyledPage
from screennet.marks.ink.deep import DeepEdges
from screennet.marks.ink.edges import GRAIN_SLOPE, STEPS_A_LEVEL, rises_of, scale_of
from screennet.marks.mark import Words

INK_CELLS = 40
"""Cells along a tile's side. Each is 10 canvas pixels, about one letter."""
INK_BITS = INK_CELLS**2

# The mean squared change over the page, in levels. With the paper mark, that is over 42 dB.
BUDGET = 1.7
# No edge moves further than this many canvas pixels, so a page with little ink spends less.
MOST_SHIFT = 0.2
# No pixel changes by more than this many levels.
MOST_LEVELS = 16
# In canvas pixels. A sharper edge would take more change for the same shift.
EDGE_SIGMA = 0.6
LEAST_ROWS_COUNTED = 700


@dataclass(frozen=True)
class Edges:
    """How much each pixel of a page changes under a full bit."""

    steps: Pixels

    @classmethod
    def of(cls, page: Pixels, finest: Canvas) -> "Edges":
        grey = as_grey(page)
        scale = scale_of(grey, finest)
        rises = rises_of(grey, EDGE_SIGMA * scale)
        some = np.ascontiguousarray(rises[:: max(1, len(rises) // LEAST_ROWS_COUNTED)])
        shares = cv2.calcHist([some], [0], None, [256], [0, 256]).ravel() / some.size
        levels = _depths(np.arange(256) / 2 * scale, shares)
        return cls(cv2.LUT(rises, np.rint(levels * STEPS_A_LEVEL).astype(np.uint8)))

    @property
    def levels(self) -> Floats:
        return self.steps * np.float32(1 / STEPS_A_LEVEL)


def reweight_strokes(draft: Draft, words: Words) -> None:
    """Make the strokes lighter in each cell whose bit is 1, and bolder in the others."""
    page, grids = draft.page, []
    for index, layer in enumerate(page.layers):
        bits = words(index, layer.canvas.tiles).reshape(-1, INK_CELLS, INK_CELLS)
        grids.append(layer.canvas.join(bits * np.float32(2) - 1))
    # A cell is flat in its middle, and blends into the next over a quarter of its side.
    quarters = 4 * grids[-1].shape[1], 4 * grids[-1].shape[0]
    signs = sum(cv2.resize(grid, quarters, interpolation=cv2.INTER_NEAREST_EXACT) for grid in grids)
    gain = np.float32(draft.strength / math.sqrt(len(grids)) / STEPS_A_LEVEL)
    pattern = Enlarged(np.asarray(signs * gain), page.size, is_cubic=False)
    edges = page.computed_once(DeepEdges.of) if draft.is_ink_deep else page.computed_once(_edges_of)
    draft.changes.append(Change(pattern, edges.steps))


def _edges_of(page: StyledPage) -> Edges:
    return Edges.of(page.pixels, page.layers[-1].canvas)


def _depths(slopes: Floats, shares: Floats) -> Floats:
    """Share the budget among slopes. A faint stroke gets more for its slope than a black one."""
    excess = np.maximum(slopes - GRAIN_SLOPE, 0)
    most = np.minimum(MOST_SHIFT * excess, MOST_LEVELS)
    tried = np.minimum(np.geomspace(0.02, 5, 200)[:, None] * np.sqrt(excess), most)
    depths: Floats = tried[max(int(np.searchsorted(tried**2 @ shares, BUDGET)) - 1, 0)]
    return depths
