"""Scoring copies against soft bits, with a bound on the chance of naming an innocent one.

With a copy's words `c` as +-1, its score is `z = sum(c * s) / norm(s)`. The words of a copy that
did not leak are independent of the soft bits `s`, so by Hoeffding's inequality its score reaches
`z` with probability at most `exp(-z^2 / 2)`, whatever the image. The error bound is that times the
number of scores computed.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from screennet.arrays import Floats
from screennet.key import Key
from screennet.ledger import Copy
from screennet.mark.words import words_for
from screennet.trace.read import Place, Reading

NAMING_BOUND = 1e-9


@dataclass(frozen=True)
class Score:
    copy: Copy
    z: float
    error_bound: float
    pages: tuple[int, ...]
    """The pages on which this copy's mark stands out; for a weak score, the best one."""


def error_bound(z: float, tests: int) -> float:
    """Bound the chance that any of `tests` innocent scores reaches `z`. It is never 0."""
    return min(1.0, max(math.exp(math.log(tests) - max(z, 0) ** 2 / 2), sys.float_info.min))


def score_copies(
    readings: Iterable[Reading], issued: Callable[[str], Sequence[Copy]], key: Key
) -> list[Score]:
    """Score every issued copy of the documents read, the highest first.

    A copy is scored on each page alone, which finds one page spliced among another copy's, and on
    all its pages together, which finds a mark too faint on any one.
    """
    # Two readings of one place have the same words, so they are added before anything is scored.
    summed: dict[tuple[str, str], dict[Place, Floats]] = defaultdict(dict)
    for reading in readings:
        places = summed[reading.place.document, reading.place.release]
        places[reading.place] = places.get(reading.place, 0) + reading.soft_bits

    found, tests = [], 0
    for (document, release), places in summed.items():
        for copy in issued(document):
            if copy.recipe.release == release:
                by_page, together = _scores(copy, places, key)
                found.append((copy, by_page, together))
                tests += len(by_page) + (len(by_page) > 1)

    scores = []
    for copy, by_page, together in found:
        best_page = max(by_page.values())
        z = max(best_page, together)
        # Only says where the mark is; whether the copy is named rests on the bound alone.
        pages = tuple(sorted(n for n, alone in by_page.items() if alone >= min(best_page, 4.5)))
        scores.append(Score(copy, z, error_bound(z, tests), pages))
    return sorted(scores, key=lambda score: -score.z)


def _scores(copy: Copy, places: dict[Place, Floats], key: Key) -> tuple[dict[int, float], float]:
    """Return a copy's score on each page, and on all of them."""
    sums: dict[int, Floats] = defaultdict(lambda: np.zeros(2))
    for place, soft_bits in places.items():
        words = words_for(key, copy.document, copy.recipient, place.page, place.layer, place.tiles)
        sums[place.page] += np.vdot(2.0 * words - 1, soft_bits), np.vdot(soft_bits, soft_bits)
    by_page = {page: _ratio(*pair) for page, pair in sums.items()}
    return by_page, _ratio(*np.sum(list(sums.values()), axis=0))


def _ratio(agreement: float, energy: float) -> float:
    return float(agreement / math.sqrt(energy)) if energy > 0 else 0.0
