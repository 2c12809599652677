"""Scoring copies against soft bits, with a bound on the chance of naming an innocent one.

With a copy's words `c` as +-1, its score is `z = sum(c * s) / norm(s)`. The words of a copy that
did not leak are independent of the soft bits `s`, so by Hoeffding's inequality its score reaches
`z` with probability at most `exp(-z^2 / 2)`, whatever the image. The error bound is that times the
number of scores computed.

Different marks have independent words. The sum of `n` marks' scores, divided by the root of `n`, is
therefore the score of all their soft bits end to end, each mark's scaled to length 1. So it has the
same bound.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from screennet.imaging.arrays import Floats
from screennet.installation.key import Key, Keyring
from screennet.installation.ledger import Copy, Recipe
from screennet.marks.mark import Mark
from screennet.marks.schemes import marks_of
from screennet.marks.soft_bits import SoftBits
from screennet.marks.words import streams_for
from screennet.tracing.read.readings import Place, Reading

NAMING_BOUND = 1e-9
# This score only lists a page among a copy's. Whether the copy is named rests on the bound alone.
STANDS_OUT = 5.0
# The words of this many copies fit in the processor's cache.
COPIES_AT_ONCE = 200
_TINY = 1e-12


@dataclass(frozen=True)
class Score:
    copy: Copy
    z: float
    error_bound: float
    pages: tuple[int, ...]
    """The pages on which this copy's mark stands out; for a weak score, the best one."""


@dataclass(frozen=True)
class Scores:
    copies: Sequence[Copy]
    z: Floats
    """Each copy's best score."""
    tests: int
    by_mark: Mapping[Mark, float]
    """The best score of any copy by each mark alone."""
    _by_page: Mapping[int, tuple[Sequence[int], Floats]]
    """Page numbers, and scores on them, for each run of copies by the index of its first."""
    earlier_tests: int = 0
    """The scores that other traces of the same leak computed. They count in the bound too."""

    @property
    def best(self) -> float:
        return float(self.z.max(initial=0))

    def needed(self, bound: float = NAMING_BOUND) -> float:
        """Return the score at which the error bound is `bound`."""
        return math.sqrt(2 * math.log(max(self.tests + self.earlier_tests, 1) / bound))

    def reaching(self, z: float) -> list[Copy]:
        return [self.copies[index] for index in np.flatnonzero(self.z >= z).tolist()]

    def without(self, copies: Collection[Copy]) -> "Scores":
        """Return the scores with these copies' put below every other."""
        if not copies:
            return self
        return replace(self, z=np.where([copy in copies for copy in self.copies], -np.inf, self.z))

    def within(self, bound: float) -> list[Score]:
        """Return the copies whose error bound is at most `bound`, the highest score first."""
        scores = []
        for index in np.flatnonzero(self.z >= self.needed(bound)).tolist():
            first = max(start for start in self._by_page if start <= index)
            numbers, run = self._by_page[first]
            z, by_page = float(self.z[index]), run[index - first]
            pages = np.array(numbers)[by_page >= min(by_page.max(), STANDS_OUT)].tolist()
            chance = error_bound(z, self.tests + self.earlier_tests)
            scores.append(Score(self.copies[index], z, chance, tuple(sorted(set(pages)))))
        return sorted(scores, key=lambda score: -score.z)


def error_bound(z: float, tests: int) -> float:
    """Bound the chance that any of `tests` innocent scores reaches `z`. It is never 0."""
    return min(1.0, max(math.exp(math.log(tests) - max(z, 0) ** 2 / 2), sys.float_info.min))


def score_copies(
    readings: Iterable[Reading], issued: Mapping[str, Sequence[Copy]], keys: Keyring
) -> Scores:
    """Score every issued copy of the documents read.

    A copy is scored on each reading alone, which finds one page spliced among another copy's. It is
    scored on each page's readings together, and on all, which finds a mark too faint in any one.
    Each of those is done for each mark alone, since a leak may keep just one, and for all together.
    A later decoder's readings are scored in all those ways again, and count in the bound.
    """
    grouped: dict[tuple[str, str], list[Reading]] = defaultdict(list)
    for reading in readings:
        grouped[reading.place.document, reading.place.release].append(reading)

    copies: list[Copy] = []
    best, tests = [np.empty(0)], 0
    by_mark: dict[Mark, float] = {}
    by_page: dict[int, tuple[Sequence[int], Floats]] = {}
    for (document, release), own in grouped.items():
        evidences = _evidence_by_decoder(own)
        pages = [page for evidence in evidences for page in evidence.pages]
        for recipe, alike in _by_recipe(issued[document], release).items():
            key, marks = keys[recipe.key_id], marks_of(recipe.scheme)
            for start in range(0, len(alike), COPIES_AT_ONCE):
                some = alike[start : start + COPIES_AT_ONCE]
                each = [(evidence, evidence.scores(some, key, marks)) for evidence in evidences]
                tests += len(some) * sum(evidence.chances(marks) for evidence in evidences)
                z = np.hstack([scores for _, scores in each])
                for mark, top in zip(marks, z.max(axis=(0, 1)), strict=False):
                    by_mark[mark] = max(by_mark.get(mark, -math.inf), float(top))
                on_pages = np.hstack([scores[:, : len(one.pages)] for one, scores in each])
                by_page[len(copies)] = pages, on_pages.max(axis=2)
                copies += some
                best.append(z.max(axis=(1, 2)))
    return Scores(copies, np.concatenate(best), tests, by_mark, by_page)


def _evidence_by_decoder(readings: Iterable[Reading]) -> list["_Evidence"]:
    places: dict[str | None, dict[Place, list[Reading]]] = defaultdict(dict)
    for reading in readings:
        places[reading.place.later_decoder].setdefault(reading.place, []).append(reading)
    return [_Evidence(own) for own in places.values()]


def _by_recipe(copies: Sequence[Copy], release: str) -> dict[Recipe, list[Copy]]:
    groups = defaultdict(list)
    for copy in copies:
        if copy.recipe.release == release:
            groups[copy.recipe].append(copy)
    return groups


class _Evidence:
    """All that one decoder read of the copies that one release made of one document."""

    def __init__(self, places: Mapping[Place, Sequence[Reading]]) -> None:
        self._places = places
        # If there is only one place, the sum of its readings is the total, and is not scored twice.
        self._read_twice = [p for p in places if len(places) > 1 and len(places[p]) > 1]
        alone = [place.page for place, readings in places.items() for _ in readings]
        self._has_total = len(alone) > 1
        self.pages = alone + [place.page for place in self._read_twice]
        """The page of each score: first each reading's, then each place's sum of its readings.

        The total, if there is one, comes last and has no page.
        """
        self._norms: dict[Mark, Floats] = {}

    def scores(self, copies: Sequence[Copy], key: Key, marks: Sequence[Mark]) -> Floats:
        """Return (copies, each reading and then their sums, each mark and then all together)."""
        self._norms |= {mark: self._norms_of(mark) for mark in marks if mark not in self._norms}
        z = [self._agreements(copies, key, mark) / self._norms[mark] for mark in marks]
        # A mark of which nothing was read, such as the letter mark on a scan, is left out.
        together = np.sum(z, axis=0) / np.sqrt(np.maximum(self._count_read(marks), 1))
        return np.dstack([*z, together] if len(z) > 1 else z)

    def chances(self, marks: Sequence[Mark]) -> int:
        """Count the scores by which one copy could pass, once `scores` has been called.

        A mark that was not read scores 0. If just one was read, its score is also that of all.
        """
        read = self._count_read(marks)
        return int(read.sum() + np.count_nonzero(read > 1))

    def _count_read(self, marks: Sequence[Mark]) -> Floats:
        """Count the marks of which anything was read, in each reading and in each sum."""
        return np.asarray(np.sum([self._norms[mark] > 2 * _TINY for mark in marks], axis=0), float)

    def _soft_bits(self, mark: Mark) -> dict[Place, list[SoftBits]]:
        return {place: [one.bits_of(mark) for one in own] for place, own in self._places.items()}

    def _agreements(self, copies: Sequence[Copy], key: Key, mark: Mark) -> Floats:
        recipients, found = [copy.recipient for copy in copies], {}
        for place, readings in self._soft_bits(mark).items():
            size, where = max(bits.stream_bytes for bits in readings), (place.page, place.layer)
            streams = streams_for(key, mark, place.document, recipients, *where, size)
            found[place] = [bits.agreement(streams) for bits in readings]
        alone = [column for columns in found.values() for column in columns]
        sums = [found[place] for place in self._read_twice]
        if self._has_total:
            sums.append(alone)
        return np.column_stack(alone + [np.sum(columns, axis=0) for columns in sums])

    def _norms_of(self, mark: Mark) -> Floats:
        bits = self._soft_bits(mark)
        norms = [one.norm for readings in bits.values() for one in readings]
        norms += [math.sqrt(_energy_of_sum(bits[place])) for place in self._read_twice]
        if self._has_total:
            # Two renditions of a page share their words, even on different canvases.
            sharing_words: dict[tuple[int, int], list[SoftBits]] = defaultdict(list)
            for place, readings in bits.items():
                sharing_words[place.page, place.layer] += readings
            norms.append(math.sqrt(sum(map(_energy_of_sum, sharing_words.values()))))
        return np.add(norms, _TINY, dtype=float)


def _energy_of_sum(readings: Sequence[SoftBits]) -> float:
    """Readings that have the same words add bit by bit, under a single norm."""
    total = np.zeros(max(bits.levels.size for bits in readings))
    for bits in readings:
        total[: bits.levels.size] += bits.levels.ravel()
    return float(total @ total)
