"""Measuring the ink in the places of recognised words."""

from collections.abc import Callable

import cv2
import numpy as np

from screennet.documents.pdf.likeness import likeness
from screennet.documents.pdf.strip import MIDDLE, ROWS, Places, Strip, greatest_in, sums_in
from screennet.documents.pdf.visibility import VISIBLE_CONTRAST
from screennet.imaging.arrays import Floats, Pixels

# A stroke is at least this share as deep as the page's usual ones. What is fainter is grain.
FAINTEST_STROKE = 0.2
# In a strip's pixels: the least ink of a letter, and the least width in which to look for it.
LEAST_INK, LEAST_CELL = 5, 9
# How much of a word's place is dark. Past the first it is hardly ink on paper, and past the second
# it is a dark ground, if so much of that is in long bars.
BUSY_SHARE, DARK_SHARE, BAR_SHARE = 0.4, 0.5, 0.25
# In levels, above the paper under nine words in ten.
WHITER_PAPER = 8

# Likenesses. A word in doubt needs the first, or the second if it is this short.
LIKE, SURELY_LIKE, SHORT_WORD = 0.45, 0.7, 2
# Ink that correlates so well with a word in its own font and place is that word.
SAME_TYPE = 0.8
# On a page whose words mostly look like their ink, one that does not was replaced.
CLEAR_PAGE, UNLIKE = 0.65, 0.35
# So many words tell what is usual on a page, and no more than the second number need be compared.
ENOUGH_WORDS, SAMPLED_WORDS = 12, 48
# Words of these lengths say most, in the scripts before this letter, which do not join.
TELLING_LENGTHS, JOINED_SCRIPTS = range(4, 25), "\u0590"


class Ink:
    """What the page shows in each word's place."""

    def __init__(self, places: Places, strip: Strip, as_typed: Callable[[], Strip]) -> None:
        self.places, self.strip, self._as_typed = places, strip, as_typed
        self.is_letter = np.array([text.isalnum() for text in places.texts])
        spare = np.maximum(LEAST_CELL - np.diff(places.cells), 0) // 2
        self.cells = places.cells + spare * [-1, 1]
        shares, bars = _dark_shares(strip, places.word_cells)
        self.is_light = (shares > DARK_SHARE) & (bars > BAR_SHARE)
        self.is_negative = len(shares) >= ENOUGH_WORDS and np.mean(self.is_light) > 0.5
        self.dark_shares = shares
        depths = greatest_in(strip.strokes[MIDDLE], places.word_cells)
        self._faintest = max(VISIBLE_CONTRAST, FAINTEST_STROKE * float(np.percentile(depths, 75)))
        self._is_telling = np.array(
            [
                sum(map(str.isalnum, text)) in TELLING_LENGTHS and max(text) < JOINED_SCRIPTS
                for text in places.word_texts
            ]
        )

    @property
    def is_on_whiter_paper(self) -> Pixels:
        """Say which words stand on what may be a white box, on a page of toned paper."""
        cells, strip = self.places.word_cells, self.strip
        papers = sums_in(strip.pixels + strip.strokes, cells) / (ROWS * np.diff(cells)[:, 0])
        is_whiter: Pixels = papers > np.percentile(papers, 90) + WHITER_PAPER
        return is_whiter

    def letters_in(self, strip: Strip) -> Pixels:
        """Say which have ink in a strip. Punctuation may be anywhere in its place, or be a rule."""
        has_ink = sums_in(strip.strokes[MIDDLE] >= self._faintest, self.cells) >= LEAST_INK
        if self.is_light.any():
            is_light = sums_in(strip.negative.strokes[MIDDLE] >= self._faintest, self.cells)
            has_ink = np.where(self.is_light[self.places.words], is_light >= LEAST_INK, has_ink)
        lightest, darkest = (greatest_in(x.pixels, self.cells) for x in (strip, strip.negative))
        return np.where(self.is_letter, has_ink, lightest + darkest - 255 >= self._faintest)

    def usual_likeness(self) -> tuple[float, bool]:
        """Return the median of some words that have ink, and whether those were enough."""
        has_ink = self.places.count_in_words(self.is_letter & ~self.letters_in(self.strip)) == 0
        words = np.flatnonzero(self._is_telling & has_ink)
        if len(words) < ENOUGH_WORDS:
            is_long = self.places.count_in_words(self.is_letter) > SHORT_WORD
            words = np.flatnonzero(is_long & has_ink)
        found = [self._likeness(n, CLEAR_PAGE) for n in words[:: 1 + len(words) // SAMPLED_WORDS]]
        return float(np.median(found or [0])), len(words) >= ENOUGH_WORDS

    def are_like(self, words: Pixels, least: float = LIKE) -> Pixels:
        is_short = self.places.count_in_words(self.is_letter) <= SHORT_WORD
        return self._reach(words, np.where(is_short, SURELY_LIKE, least))

    def are_unlike(self, words: Pixels) -> Pixels:
        words = words & self._is_telling
        unlike: Pixels = words & ~self._reach(words, np.full(len(words), UNLIKE))
        return unlike

    def _reach(self, words: Pixels, least: Floats) -> Pixels:
        reached = np.zeros(len(words), bool)
        reached[words] = [
            self._likeness(n, least[n]) >= least[n] for n in np.flatnonzero(words).tolist()
        ]
        return reached

    def _likeness(self, word: int, enough: float) -> float:
        columns, text = slice(*self.places.word_cells[word]), self.places.word_texts[word]
        found = likeness(self.strip.strokes[:, columns], text, enough)
        may_be_light = self.is_light[word] or self.dark_shares[word] > BUSY_SHARE
        if found < enough and may_be_light:
            found = max(found, likeness(self.strip.negative.strokes[:, columns], text, enough))
        if found < enough and self._as_typed().strokes[:, columns].any():
            typed = self._as_typed().strokes[:, columns]
            for strip in (self.strip, self.strip.negative) if may_be_light else (self.strip,):
                seen = strip.strokes[:, columns]
                if cv2.matchTemplate(seen, typed, cv2.TM_CCOEFF_NORMED).item() >= SAME_TYPE:
                    return 1
        return found


def _dark_shares(strip: Strip, cells: Pixels) -> tuple[Floats, Floats]:
    """Return how much of each place is dark, and how much of it is dark in long bars."""
    lightest = greatest_in(strip.pixels, cells)
    contrast = np.maximum(lightest + greatest_in(strip.negative.pixels, cells) - 255, 1)
    areas = ROWS * (cells[:, 1] - cells[:, 0])
    shares = (lightest - sums_in(strip.pixels, cells) / areas) / contrast
    return shares, shares - sums_in(strip.strokes, cells) / areas / contrast
