"""Which recognised words the ink proves. A word with no such proof may be one that was covered."""

import numpy as np

from screennet.documents.pdf.recognised.ink import Ink
from screennet.documents.pdf.recognised.likeness import CHANCE, found_along_lines, likenesses
from screennet.documents.pdf.recognised.strip import Places, Strip
from screennet.imaging.arrays import Floats, Pixels

# A word of one letter needs so much more than chance. Longer words need less, down to this length,
# since chance evens out over their letters.
LEAD, LONG_WORD, EVENING = 0.29, 8, 0.37
# A word needs this share of its page's usual lead as well, as a label fits less than clear print.
USUAL_SHARE = 0.55
# So much more is asked of a word for each reason to doubt it.
DOUBT = 0.06
# No stretch of a word's letters may lack more than this in all, as under a label on part of it.
MOST_LACK = 0.3
# The letters' places are tried on about so many of them. They are moved only if their likeness is
# under the first figure, and moving raises it by the second, which chance alone would not.
SAMPLE, SURELY_PLACED, BETTER_PLACED = 300, 0.45, 0.04
# Most pages are not typewritten, so even widths must fit better by this much.
BETTER_TYPED = 0.015
# A Chinese, Japanese or Korean character tells as much as so many letters.
IDEOGRAPH_WEIGHT, _IDEOGRAPHS = 2, "\u2e80"


def best_placing(places: Places, strip: Strip) -> tuple[Places, bool]:
    """Return where the letters' ink most likely is, and whether they are evenly wide, as typed."""
    places = places.over_their_ink(strip)
    strokes = Ink(places, strip).strokes
    sample, columns = places.every_line(1 + len(places.lines) // SAMPLE)
    sampled = strokes.compress(columns, axis=1)

    def fit(some: Places, is_typewritten: bool) -> float:
        return float(likenesses(sampled, some, is_typewritten=is_typewritten, rounds=0).mean())

    as_printed, as_typed = fit(sample, False), fit(sample, True)
    is_typewritten, as_given = as_typed > as_printed + BETTER_TYPED, max(as_printed, as_typed)
    if as_given < SURELY_PLACED:
        moved = found_along_lines(sampled, sample, is_typewritten=is_typewritten)
        if fit(moved, is_typewritten) > as_given + BETTER_PLACED:
            places = found_along_lines(strokes, places, is_typewritten=is_typewritten)
    return places, is_typewritten


def margins(ink: Ink, *, is_typewritten: bool) -> Floats:
    """Return by how much each word's likeness passes what proves it. Below 0, it is not proved."""
    places = ink.places
    found = likenesses(ink.strokes, places, is_typewritten=is_typewritten)
    usual = float(np.median(found[ink.is_letter])) if ink.is_letter.any() else CHANCE
    return _margins(places, ink.is_letter, found, usual)


def proved(margin: Floats, doubts: Pixels) -> Pixels:
    """Say which words stay. A label covers several, so each that goes puts the next in doubt."""
    is_gone = margin < DOUBT * doubts
    is_weak = is_gone | (margin < DOUBT)
    stretches = np.cumsum(~is_weak)
    stays: Pixels = ~(is_weak & (np.bincount(stretches, is_gone) > 0)[stretches])
    return stays


def _margins(places: Places, is_letter: Pixels, found: Floats, usual: float) -> Floats:
    weights = is_letter * np.where(np.array(places.texts) >= _IDEOGRAPHS, IDEOGRAPH_WEIGHT, 1)
    counts = places.count_in_words(weights)
    lengths, leads = np.maximum(counts, 1), (found - CHANCE) * weights
    least = USUAL_SHARE * (usual - CHANCE)
    needed = np.maximum(LEAD / np.minimum(lengths, LONG_WORD) ** EVENING, least)
    margin = np.add.reduceat(leads, places.firsts) / lengths - needed

    # The greatest fall of a running sum is its worst stretch. Each word starts above the last.
    lacks = needed[places.words] * weights - np.maximum(leads, 0)
    running = 4 * places.firsts[places.words] - np.cumsum(lacks)
    falls = np.maximum.accumulate(running + lacks) - running
    worst = np.maximum.reduceat(falls, places.firsts)
    # Punctuation alone proves nothing, and goes with its neighbours.
    return np.where(counts > 0, np.where(worst > MOST_LACK, -1, margin), 0)
