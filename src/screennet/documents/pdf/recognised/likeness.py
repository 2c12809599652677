"""How far the ink looks like each recognised letter. This tells a label from what it replaced.

A letter's likeness is its correlation with the ink, less half of what other letters reach there.
It is about 0.5 for clear print, 0.4 for poor print, and 0.1 for ink that says something else.
"""

import string
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from screennet.documents.pdf.recognised.fitting import HEIGHT, WINDOW, fit, plain_windows
from screennet.documents.pdf.recognised.strip import EM, Places, firsts_of
from screennet.documents.pdf.recognised.typefaces import TYPEFACES, are_unspaced, as_written
from screennet.imaging.arrays import Floats, Pixels

# A window is described by so many numbers. Its weight falls off over so many columns.
FEATURES, TAPER = 64, 3.5
# Patterns that all letters share are weakened, until they have this share of the strongest's power.
WEAKEST_PATTERN = 0.02
# In fitted columns, how far a letter is sought from where its word, or its line, would put it.
REACH_IN_WORD, REACH_IN_LINE = 4, 14
# What a letter's correlation pays for the square of its shift against the letter before it.
SHIFT_COST = 0.015
# The ink is also compared with so many of the page's commonest letters, and with those that labels
# have. The mean of the best few is a letter's rival.
RIVALS, BEST_RIVALS, RIVAL_WEIGHT = 24, 6, 0.5
# Words of so many letters that reach this likeness show what the page's own letters look like.
EXAMPLE_LENGTH, EXAMPLE_LIKENESS = 2, 0.15
# Each round of learning finds more examples. A page this clear has enough after one.
ROUNDS, CLEAR_PAGE = 2, 0.45
# What a correlation with a plain typeface counts less than one with the page's own letter, once
# that has so many examples.
OTHER_TYPE, ENOUGH_EXAMPLES = 0.2, 3
# The likeness that ink has to a word which it does not spell. Where wrong letters, of which so many
# are tried, reach more than this, the excess is taken off every likeness.
CHANCE, LEAST_DECOYS, MOST_DECOYS = 0.11, 60, 600
# About so many letters are compared at once, which bounds the memory.
BATCH = 6000

_COMMON = string.ascii_lowercase + string.digits + "REDACTX*#()"


def likenesses(
    strokes: Pixels, places: Places, *, is_typewritten: bool, rounds: int = ROUNDS
) -> Floats:
    """Return each letter's likeness to a strip's strokes, after so many rounds of learning."""
    found = np.empty(len(places.texts))
    for some, runs in _batches(places, places.words):
        comparison = _Comparison(strokes, places, some, runs, is_typewritten, REACH_IN_WORD)
        found[some] = comparison.likenesses(rounds)
    return found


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
        self.seen = _features(windows[columns.ravel() * HEIGHT]).reshape(*columns.shape, -1)
        """For each letter, the ink at each place where it may be."""

        kinds, which = np.unique([*letters, *_COMMON], return_inverse=True)
        self.kinds, self.runs, self.words = which[: len(letters)], runs, words - words.min()
        self.plain = np.array([_plain(x, is_typewritten) for x in kinds.tolist()])
        is_letter = np.array([kind.isalnum() for kind in kinds.tolist()])
        self.is_letter = is_letter[self.kinds]
        commonest = np.argsort(-np.bincount(which) * is_letter, kind="stable")[:RIVALS]
        self.rivals = np.union1d(commonest, which[len(letters) :])
        spellings = np.unique(places.word_texts[words.min() : words.max() + 1], return_inverse=True)
        self.spellings = spellings[1][self.words]

    def cells(self) -> Pixels:
        """Return each letter's columns in the strip."""
        shifts = _best_shifts(_correlations(self.plain[self.kinds], self.seen), self.runs)
        centres, sources = self.fitted.centres, self.fitted.sources
        scales = sources[centres + 1] - sources[centres]
        offsets = (shifts - self.reach)[:, None] + (self.fitted.widths[:, None] / 2 + 0.5) * [-1, 1]
        cells: Pixels = np.rint(self.left + sources[centres, None] + offsets * scales[:, None])
        return cells.astype(int)

    def likenesses(self, rounds: int) -> Floats:
        to_plain = _correlations(self.plain[self.kinds], self.seen)
        shapes, (found, ink) = self.plain, self._placed(to_plain, self.kinds, self.plain)
        trust = np.zeros((len(found), 1))
        for number in range(rounds):
            if number and np.median(found) >= CLEAR_PAGE:
                break
            learnt, from_others, trust = self._learnt(found, ink)
            to_learnt = _correlations(from_others[:, None], self.seen)
            best = np.maximum(to_plain - OTHER_TYPE * trust, to_learnt)
            shapes = np.concatenate([self.plain, learnt[:, None]], axis=1)
            found, ink = self._placed(best, self.kinds, shapes)
        return found - max(0, self._chance(shapes, trust) - CHANCE)

    def _chance(self, shapes: Floats, trust: Floats) -> float:
        """Return what wrong words reach here. Poor ink and loose places let more of them fit."""
        if len(self.kinds) < LEAST_DECOYS:
            return CHANCE
        others = np.random.default_rng(0).permutation(len(self.kinds))[:MOST_DECOYS]
        kinds, seen, faces = self.kinds[others], self.seen[: len(others)], len(TYPEFACES)
        best = _correlations(shapes[kinds, :faces], seen) - OTHER_TYPE * trust[others]
        best = np.maximum(best, _correlations(shapes[kinds, -1:], seen))
        return float(np.median(self._placed(best, kinds, shapes)[0]))

    def _placed(self, correlations: Floats, kinds: Pixels, shapes: Floats) -> tuple[Floats, Floats]:
        """Place each of the first letters, and return its likeness and the ink there."""
        letters, best = np.arange(len(kinds)), _best_shifts(correlations, self.runs[: len(kinds)])
        ink, rivals = self.seen[letters, best], shapes[self.rivals].transpose(1, 2, 0)
        others = (ink @ np.ascontiguousarray(rivals)).max(axis=0)
        others[kinds[:, None] == self.rivals] = -1
        rival = np.sort(others, axis=1)[:, -BEST_RIVALS:].mean(axis=1)
        return correlations[letters, best] - RIVAL_WEIGHT * rival, ink

    def _learnt(self, found: Floats, ink: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the page's own shape for each kind, one for each letter, and the trust in that.

        A letter's is learnt only from words that are spelt otherwise. So a label that covers the
        same name again and again cannot vouch for it.
        """
        lengths = np.bincount(self.words, self.is_letter)
        sums = np.bincount(self.words, found * self.is_letter)
        is_example = (lengths >= EXAMPLE_LENGTH) & (sums >= EXAMPLE_LIKENESS * lengths)
        keys = self.kinds * len(self.kinds) + self.spellings
        order = np.argsort(keys, kind="stable")
        firsts = firsts_of(keys[order])
        by_spelling = np.add.reduceat((ink * is_example[self.words, None])[order], firsts)
        kinds = self.kinds[order][firsts]
        totals = _unit(self.plain.mean(axis=1))
        totals[np.unique(kinds)] += np.add.reduceat(by_spelling, firsts_of(kinds))
        own = np.searchsorted(keys[order][firsts], keys)
        others = totals[kinds] - by_spelling
        trust = np.clip((np.linalg.norm(others, axis=1) - 1) / ENOUGH_EXAMPLES, 0, 1)
        return _unit(totals), _unit(others)[own], trust[own, None]


def _correlations(shapes: Floats, seen: Floats) -> Floats:
    """Return how well the best of each letter's shapes fits at each of its places."""
    best: Floats = (shapes @ seen.transpose(0, 2, 1)).max(axis=1)
    return best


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


@lru_cache(1 << 13)
def _plain(letter: str, is_typewritten: bool) -> Floats:
    return _features(plain_windows(letter, is_typewritten))


def _features(windows: Floats) -> Floats:
    return _unit(windows @ _patterns())


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    unit: Floats = vectors / np.maximum(lengths, 1e-3)[..., None]
    return unit


@cache
def _patterns() -> Floats:
    """Return the patterns in which letters differ, weighted so that each counts about equally."""
    plain = np.concatenate([plain_windows(letter, False) for letter in _COMMON])
    shifted = np.concatenate([np.roll(plain, HEIGHT * n, axis=1) for n in range(-4, 5)])
    taper = np.exp(-0.5 * ((np.arange(WINDOW) + 0.5 - WINDOW / 2) / TAPER) ** 2).repeat(HEIGHT)
    # Even ink, and the rows in which every word is dark, tell nothing.
    shared, _ = np.linalg.qr(np.c_[taper, taper * shifted.mean(axis=0)])
    telling = taper[:, None] * (np.eye(len(taper)) - shared @ shared.T)
    powers, patterns = np.linalg.eigh(telling.T @ (shifted.T @ shifted) @ telling)
    weights = (powers[-FEATURES:] / powers[-1] + WEAKEST_PATTERN) ** -0.5
    found: Floats = (telling @ patterns[:, -FEATURES:] * weights).astype(np.float32)
    return found
