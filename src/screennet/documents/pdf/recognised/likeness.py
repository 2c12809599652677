"""How far the ink looks like each recognised letter. This tells a label from what it replaced.

A letter's likeness is its correlation with the ink, less half of what other letters reach there.
It is about 0.5 for clear print, 0.4 for poor print, and 0.1 for ink that says something else.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from screennet.documents.pdf.recognised.alphabet import Alphabet
from screennet.documents.pdf.recognised.clarity import Placed, clarities
from screennet.documents.pdf.recognised.features import best_correlations, features_of
from screennet.documents.pdf.recognised.fitting import HEIGHT, WINDOW, fit
from screennet.documents.pdf.recognised.strip import EM, Places, firsts_of
from screennet.documents.pdf.recognised.typefaces import TYPEFACES, are_unspaced, as_written
from screennet.imaging.arrays import Floats, Pixels

# In fitted columns, how far a letter is sought from where its word, or its line, would put it.
REACH_IN_WORD, REACH_IN_LINE = 4, 14
# What a letter's correlation pays for the square of its shift against the letter before it.
SHIFT_COST = 0.015
# A letter's rival is the mean of so many other letters that fit best, and counts this much.
BEST_RIVALS, RIVAL_WEIGHT = 6, 0.5
# Words of so many letters that reach this likeness show what the page's own letters look like.
EXAMPLE_LENGTH, EXAMPLE_LIKENESS = 2, 0.15
# Each round of learning finds more examples. A page this clear has enough after one.
ROUNDS, CLEAR_PAGE = 2, 0.45
# What a correlation with a plain typeface counts less than one with the page's own letter.
OTHER_TYPE = 0.2
# The likeness that ink has to a word which it does not spell. Where wrong letters, of which so many
# are tried, reach more than this, the excess is taken off every likeness.
CHANCE, LEAST_DECOYS, MOST_DECOYS = 0.11, 60, 600
# About so many letters are compared at once, which bounds the memory.
BATCH = 6000


def plain_likeness(strokes: Pixels, places: Places, *, is_typewritten: bool) -> float:
    """Return the letters' mean likeness to a strip's strokes, by plain typefaces alone."""
    total = sum(
        _Comparison(strokes, places, some, runs, is_typewritten, REACH_IN_WORD).to_plain().sum()
        for some, runs in _batches(places, places.words)
    )
    return float(total) / len(places.texts)


def compare(strokes: Pixels, places: Places, *, is_typewritten: bool) -> tuple[Floats, Floats]:
    """Return each letter's likeness to a strip's strokes, and its clarity."""
    found, clear = np.empty((2, len(places.texts)))
    for some, runs in _batches(places, places.words):
        comparison = _Comparison(strokes, places, some, runs, is_typewritten, REACH_IN_WORD)
        found[some], shifts = comparison.to_own_letters()
        placed = Placed(comparison.alphabet, comparison.fitted, runs, shifts - REACH_IN_WORD)
        clear[some] = clarities(placed, found[some])
    return found, clear


def found_along_lines(strokes: Pixels, places: Places, *, is_typewritten: bool) -> Places:
    """Move each letter to where it fits best. Some recognisers place only whole lines truly."""
    lefts, rights = places.word_cells.T
    gaps = np.maximum(lefts[1:] - rights[:-1], lefts[:-1] - rights[1:])
    cells = np.empty_like(places.cells)
    for some, runs in _batches(places, np.cumsum(np.r_[0, gaps > EM])[places.words]):
        cells[some] = _Comparison(
            strokes, places, some, runs, is_typewritten, REACH_IN_LINE
        ).cells()
    lefts = np.clip(cells[:, 0], 1, strokes.shape[1] - 3)
    return replace(
        places, cells=np.c_[lefts, np.clip(cells[:, 1], lefts + 1, strokes.shape[1] - 2)]
    )


def _batches(places: Places, runs: Pixels) -> Iterator[tuple[Pixels, Pixels]]:
    """Yield the letters of some runs, each run listed from the left, and their runs from 0."""
    order, firsts = np.lexsort([places.cells[:, 0], runs]), firsts_of(runs)
    batches = firsts * (1 + len(runs) // BATCH) // len(runs)
    for start, end in pairwise([*firsts[firsts_of(batches)].tolist(), len(runs)]):
        yield order[start:end], runs[start:end] - runs[start]


class _Comparison:
    """Of some runs of letters, each listed from the left, with their ink."""

    def __init__(
        self,
        strokes: Pixels,
        places: Places,
        chosen: Pixels,
        runs: Pixels,
        is_typewritten: bool,
        reach: int,
    ) -> None:
        words, cells = places.words[chosen], places.cells[chosen]
        letters = as_written([places.texts[n] or " " for n in chosen.tolist()], words.tolist())
        is_spaced = ~are_unspaced(letters)
        spaces = (np.diff(words) != 0) & (np.diff(runs) == 0) & is_spaced[1:] & is_spaced[:-1]
        self.left, self.reach = cells.min() - 1, reach
        fitted = self.fitted = fit(
            strokes[:, self.left : cells.max() + 1],
            letters,
            cells - self.left,
            runs,
            np.r_[False, spaces],
            is_typewritten=is_typewritten,
            margin=WINDOW // 2 + reach + 1,
        )
        windows = np.lib.stride_tricks.sliding_window_view(fitted.ink.ravel(), WINDOW * HEIGHT)
        columns = fitted.centres[:, None] - WINDOW // 2 + np.arange(-reach, reach + 1)
        self.seen = features_of(windows[columns.ravel() * HEIGHT]).reshape(*columns.shape, -1)
        """For each letter, the ink at each place where it may be."""

        self.runs, self.words = runs, words - words.min()
        spellings = np.unique(places.word_texts[words.min() : words.max() + 1], return_inverse=True)
        self.alphabet = Alphabet(letters, spellings[1][self.words], is_typewritten=is_typewritten)
        self.kinds, self.plain = self.alphabet.kinds, self.alphabet.plain

    def cells(self) -> Pixels:
        """Return each letter's columns in the strip."""
        shifts = _best_shifts(best_correlations(self.plain[self.kinds], self.seen), self.runs)
        centres, sources = self.fitted.centres, self.fitted.sources
        scales = sources[centres + 1] - sources[centres]
        offsets = (shifts - self.reach)[:, None] + (self.fitted.widths[:, None] / 2 + 0.5) * [-1, 1]
        cells: Pixels = np.rint(self.left + sources[centres, None] + offsets * scales[:, None])
        return cells.astype(int)

    def to_plain(self) -> Floats:
        correlations = best_correlations(self.plain[self.kinds], self.seen)
        found, _ = self._placed(correlations, self.kinds, self.plain)
        return found - self._excess(self.plain, np.zeros((len(found), 1)))

    def to_own_letters(self) -> tuple[Floats, Pixels]:
        """Learn the page's own letters. Return each letter's likeness and its shift."""
        to_plain = best_correlations(self.plain[self.kinds], self.seen)
        found, shifts = self._placed(to_plain, self.kinds, self.plain)
        for _ in range(ROUNDS):
            ink = self.seen[np.arange(len(shifts)), shifts]
            learnt = self.alphabet.learnt(ink, self._examples(found))
            to_learnt = best_correlations(learnt.from_others, self.seen)
            best = np.maximum(to_plain - OTHER_TYPE * learnt.trust, to_learnt)
            found, shifts = self._placed(best, self.kinds, learnt.shapes)
            if np.median(found) >= CLEAR_PAGE:
                break
        return found - self._excess(learnt.shapes, learnt.trust), shifts

    def _excess(self, shapes: Floats, trust: Floats) -> float:
        """Return how far wrong words pass chance here. Poor ink and loose places let them fit."""
        if len(self.kinds) < LEAST_DECOYS:
            return 0
        others = np.random.default_rng(0).permutation(len(self.kinds))[:MOST_DECOYS]
        kinds, seen, faces = self.kinds[others], self.seen[: len(others)], len(TYPEFACES)
        best = best_correlations(shapes[kinds, :faces], seen) - OTHER_TYPE * trust[others]
        best = np.maximum(best, best_correlations(shapes[kinds, -1:], seen))
        return max(0, float(np.median(self._placed(best, kinds, shapes)[0])) - CHANCE)

    def _placed(self, correlations: Floats, kinds: Pixels, shapes: Floats) -> tuple[Floats, Pixels]:
        """Place each of the first letters, and return its likeness and its shift."""
        letters, best = np.arange(len(kinds)), _best_shifts(correlations, self.runs[: len(kinds)])
        others = self.alphabet.to_rivals(self.seen[letters, best], kinds, shapes)
        rival = np.sort(others, axis=1)[:, -BEST_RIVALS:].mean(axis=1)
        return correlations[letters, best] - RIVAL_WEIGHT * rival, best

    def _examples(self, found: Floats) -> Pixels:
        lengths = np.bincount(self.words, self.alphabet.is_letter)
        sums = np.bincount(self.words, found * self.alphabet.is_letter)
        is_example = (lengths >= EXAMPLE_LENGTH) & (sums >= EXAMPLE_LIKENESS * lengths)
        letters: Pixels = is_example[self.words]
        return letters


def _best_shifts(correlations: Floats, runs: Pixels) -> Pixels:
    """Shift each letter so that its run fits best, with neighbours shifted nearly alike."""
    shifts = np.arange(correlations.shape[1], dtype=np.float32)
    costs = SHIFT_COST * (shifts[:, None, None] - shifts[:, None]) ** 2
    firsts, lengths = firsts_of(runs), np.bincount(runs)
    totals, at_an_end = correlations.T.copy(), costs[len(shifts) // 2] / 2
    totals[:, firsts] -= at_an_end
    totals[:, firsts + lengths - 1] -= at_an_end
    steps = [firsts[lengths > step] + step for step in range(1, lengths.max())]
    for letters in steps:
        totals[:, letters] += (totals[:, None, letters - 1] - costs).max(axis=0)
    best: Pixels = totals.argmax(axis=0)
    for letters in reversed(steps):
        best[letters - 1] = (totals[:, letters - 1] - costs[:, best[letters], 0]).argmax(axis=0)
    return best
