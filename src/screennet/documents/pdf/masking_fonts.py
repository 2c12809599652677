"""Fonts that draw one shape, such as a block or a dot, for many letters, and so hide their text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.coverage import coverage_of
from screennet.documents.pdf.glyph_memory import once_a_glyph
from screennet.documents.pdf.glyphs import Glyphs, ink_box
from screennet.imaging.arrays import Pixels

# A true font gives one shape to fewer letters than this, as it may to I, l and 1.
MANY_LETTERS = 4
# A shape is stretched to a square of so many pixels, so blocks of any width are one shape.
SIDE = 12
# So many levels of coverage count as one, which absorbs rounding.
LEVELS_ALIKE = 16
# Alphabets share shapes, as the Latin, Greek and Cyrillic A do, so each block of so many code
# points is counted alone. Ideographs are spread over many blocks, and are counted together.
_BLOCK, _FIRST_IDEOGRAPH = 128, 0x2E80


def masked_glyphs(glyphs: Glyphs, chosen: Pixels) -> Pixels:
    """Say which of the `chosen` glyphs have a shape that their font gives to many letters."""
    numbers = np.flatnonzero(chosen & glyphs.has_ink)
    # To save time, one glyph stands for all that have its text and the size of its ink.
    boxes, codes = glyphs.boxes[numbers], np.array(glyphs.texts, "U1").view(np.uint32)[numbers]
    extents = np.rint(1000 * (boxes[:, 2:] - boxes[:, :2]) / glyphs.sizes[numbers, None])
    kinds = codes + 1j * (extents @ [1e6, 1])
    _, firsts, which = np.unique(kinds, return_index=True, return_inverse=True)
    shapes = dict(_shapes_of(glyphs, numbers[firsts]))

    letters = defaultdict(set)
    for number, shape in shapes.items():
        if glyphs.texts[number].isalnum() and any(shape[1]):
            plain = unicodedata.normalize("NFD", glyphs.texts[number].lower())
            plain = plain[0] if ord(plain[0]) < _BLOCK else plain
            letters[shape, min(ord(plain[0]), _FIRST_IDEOGRAPH) // _BLOCK].add(plain)
    masks = {shape for (shape, _), some in letters.items() if len(some) >= MANY_LETTERS}
    found = np.zeros(len(glyphs), bool)
    found[numbers] = np.array([shapes[n] in masks for n in numbers[firsts].tolist()], bool)[which]
    return found


def _shapes_of(glyphs: Glyphs, numbers: Pixels) -> Iterator[tuple[int, tuple[int, bytes]]]:
    """Yield each glyph's number, with its font and its drawing."""
    for number in numbers.tolist():
        font = int(glyphs.font_numbers[number])
        yield number, (font, _drawn(glyphs.fonts[font], int(glyphs.numbers[number])))


@once_a_glyph
def _drawn(font: Any, glyph: int) -> bytes:
    left, top, right, bottom = ink_box(font, glyph)
    across, up = SIDE / (right - left), SIDE / (bottom - top)
    placing = mupdf.FzMatrix(across, 0, 0, up, -left * across, -top * up)
    text = mupdf.fz_new_text()
    mupdf.ll_fz_show_glyph(
        text.m_internal, font, placing.internal(), glyph, 0, 0, 0, 0, mupdf.FZ_LANG_UNSET
    )
    return (coverage_of(text, SIDE, SIDE) // LEVELS_ALIKE).tobytes()
