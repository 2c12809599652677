"""What letters look like in plain typefaces, in any script."""

import unicodedata
from functools import cache, lru_cache
from typing import Any

import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.coverage import coverage_of
from screennet.documents.pdf.recognised.strip import BASELINE, EM, ROWS
from screennet.imaging.arrays import Pixels

TYPEFACES = ("Helvetica", "Times-Roman", "Courier", "Times-Italic", "Helvetica-BoldOblique")

_INDIC = frozenset(map(chr, range(0x0900, 0x0A80)))
# Vowel signs that are written to the left of the consonant which they follow.
_LEADING_VOWELS = frozenset("\u093f\u09bf\u09c7\u09c8\u0a3f\u0abf\u0bc6\u0bc7\u0bc8")
_FORMS = {
    (False, False): "<isolated>",
    (False, True): "<initial>",
    (True, True): "<medial>",
    (True, False): "<final>",
}


@lru_cache(1 << 15)
def drawn_letter(letter: str, face: str) -> Pixels:
    """Draw one letter's ink as in a strip, as wide as its advance. MuPDF finds a font for it."""
    text, start = mupdf.fz_new_text(), mupdf.FzMatrix(EM, 0, 0, -EM, 0, BASELINE)
    letter = letter if letter.isprintable() else " "
    end = mupdf.fz_show_string(text, _font(face), start, letter, 0, 0, 0, mupdf.FZ_LANG_UNSET)
    ink = coverage_of(text, max(1, round(end.e)), ROWS)
    if letter in _INDIC:  # the bar that joins these letters is not among a strip's strokes
        ink -= ink.min(axis=1, keepdims=True)
    return ink


def are_unspaced(letters: list[str]) -> Pixels:
    """Say which are of scripts that need no spaces: Thai and its neighbours, and Chinese."""
    texts = np.array(letters)
    found: Pixels = (texts >= "\u2e80") & (texts < "\ufb00")
    return found | ((texts >= "\u0e00") & (texts < "\u10a0"))


def as_written(letters: list[str], words: list[int]) -> list[str]:
    """Give letters, listed from the left, the shapes and the order in which they are written."""
    if max(letters) < "\u0600":
        return letters
    forms, letters = _arabic_forms(), list(letters)
    # Whether each letter joins the one to its left.
    joins = [False] * (len(letters) + 1)
    for n in range(1, len(letters)):
        if words[n] != words[n - 1]:
            continue
        joins[n] = (letters[n], "<initial>") in forms and (letters[n - 1], "<final>") in forms
        if letters[n] in _LEADING_VOWELS:
            letters[n - 1], letters[n] = letters[n], letters[n - 1]
    return [forms.get((x, _FORMS[joins[n + 1], joins[n]]), x) for n, x in enumerate(letters)]


@cache
def _arabic_forms() -> dict[tuple[str, str], str]:
    shapes = map(chr, [*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEF5)])
    parts = ((shape, unicodedata.decomposition(shape).split()) for shape in shapes)
    return {(chr(int(x[1], 16)), x[0]): shape for shape, x in parts if len(x) == 2}


@cache
def _font(face: str) -> Any:
    return mupdf.fz_new_base14_font(face)
