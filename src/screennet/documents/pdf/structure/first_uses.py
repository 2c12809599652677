"""Fonts whose glyphs are numbered in the order of their first use, as LibreOffice's are.

Such a font spells the first words that are set in it. If those are hidden, then each of their
letters that shows elsewhere would still be in a copy's font, in its place among the others.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.letters import Sight

# Fewer hidden letters in a row tell no word, and are often only the end of a table's cell.
TELLING_LETTERS = 4


class _Use(NamedTuple):
    number: int
    text: str
    shows: bool


class FirstUses:
    def __init__(self) -> None:
        self._used: dict[str, set[int]] = defaultdict(set)
        self._telling: dict[str, set[int]] = defaultdict(set)
        self.telling_pages: set[int] = set()
        """Those that show a glyph whose number tells of hidden words."""

    def add(self, page: int, sight: Sight) -> None:
        """Give it every page, in order."""
        glyphs, shows = sight.glyphs, sight.shows | sight.is_recognised
        for font, places in _by_font(sight).items():
            numbers = glyphs.numbers[places]
            firsts = np.array(places)[np.sort(np.unique(numbers, return_index=True)[1])].tolist()
            uses = (_Use(int(glyphs.numbers[n]), glyphs.texts[n], bool(shows[n])) for n in firsts)
            new = [use for use in uses if use.number not in self._used[font] and use.number >= 0]
            self._used[font].update(use.number for use in new)
            self._telling[font].update(_spelling_hidden_words(new))
            if self._telling[font].intersection(numbers[shows[places]].tolist()):
                self.telling_pages.add(page)


def _by_font(sight: Sight) -> dict[str, list[int]]:
    """Return the places of each font's glyphs. A subset has a name of its own."""
    places: dict[str, list[int]] = defaultdict(list)
    start = 0
    for run in sight.glyphs.painting.runs:
        for span in run.spans():
            places[mupdf.ll_fz_font_name(span.font)] += range(start, start + span.len)
            start += span.len
    return places


def _spelling_hidden_words(uses: list[_Use]) -> Iterator[int]:
    """Yield those of each hidden row that is numbered one by one, but not as an alphabet is."""
    for _, row in groupby(enumerate(uses), lambda placed: placed[1].number - placed[0]):
        letters = (use for _, use in row if use.text.isalnum())
        for shows, alike in groupby(letters, lambda use: use.shows):
            own = list(alike)
            is_alphabet = len({ord(use.text) - use.number for use in own}) == 1
            if not shows and len(own) >= TELLING_LETTERS and not is_alphabet:
                yield from (use.number for use in own)
