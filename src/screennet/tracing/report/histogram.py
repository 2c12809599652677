"""The scores of the copies that were not named, without their recipients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screennet.tracing.score import Score, Scores

BINS = 80


@dataclass(frozen=True)
class Histogram:
    """Places and heights are in percent of the chart."""

    others: int
    highest_other: float
    bars: list[tuple[float, float, int]]
    """Each one's place, height and count."""
    bar_width: float
    ticks: list[tuple[float, int]]
    threshold: float
    named: list[tuple[float, Score]]

    @classmethod
    def of(cls, scores: Scores, named: Sequence[Score]) -> "Histogram | None":
        z = scores.z[np.isfinite(scores.z)]  # a copy that was passed on has no score
        if not len(z):
            return None
        others, top = z[z < scores.needed()], max(z.max(), scores.needed())
        step = 5 * math.ceil(top / 50)
        low, high = math.floor(min(z.min(), -1)), step * (math.floor(top / step) + 1)
        counts, edges = np.histogram(others, BINS, (low, high))

        def place(z: float) -> float:
            return 100 * (z - low) / (high - low)

        # Heights are logarithmic, or one copy could not be seen beside 100,000.
        heights = 100 * np.log1p(counts) / np.log1p(max(counts.max(), 1))
        bars = zip(map(place, edges), heights.tolist(), counts.tolist(), strict=False)
        return cls(
            len(others),
            float(others.max(initial=low)),
            [bar for bar in bars if bar[2]],
            100 / BINS,
            [(place(tick), tick) for tick in range(0, high, step)],
            place(scores.needed()),
            [(place(score.z), score) for score in named],
        )
