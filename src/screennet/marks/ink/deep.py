"""The deep ink mark's change to each pixel. These depths are a stored format.

It has the cells, words and reader of the shallow one. It spends what a fainter paper mark and tint
leave over, and spends it on letters, since a rule shows a change sooner and adds little to a score.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey
from screennet.marks.compose import StyledPage
from screennet.marks.ink.edges import GRAIN_SLOPE, STEPS_A_LEVEL, rises_of, scale_of

# The mean squared change under a full bit, in levels. With the paper mark and the tint, a toned
# page stays above 42 dB and a white one above 39 dB. White gets more, as it is the paper that
# loses the whole paper mark in a printer.
TONED_BUDGET, WHITE_BUDGET = 3.0, 5.0
WHITE_MEDIAN = 250
# In canvas pixels. It is narrow, so that the change stays on the stroke and makes no halo.
EDGE_SIGMA = 0.4
# An edge that runs across or down for this many canvas pixels, over two letters, is a rule's.
RULE_LENGTH = 24
ROWS_COUNTED = 300
_GAINS = np.geomspace(0.02, 8, 256)


@dataclass(frozen=True)
class _Limits:
    shift: float
    """How far an edge may move, in canvas pixels."""
    levels: float
    """How much a pixel may change."""


# Beyond these, letters look unevenly inked at 100%, and rules look wavy.
LETTERS, RULES = _Limits(0.4, 28), _Limits(0.2, 7)


@dataclass(frozen=True)
class DeepEdges:
    steps: Pixels
    """How much each pixel changes under a full bit."""
    spent: float
    """The mean squared change, which is under the budget on a page with little ink."""

    @classmethod
    def of(cls, page: StyledPage) -> "DeepEdges":
        grey = as_grey(page.pixels)
        scale = scale_of(grey, page.layers[-1].canvas)
        rises = rises_of(grey, EDGE_SIGMA * scale)
        off_rules = cv2.subtract(rises, _along_rules(rises, scale))
        excess = np.maximum(np.arange(256) / 2 * scale - GRAIN_SLOPE, 0)
        counted = slice(None, None, max(1, len(grey) // ROWS_COUNTED))

        def steps_at(gain: float, rows: slice) -> Pixels:
            def within(limits: _Limits, rises: Pixels) -> Pixels:
                most = np.minimum(limits.shift * excess, limits.levels)
                levels = np.minimum(gain * np.sqrt(excess), most)
                return cv2.LUT(rises[rows], np.rint(levels * STEPS_A_LEVEL).astype(np.uint8))

            return cv2.max(within(LETTERS, off_rules), within(RULES, rises))

        # No pixel can pass white or black, which halves the cost of a black-and-white page's mark.
        tones = grey[counted]
        rooms = [cv2.convertScaleAbs(room, alpha=STEPS_A_LEVEL) for room in (tones, ~tones)]

        def spent_at(gain: float) -> float:
            steps = steps_at(gain, counted)
            total = sum(cv2.norm(cv2.min(steps, room), cv2.NORM_L2SQR) for room in rooms)
            return total / (2 * steps.size * STEPS_A_LEVEL**2)

        budget = WHITE_BUDGET if np.mean(tones >= WHITE_MEDIAN) > 0.5 else TONED_BUDGET
        gain = _GAINS[max(bisect.bisect(_GAINS, budget, key=spent_at) - 1, 0)]
        return cls(steps_at(gain, slice(None)), spent_at(gain))


def _along_rules(rises: Pixels, scale: float) -> Pixels:
    """Return the part of each rise that lasts for a rule's length, across or down."""
    reach = math.ceil(RULE_LENGTH * scale / 2)
    # A short line, swept along a comb, makes the whole line in a third of the steps.
    short = round(math.sqrt(reach / 2))
    comb = np.zeros((1, 2 * (reach - short) + 1), np.uint8)
    comb[0, :: 2 * short + 1] = comb[0, -1] = 1
    across = np.ones((1, 2 * short + 1), np.uint8), comb

    def opened(parts: Sequence[Pixels]) -> Pixels:
        result = rises
        for sweep, part in product((cv2.erode, cv2.dilate), parts):
            result = sweep(result, part, borderType=cv2.BORDER_REPLICATE)
        return result

    return cv2.max(opened(across), opened([part.T for part in across]))
