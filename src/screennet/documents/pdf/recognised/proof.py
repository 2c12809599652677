"""Which recognised words the ink proves. A word with no such proof may be one that was covered."""

from dataclasses import dataclass

import numpy as np

from screennet.documents.pdf.recognised.ink import Ink
from screennet.documents.pdf.recognised.likeness import (
    CHANCE,
    compare,
    found_along_lines,
    plain_likeness,
)
from screennet.documents.pdf.recognised.strip import Places, Strip
from screennet.documents.pdf.recognised.typefaces import are_unspaced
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
# Every letter of a word needs this clarity. It needs more in a name, and most in a word with a
# digit, since the less a covered letter can be guessed from the rest, the more it gives away.
CLEAR_IN_WORD, CLEAR_IN_NAME, CLEAR_IN_NUMBER = 0.48, 0.52, 0.54
# So much more is needed at a word's ends, where most masks are, and again beside a covered part.
AT_AN_END, AT_A_CUT = 0.05, 0.1
# A mask that was added to a scan is so many times sharper than its page's print, and its word's.
SHARPER_THAN_PAGE, SHARPER_THAN_WORD = 2, 1.5


@dataclass(frozen=True)
class Proof:
    margins: Floats
    """By how much each word's likeness passes what proves it. Below 0, it is not proved."""
    clarities: Floats
    """Each letter's."""


def best_placing(places: Places, strip: Strip) -> tuple[Places, bool]:
    """Return where the letters' ink most likely is, and whether they are evenly wide, as typed."""
    places = places.over_their_ink(strip)
    strokes = Ink(places, strip).strokes
    sample, columns = places.every_line(1 + len(places.lines) // SAMPLE)
    sampled = strokes.compress(columns, axis=1)

    def fit(some: Places, is_typewritten: bool) -> float:
        return plain_likeness(sampled, some, is_typewritten=is_typewritten)

    as_printed, as_typed = fit(sample, False), fit(sample, True)
    is_typewritten, as_given = as_typed > as_printed + BETTER_TYPED, max(as_printed, as_typed)
    if as_given < SURELY_PLACED:
        moved = found_along_lines(sampled, sample, is_typewritten=is_typewritten)
        if fit(moved, is_typewritten) > as_given + BETTER_PLACED:
            places = found_along_lines(strokes, places, is_typewritten=is_typewritten)
    return places, is_typewritten


def proof_in(ink: Ink, *, is_typewritten: bool) -> Proof:
    places = ink.places
    found, clarities = compare(ink.strokes, places, is_typewritten=is_typewritten)
    usual = float(np.median(found[ink.is_letter])) if ink.is_letter.any() else CHANCE
    return Proof(_margins(places, ink.is_letter, found, usual), clarities)


def maybe_masked(ink: Ink, clarities: Floats, is_at_a_cut: Pixels) -> Pixels:
    """Say which letters go because they, or another of their word, may not be what is shown.

    In a script without spaces, an unclear letter takes only its neighbours with it.
    """
    places, words = ink.places, ink.places.words
    is_name = places.count_in_words(np.char.isupper(places.texts)) > 0
    needed = np.select(
        [places.have_digits, is_name], [CLEAR_IN_NUMBER, CLEAR_IN_NAME], CLEAR_IN_WORD
    )
    is_unspaced = are_unspaced(places.texts)
    ranks = np.cumsum(ink.is_letter) - np.r_[0, np.cumsum(ink.is_letter)][places.firsts][words]
    is_at_an_end = (ranks == 1) | (ranks == places.count_in_words(ink.is_letter)[words])
    more = AT_AN_END * (is_at_an_end & ~is_unspaced) + AT_A_CUT * is_at_a_cut
    is_unclear = ink.is_letter & ((clarities < needed[words] + more) | _are_too_sharp(ink))
    is_in_unclear_word = (places.count_in_words(is_unclear & ~is_unspaced) > 0)[words]
    is_near = is_unclear | places.beside(is_unclear, in_word=True)
    gone: Pixels = is_near | is_in_unclear_word
    return gone


def _are_too_sharp(ink: Ink) -> Pixels:
    words, sharpness = ink.places.words, ink.sharpness
    counts = np.bincount(words, ink.is_letter)[words]
    rest = np.bincount(words, sharpness * ink.is_letter)[words] - sharpness
    usual = np.median(sharpness[ink.is_letter]) if ink.is_letter.any() else 0
    most = np.maximum(SHARPER_THAN_PAGE * usual, SHARPER_THAN_WORD * rest / (counts - 1).clip(1))
    too_sharp: Pixels = (sharpness > most) & (counts > 1)
    return too_sharp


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
