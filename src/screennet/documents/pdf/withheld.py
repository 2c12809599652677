"""Keeping hidden words out of what a copy has beside its pages: bookmarks, addresses, a title."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote

import cv2
import numpy as np
import pymupdf

from screennet.documents.pdf.letters import Wording
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, halved

# A black-out is a box no lighter than this, and dark for this share: the rest is its label.
DARKEST_BAR, BAR_SHARE, SOLID_SHARE = 64, 0.7, 0.97
# In points. One with a label is of a line or two, and a larger dark area is a picture or a panel.
LEAST_BAR, TALLEST_LABELLED_BAR = (22, 6), 48
# A word of fewer letters tells nothing by itself.
TELLING_LENGTH = 3
# The lengths of a word that is looked for within others. A shorter one is there by chance.
INNER_LENGTHS = 4, 30

# A number, a word, or one character of a script that has no spaces.
_WORD = re.compile(r"\d+|[\u2e80-\U0003ffff]|[^\W\d_\u2e80-\U0003ffff]+")


@dataclass(frozen=True)
class PageSecrets:
    """What a page shows and hides."""

    shown: str
    hidden: Sequence[str]
    hidden_at: Sequence[complex]
    bars: Sequence[pymupdf.Rect]
    """Black-outs. The words under them may be gone from the page, and still be in a bookmark."""

    @classmethod
    def of(cls, wording: Wording, pixels: Pixels, bounds: pymupdf.Rect) -> "PageSecrets":
        letters = wording.letters
        steps = np.abs(np.diff(letters.origins, axis=0)).sum(axis=1)
        texts = list(letters.texts)
        for number in np.flatnonzero(steps > 1.3 * letters.sizes[:-1]).tolist():
            texts[number] += " "  # the end of a line
        # A large letter's stroke is not a black-out.
        boxes = letters.boxes
        bars = [
            pymupdf.Rect(bar.tolist())
            for bar in _bars(pixels, bounds)
            if not ((boxes[:, :2] <= bar[:2] + 1) & (bar[2:] - 1 <= boxes[:, 2:])).all(axis=1).any()
        ]
        return cls("".join(texts), wording.hidden, wording.hidden_at, bars)

    def covers(self, area: pymupdf.Rect) -> bool:
        """Say whether something is hidden in an area, as under a link."""
        left, top, right, bottom = area
        return any(abs(bar & area) > abs(area) / 4 for bar in self.bars) or any(
            left <= at.real <= right and top <= at.imag <= bottom for at in self.hidden_at
        )

    def gives_away(self, text: str) -> bool:
        if not (self.hidden or self.bars):
            return False
        shown, hidden = self._phrases
        return _tells(text, hidden) or (bool(self.bars) and not _is_within(text, shown))

    @cached_property
    def _phrases(self) -> tuple[set[str], set[str]]:
        shown = _phrases(self.shown)
        return shown, _phrases(*self.hidden) - shown


@dataclass
class Secrets:
    """Those of the pages that a copy has, by their numbers from 0."""

    is_excerpt: bool
    pages: dict[int, PageSecrets] = field(default_factory=dict)
    looks_within_words: bool = False
    """As in txtFalconPrice. It is false for the schemes whose copies were made without it."""

    def are_in(self, text: str, page: int | None = None) -> bool:
        """Say whether a text has words that are hidden everywhere, or on the page it stands for."""
        if page in self.pages and self.pages[page].gives_away(text):
            return True
        if self.looks_within_words and self._hidden:
            unseen = (word for word in _words(unquote(text)) if word not in self._shown)
            if any(not self._hidden.isdisjoint(_stretches(word)) for word in unseen):
                return True
        return bool(self._hidden) and _tells(unquote(text), self._hidden)

    def may_be_in_description(self, text: str) -> bool:
        """A title or an author stands for the whole document, and any black-out may be of it."""
        is_unsure = self.is_excerpt or any(page.bars for page in self.pages.values())
        return self.are_in(text) or (is_unsure and not _is_within(text, self._shown))

    def shows(self, text: str) -> bool:
        """Say whether every word of a text can be read on some page."""
        return _is_within(text, self._shown)

    @cached_property
    def _shown(self) -> set[str]:
        return _phrases(*(page.shown for page in self.pages.values()))

    @cached_property
    def _hidden(self) -> set[str]:
        hidden = _phrases(*(passage for page in self.pages.values() for passage in page.hidden))
        return hidden and hidden - self._shown


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text.casefold())
    return _WORD.findall(re.sub("[\u0300-\u036f]", "", plain))


def _phrases(*texts: str) -> set[str]:
    """Return each word, and each two in a row as an address would join them."""
    found: set[str] = set()
    for words in map(_words, texts):
        found.update(words, map("".join, pairwise(words)))
    return found


def _stretches(word: str) -> Iterator[str]:
    shortest, longest = INNER_LENGTHS
    for length in range(shortest, min(len(word), longest) + 1):
        yield from (word[start : start + length] for start in range(len(word) - length + 1))


def _tells(text: str, hidden: set[str]) -> bool:
    shared = _phrases(text) & hidden
    return any(len(x) >= (TELLING_LENGTH if x.isascii() else 2) for x in shared)


def _is_within(text: str, shown: set[str]) -> bool:
    return shown.issuperset(_words(text))


def _bars(pixels: Pixels, bounds: pymupdf.Rect) -> Pixels:
    size = max(1, round(bounds.width)), max(1, round(bounds.height))
    grey = cv2.resize(halved(as_grey(pixels), size), size, interpolation=cv2.INTER_LINEAR)
    # Without the thin strokes, a bar is parted from the letters and rules that touch it.
    dark = cv2.compare(grey, np.array([DARKEST_BAR]), cv2.CMP_LE)
    if not cv2.erode(dark, np.ones((3, 3), np.uint8)).any():
        return np.empty((0, 4))
    dark = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    left, top, width, height, area = cv2.connectedComponentsWithStats(dark)[2][1:].T
    short, long = np.sort([width, height], axis=0)  # the page may be turned
    may_have_label = (short <= TALLEST_LABELLED_BAR) & (long >= 2 * short)
    is_bar = (long >= LEAST_BAR[0]) & (short >= LEAST_BAR[1])
    is_bar &= area >= np.where(may_have_label, BAR_SHARE, SOLID_SHARE) * width * height
    # What reaches the page's edge is a scanner's shadow, or a band of the design.
    is_bar &= (left > 0) & (top > 0) & (left + width < size[0]) & (top + height < size[1])
    bars: Pixels = np.c_[left, top, left + width, top + height][is_bar]
    return bars
