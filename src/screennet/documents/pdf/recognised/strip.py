"""The parts of a page that recognised text claims to stand for, upright and end to end."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise

import cv2
import numpy as np

from screennet.documents.pdf.glyphs import WORD_GAP, Glyphs
from screennet.imaging.arrays import Floats, Pixels

# A strip has so many pixels an em, and so many rows, with its baseline above this row.
EM, ROWS, BASELINE = 24, 28, 21
# The rows that every letter and digit crosses.
MIDDLE = slice(BASELINE - 11, BASELINE)
# In ems, the gap that parts two lines, and a line's greatest length.
LINE_GAP, LONGEST_LINE = 3, 1000
# Letters are of one line while their size and baseline agree within this share of an em.
LINE_SLACK = 0.1
# Spaces are over their words' ink if they have this share of the ink that letters have.
INKED_SPACES = 0.5
# What is dark for longer than this along a line is a bar or a rule, and not a letter's stroke.
_STROKE = np.ones((1, EM - 1), np.uint8)


@dataclass(frozen=True)
class Places:
    """Where each letter is in a strip."""

    glyphs: Pixels
    """Their numbers, with no spaces among them."""
    texts: list[str]
    cells: Pixels
    """The first column of each, and the one after its last."""
    words: Pixels
    """The number of each one's word."""
    lines: Pixels
    cuts: list[tuple[Floats, int]]
    """For each line, the matrix from its pixels to the page's points, and its width."""
    spaces: Pixels
    """The width of the space after each one, or 0. It is negative if the space is to the left."""

    @classmethod
    def of(cls, glyphs: Glyphs, chosen: Pixels) -> "Places":
        numbers = np.flatnonzero(chosen & ~glyphs.is_space)
        origins, ups, acrosses = (x[numbers] for x in (glyphs.origins, glyphs.ups, glyphs.acrosses))
        # Recognisers squeeze words to fit, so an em along the line is taken from its height.
        alongs = acrosses / np.abs(acrosses) * np.abs(ups)
        advances = np.where(glyphs.is_vertical[numbers], acrosses, glyphs.advances[numbers])
        gaps = (origins[1:] - origins[:-1] - advances[:-1]) / alongs[:-1]
        is_new_line = (np.abs(gaps.real) > LINE_GAP) | (np.abs(gaps.imag) > LINE_SLACK)
        is_new_line |= np.abs(alongs[1:] / alongs[:-1] - 1) > LINE_SLACK
        is_spaced = np.diff(np.cumsum(glyphs.is_space)[numbers]) > 0
        lines = np.cumsum(np.r_[0, is_new_line])
        words = np.cumsum(np.r_[0, is_new_line | is_spaced | (gaps.real > WORD_GAP)])

        firsts = firsts_of(lines)
        start, along, up = origins[firsts], alongs[firsts], ups[firsts]
        along = np.where((up / along).imag > 0, -along, along)  # right-to-left text may be mirrored
        ends = (np.array([origins, origins + advances]) - start[lines]) / along[lines]
        edges = np.sort(ends.real, axis=0).T
        lefts = np.minimum.reduceat(edges[:, 0], firsts) - 1  # with an em of margin
        cells = np.rint(np.minimum(edges - lefts[lines, None], LONGEST_LINE) * EM).astype(int)
        cells[:, 1] = np.maximum(cells[:, 1], cells[:, 0] + 1)
        widths = np.maximum.reduceat(cells[:, 1], firsts) + EM
        cells += (np.cumsum(widths) - widths)[lines, None]
        corners = start + along * (lefts + 0.5 / EM) + up * (BASELINE - 0.5) / EM
        terms = np.stack([along / EM, -up / EM, corners], axis=1)
        cuts = zip(np.stack([terms.real, terms.imag], axis=1), widths.tolist(), strict=True)
        texts = [glyphs.texts[number] for number in numbers.tolist()]
        spaces = np.r_[glyphs.advances * glyphs.is_space, 0][numbers + 1] / along[lines]
        spaces = np.clip(np.rint(spaces.real * EM), 1 - EM, EM - 1).astype(int)
        return cls(numbers, texts, cells, words, lines, list(cuts), spaces)

    def over_their_ink(self, strip: "Strip") -> "Places":
        """Stretch each word over its space, if the spaces have ink.

        Some versions of Tesseract squeeze a word and its space together into the word's place.
        """
        spaces = np.add.reduceat(self.spaces, self.firsts)
        lefts, rights = self.word_cells.T
        is_between = ~strip.columns_in(self.word_cells)
        ends = np.where(spaces > 0, rights, lefts)
        cells = np.sort(np.c_[ends, ends + spaces][spaces != 0], axis=1)
        is_negative = np.median(strip.pixels[:, ::8]) < strip.pixels[:, ::8].mean()
        ink = (strip.negative if is_negative else strip).strokes[MIDDLE].max(axis=0)
        ink = ink > np.percentile(ink[~is_between], 75) / 3
        in_spaces, room = (sums_in(x[None], cells).sum() for x in (ink * is_between, is_between))
        if in_spaces <= INKED_SPACES * room * ink[~is_between].mean():
            return self
        starts = np.where(spaces > 0, lefts, rights)[self.words, None]
        growth = (1 + np.abs(spaces) / (rights - lefts))[self.words, None]
        return replace(self, cells=np.rint(starts + (self.cells - starts) * growth).astype(int))

    def only(self, chosen: Pixels) -> "Places":
        """Return some of the letters, in the same strip. A gap parts a word in two."""
        numbers = np.flatnonzero(chosen)
        is_new_word = (np.diff(self.words[numbers]) > 0) | (np.diff(numbers) > 1)
        texts, words = list(compress(self.texts, chosen)), np.cumsum(np.r_[0, is_new_word])
        words = words[: len(numbers)]
        glyphs, cells, lines = self.glyphs[chosen], self.cells[chosen], self.lines[chosen]
        return Places(glyphs, texts, cells, words, lines, self.cuts, self.spaces[chosen])

    def every_line(self, step: int) -> tuple["Places", Pixels]:
        """Return one line in `step`, placed in a strip of their own, and that strip's columns."""
        is_chosen = np.arange(len(self.cuts)) % step == 0
        columns = np.repeat(is_chosen, [width for _, width in self.cuts])
        some = self.only(is_chosen[self.lines])
        return replace(some, cells=some.cells - np.cumsum(~columns)[some.cells[:, :1]]), columns

    @cached_property
    def firsts(self) -> Pixels:
        """Each word's first letter."""
        return firsts_of(self.words)

    @cached_property
    def word_cells(self) -> Pixels:
        left, right = self.cells.T
        return np.stack(
            [np.minimum.reduceat(left, self.firsts), np.maximum.reduceat(right, self.firsts)], 1
        )

    @cached_property
    def word_texts(self) -> list[str]:
        """Each as it lies from the left, whichever way it is read."""
        texts = [self.texts[n] for n in np.lexsort([self.cells[:, 0], self.words]).tolist()]
        return ["".join(texts[a:b]) for a, b in pairwise([*self.firsts.tolist(), len(texts)])]

    @cached_property
    def have_digits(self) -> Pixels:
        """Which words have any."""
        return self.count_in_words(np.char.isdigit(self.texts)) > 0

    def count_in_words(self, letters: Pixels) -> Pixels:
        return np.add.reduceat(letters.astype(int), self.firsts)

    def beside(self, letters: Pixels, *, in_word: bool = False) -> Pixels:
        """Say which letters are next to one of these, on the same line or in the same word."""
        is_joined = np.diff(self.words if in_word else self.lines) == 0
        before, after = letters[:-1] & is_joined, letters[1:] & is_joined
        found: Pixels = np.r_[False, before] | np.r_[after, False]
        return found

    def cut_from(self, page: Pixels, page_size: tuple[float, float]) -> "Strip":
        """`page` is in grey, at any resolution, and its size is in points."""
        scales = np.divide(page.shape[::-1], page_size)[:, None]
        how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_CONSTANT, (255,)
        lines = [
            cv2.warpAffine(page, matrix * scales - [0, 0, 0.5], (width, ROWS), None, *how)
            for matrix, width in self.cuts
        ]
        return Strip(np.hstack(lines))


@dataclass(frozen=True)
class Strip:
    pixels: Pixels

    @cached_property
    def strokes(self) -> Pixels:
        """How much darker each pixel is than what lies to both sides of it."""
        return cv2.morphologyEx(self.pixels, cv2.MORPH_BLACKHAT, _STROKE)

    @cached_property
    def negative(self) -> "Strip":
        return Strip(255 - self.pixels)

    def columns_in(self, cells: Pixels) -> Pixels:
        starts, ends = (np.bincount(x, minlength=self.pixels.shape[1] + 1) for x in cells.T)
        return np.cumsum(starts - ends)[:-1] > 0


def sums_in(image: Pixels, cells: Pixels) -> Floats:
    """Sum a strip's rows over each range of columns."""
    running = np.r_[0, np.cumsum(image.sum(axis=0, dtype=float))]
    sums: Floats = running[cells[:, 1]] - running[cells[:, 0]]
    return sums


def greatest_in(image: Pixels, cells: Pixels) -> Floats:
    return np.maximum.reduceat(image.max(axis=0), cells.ravel())[::2].astype(float)


def firsts_of(groups: Pixels) -> Pixels:
    return np.flatnonzero(np.diff(groups, prepend=-1))
