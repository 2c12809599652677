"""Measuring the ink in the places of recognised words."""

import cv2
import numpy as np

from screennet.documents.pdf.recognised.strip import (
    MIDDLE,
    ROWS,
    Places,
    Strip,
    greatest_in,
    sums_in,
)
from screennet.documents.pdf.visibility import VISIBLE_CONTRAST
from screennet.imaging.arrays import Floats, Pixels

# A stroke is at least this share as deep as the page's usual ones. What is fainter is grain.
FAINTEST_STROKE = 0.2
# In a strip's pixels: the least ink of a letter, and the least width in which to look for it.
LEAST_INK, LEAST_CELL = 5, 9
# A word has a dark ground if the first share of its place is dark, and the second is in long bars.
DARK_SHARE, BAR_SHARE = 0.5, 0.25
# In levels, off the paper under so many words around, or above that under nine words in ten.
OTHER_PAPER, WORDS_AROUND = 8, 21
# On uneven paper, a patch is also off by this many times what is usual.
UNEVEN_PAPER = 6

# So many words tell what is usual on a page.
ENOUGH_WORDS = 12


class Ink:
    """What the page shows in each word's place."""

    def __init__(self, places: Places, strip: Strip) -> None:
        self.places, self.strip = places, strip
        self.is_letter = np.array([text.isalnum() for text in places.texts])
        spare = np.maximum(LEAST_CELL - np.diff(places.cells), 0) // 2
        self.cells = places.cells + spare * [-1, 1]
        shares, bars = _dark_shares(strip, places.word_cells)
        self.is_light = (shares > DARK_SHARE) & (bars > BAR_SHARE)
        self.is_negative = len(shares) >= ENOUGH_WORDS and np.mean(self.is_light) > 0.5
        self.strokes = self.strokes_of(strip)
        depths = greatest_in(self.strokes[MIDDLE], places.word_cells)
        self._faintest = max(VISIBLE_CONTRAST, FAINTEST_STROKE * float(np.percentile(depths, 75)))

    @property
    def is_on_other_paper(self) -> Pixels:
        """Say which words stand on what may be a patch, since its tone is not the page's."""
        cells, strip = self.places.word_cells, self.strip
        ink = np.where(self.is_light, -1, 1) * sums_in(self.strokes, cells)
        papers = (sums_in(strip.pixels, cells) + ink) / (ROWS * np.diff(cells)[:, 0])
        padded = np.pad(papers, WORDS_AROUND // 2, mode="reflect")
        around = np.median(np.lib.stride_tricks.sliding_window_view(padded, WORDS_AROUND), axis=1)
        apart, above = np.abs(papers - around), papers - np.percentile(papers, 90)
        is_other: Pixels = apart > max(OTHER_PAPER, UNEVEN_PAPER * float(np.median(apart)))
        is_other |= above > OTHER_PAPER
        return is_other

    @property
    def sharpness(self) -> Floats:
        """Of each letter's sharpest edge."""
        bends = np.abs(cv2.Laplacian(self.strip.pixels, cv2.CV_16S))
        return greatest_in(bends[MIDDLE], self.cells)

    def strokes_of(self, strip: Strip) -> Pixels:
        """Return a strip's dark strokes, but its light ones for words on a dark ground."""
        if not self.is_light.any():
            return strip.strokes
        is_light = strip.columns_in(self.places.word_cells[self.is_light])
        return np.where(is_light, strip.negative.strokes, strip.strokes)

    def letters_in(self, strip: Strip) -> Pixels:
        """Say which have ink in a strip. Punctuation may be anywhere in its place, or be a rule."""
        has_ink = sums_in(self.strokes_of(strip)[MIDDLE] >= self._faintest, self.cells) >= LEAST_INK
        lightest, darkest = (greatest_in(x.pixels, self.cells) for x in (strip, strip.negative))
        return np.where(self.is_letter, has_ink, lightest + darkest - 255 >= self._faintest)


def _dark_shares(strip: Strip, cells: Pixels) -> tuple[Floats, Floats]:
    """Return how much of each place is dark, and how much of it is dark in long bars."""
    lightest = greatest_in(strip.pixels, cells)
    contrast = np.maximum(lightest + greatest_in(strip.negative.pixels, cells) - 255, 1)
    areas = ROWS * (cells[:, 1] - cells[:, 0])
    shares = (lightest - sums_in(strip.pixels, cells) / areas) / contrast
    return shares, shares - sums_in(strip.strokes, cells) / areas / contrast
