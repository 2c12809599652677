"""How surely each recognised letter, by itself, is what the ink shows. This finds a masked one.

A letter's clarity is its correlation with the ink, less something for each sign of a mask or a
white-out. It is about 0.8 for clear print, and seldom over 0.5 for a covered letter. The weights
come from a logistic regression on the masks of benchmarks/labels.py.
"""

from dataclasses import dataclass

import numpy as np

from screennet.documents.pdf.recognised.alphabet import Alphabet
from screennet.documents.pdf.recognised.features import (
    best_correlations,
    features_of,
    plain_features,
)
from screennet.documents.pdf.recognised.fitting import HEIGHT, WINDOW, Fitted
from screennet.documents.pdf.recognised.strip import firsts_of
from screennet.imaging.arrays import Floats, Pixels

# A letter is seen with so many fitted columns on each side, and no more of its neighbours.
SPARE_COLUMNS = 1
# A letter under so many columns wide is known by the paper beside it, even at its word's end.
NARROW = 5
# Letters of this likeness show what the page's own look like.
EXAMPLE_LIKENESS = 0.25
# What a correlation with a plain typeface counts less than one with the page's own letter.
OTHER_TYPE = 0.12
# What letters are masked with, and the widths at which those are tried, in fitted columns.
MASKS, MASK_WIDTHS = "Xx*#\u00b7\u2022", (5, 7, 9.5)
# So much is taken off for the best correlation with a mask, and with another letter.
MASK_WEIGHT, RIVAL_WEIGHT = 0.13, 0.1
# Digits are much alike. One must fit by so much better than any other, and a lack counts manifold.
DIGIT_LEAD, DIGIT_COST = 0.06, 4
# A letter may have between these shares of its due ink. Below and above, each share costs so much.
INK_SHARES, FAINT_COST, HEAVY_COST = (0.8, 1.25), 0.28, 0.11
# A covered letter tends to settle on its neighbour's ink. That costs so much for each share of
# their due distance below this one, and for each column past the first that it has strayed.
LEAST_DISTANCE, CROWDING_COST, STRAYING_COST = 0.75, 0.4, 0.045
# In a strip's columns: by how much bare paper at a word's end may pass what is usual, how much more
# of it is counted, and what each column costs. It is what a white-out there leaves.
SPARE_MARGIN, MOST_MARGIN, MARGIN_COST = 2, 4, 0.045


@dataclass(frozen=True)
class Placed:
    """The letters of some words, each listed from the left, where they fit their ink best."""

    alphabet: Alphabet
    fitted: Fitted
    words: Pixels
    shifts: Pixels
    """In fitted columns, from where each was expected."""


def clarities(placed: Placed, likenesses: Floats) -> Floats:
    alphabet, seen, each = placed.alphabet, _seen_alone(placed), np.arange(len(likenesses))
    to_plain = best_correlations(alphabet.plain[alphabet.kinds], seen)
    learnt = alphabet.learnt(seen[each, to_plain.argmax(axis=1)], likenesses > EXAMPLE_LIKENESS)
    to_learnt = best_correlations(learnt.from_others, seen)
    own = np.maximum(to_plain - OTHER_TYPE * learnt.trust, to_learnt)
    rivals = alphabet.to_rivals(seen[each, own.argmax(axis=1)], alphabet.kinds, learnt.shapes)
    best = np.maximum(to_plain, to_learnt).max(axis=1)
    to_digits = rivals[:, alphabet.is_rival_a_digit].max(axis=1)
    found: Floats = (
        own.max(axis=1)
        - RIVAL_WEIGHT * rivals.max(axis=1)
        - MASK_WEIGHT * _to_masks(placed)
        - DIGIT_COST * alphabet.is_digit * (to_digits + DIGIT_LEAD - best).clip(0)
        - _cost_of_ink(placed)
        - _cost_of_place(placed)
        - _cost_of_margins(placed)
    )
    return found


def _windows(placed: Placed) -> Floats:
    """Return each letter's window of ink, with one more column on each side."""
    fitted = placed.fitted
    columns = (fitted.centres + placed.shifts)[:, None] - WINDOW // 2 - 1 + np.arange(WINDOW + 2)
    is_narrow = fitted.widths < NARROW
    windows: Floats = fitted.ink.take(columns, axis=0, mode="clip")
    windows[is_narrow] = fitted.uncut.take(columns[is_narrow], axis=0, mode="clip")
    return windows


def _seen_alone(placed: Placed) -> Floats:
    """Describe each letter's ink without its neighbours', also moved by half a column or row."""
    windows, words = _windows(placed), placed.words
    middles = windows[:, WINDOW // 2 - 1 : WINDOW // 2 + 3].mean(axis=1)
    sums = np.add.reduceat(middles, firsts_of(words))
    usual = (sums / np.bincount(words)[:, None]).astype(np.float32)[words, None]
    reaches = placed.fitted.widths[:, None] / 2 + SPARE_COLUMNS + 0.5
    weights = np.clip(reaches - np.abs(np.arange(WINDOW) + 0.5 - WINDOW / 2), 0, 1)
    rows, seen = np.eye(HEIGHT, dtype=np.float32), []
    for start in range(3):
        moved = (windows[:, 1:-1] + windows[:, start : start + WINDOW]) / 2
        alone = (usual + weights.astype(np.float32)[..., None] * (moved - usual)).reshape(
            -1, HEIGHT
        )
        for rise in (-1, 0, 1):
            raising = (rows + rows[:, np.clip(np.arange(HEIGHT) + rise, 0, HEIGHT - 1)]) / 2
            seen.append(features_of((alone @ raising).reshape(len(words), -1)))
    return np.stack(seen, axis=1)


def _to_masks(placed: Placed) -> Floats:
    """Return each letter's best correlation with a mask that is not the letter itself."""
    windows, letters = _windows(placed), np.char.lower(placed.alphabet.letters)
    seen = [features_of(windows[:, x : x + WINDOW].reshape(len(letters), -1)) for x in range(3)]
    found = np.zeros(len(letters))
    for mask in MASKS:
        shapes = np.concatenate([plain_features(mask, width) for width in MASK_WIDTHS])
        best = np.max([shapes @ ink.T for ink in seen], axis=(0, 1))
        found = np.maximum(found, best * (letters != mask.lower()))
    return found


def _cost_of_ink(placed: Placed) -> Floats:
    """A letter's ink is measured against the rest of its word's, which is as bold and as dark."""
    fitted, words = placed.fitted, placed.words
    centres = fitted.centres + placed.shifts
    reach = np.maximum(np.rint(fitted.widths / 2 - 0.5), 1).astype(int)
    running = np.r_[0, np.cumsum(fitted.ink.sum(axis=1, dtype=float))]
    inks = (running[centres + reach] - running[centres - reach]) / reach / fitted.due_ink.clip(1)
    is_letter = placed.alphabet.is_letter
    usual = np.bincount(words, inks * is_letter) / np.bincount(words, is_letter).clip(1)
    shares, (least, most) = inks / usual.clip(1e-6)[words], INK_SHARES
    cost: Floats = FAINT_COST * (least - shares).clip(0) + HEAVY_COST * (shares - most).clip(0)
    return cost


def _cost_of_place(placed: Placed) -> Floats:
    steps = np.diff(placed.shifts) * (np.diff(placed.words) == 0)
    distances = 1 + steps / np.diff(placed.fitted.centres).clip(1)
    costs = CROWDING_COST * (LEAST_DISTANCE - distances).clip(0)
    costs += STRAYING_COST * (np.abs(steps) - 1).clip(0)
    cost: Floats = np.maximum(np.r_[0, costs], np.r_[costs, 0])
    return cost


def _cost_of_margins(placed: Placed) -> Floats:
    margins, firsts = placed.fitted.margins, firsts_of(placed.words)
    bare = (margins - np.median(margins, axis=0) - SPARE_MARGIN).clip(0, MOST_MARGIN)
    cost = np.zeros(len(placed.words))
    cost[firsts] += MARGIN_COST * bare[:, 0]
    cost[firsts - 1] += MARGIN_COST * np.roll(bare[:, 1], 1)
    return cost
