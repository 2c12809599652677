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
from screennet.key import Key, Keyring
from screennet.ledger import Copy
from screennet.mark.words import words_for
from screennet.trace.read import Place, Reading

NAMING_BOUND = 1e-9
# This score only lists a page among a copy's. Whether the copy is named rests on the bound alone.
STANDS_OUT = 5.0
_TINY = 1e-12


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
    readings: Iterable[Reading], issued: Callable[[str], Sequence[Copy]], keys: Keyring
) -> list[Score]:
    """Score every issued copy of the documents read, the highest first.

    A copy is scored on each reading alone, which finds one page spliced among another copy's, and
    on all readings together, which finds a mark too faint in any one.
    """
    grouped: dict[tuple[str, str], dict[Place, list[Floats]]] = defaultdict(dict)
    for reading in readings:
        place = reading.place
        grouped[place.document, place.release].setdefault(place, []).append(reading.soft_bits)

    found, tests = [], 0
    for (document, release), places in grouped.items():
        evidence = _Evidence(places)
        copies = [copy for copy in issued(document) if copy.recipe.release == release]
        found += [(copy, *evidence.scores(copy, keys[copy.recipe.key_id])) for copy in copies]
        tests += len(copies) * evidence.tests

    scores = []
    for copy, by_page, together in found:
        best = max(by_page.values())
        pages = tuple(sorted(n for n, z in by_page.items() if z >= min(best, STANDS_OUT)))
        z = max(best, together)
        scores.append(Score(copy, z, error_bound(z, tests), pages))
    return sorted(scores, key=lambda score: -score.z)


class _Evidence:
    """All that was read of one document."""

    def __init__(self, places: dict[Place, list[Floats]]) -> None:
        self._bits = {place: np.reshape(bits, (len(bits), -1)) for place, bits in places.items()}
        self._norms = {p: np.linalg.norm(bits, axis=1) + _TINY for p, bits in self._bits.items()}
        # Readings of one place have the same words, so they add bit by bit, under a single norm.
        energy = sum(np.sum(bits.sum(axis=0) ** 2) for bits in self._bits.values())
        self._norm = math.sqrt(energy) + _TINY
        count = sum(map(len, places.values()))
        self.tests = count + (count > 1)

    def scores(self, copy: Copy, key: Key) -> tuple[dict[int, float], float]:
        """Return a copy's best score on each page, and its score on everything."""
        by_page: dict[int, float] = {}
        total = 0.0
        for place, bits in self._bits.items():
            page = place.page
            words = words_for(key, copy.document, copy.recipient, page, place.layer, place.tiles)
            agreement = bits @ (2.0 * words.ravel() - 1)
            best = float(np.max(agreement / self._norms[place]))
            by_page[page] = max(best, by_page.get(page, best))
            total += float(agreement.sum())
        return by_page, total / self._norm
