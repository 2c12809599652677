"""How much of a font a form field keeps, so that it can be typed in.

A font with no tag may still be a subset, and then lists the letters that were set in it. So more
than the shown glyphs are kept only where the font lacks none of their kind.
"""

import string
from typing import Any

from screennet.documents.pdf.structure.cmaps import meanings_in, text_of_meaning
from screennet.documents.pdf.structure.font_entries import (
    FontEntries,
    cid_of,
    glyph_of,
    glyphs_by_program,
    has_ink,
)

_ASCII = range(33, 127)
# The smallest standard encoding has 149 letters and signs.
LEAST_IN_AN_ENCODING = 140
# In each of Adobe's collections, ASCII starts at about this CID.
_FIRST_ASCII_CID = 2
# A subset that leaves glyphs in their places is mostly empty. So many are looked at.
LEAST_INKED, GLYPHS_LOOKED_AT = 0.8, 300
# A table of widths may leave out those that are the default.
LEAST_WIDTHS_LISTED = 0.75


def codes_for_typing(font: FontEntries) -> set[bytes]:
    """Return a simple font's codes: those of ASCII, or of its encoding, if it has them all."""
    if font.is_subset or font.is_type_3:
        return set()
    widths = font.widths
    with font.loaded() as loaded:
        present = {
            code
            for code in range(256)
            if (widths.get(code) or not widths) and has_ink(loaded, glyph_of(loaded, code))
        }
    if not present.issuperset(_ASCII):
        return set()
    is_full = len(present) >= LEAST_IN_AN_ENCODING
    return {bytes([code]) for code in (range(256) if is_full else [ord(" "), *_ASCII])}


def is_whole_typeface(font: FontEntries) -> bool:
    """Say whether a composite font has all of ASCII in a typeface's order, and no holes."""
    if font.is_subset:
        return False
    with font.loaded() as loaded:
        cids = _ascii_cids(font, loaded)
        alphabet = [cids.get(letter, 0) for letter in string.ascii_lowercase]
        if len(cids) < len(_ASCII) or alphabet != sorted(alphabet):
            return False
        listed = font.metrics("W", sorted(cids.values()))
        if "W" in font.owner and len(listed) < LEAST_WIDTHS_LISTED * len(cids):
            return False
        if font.program is None:
            return True
        count = loaded.font.glyph_count
        sample = [has_ink(loaded, x) for x in range(0, count, count // GLYPHS_LOOKED_AT + 1)]
        has_ascii = all(has_ink(loaded, glyph_of(loaded, cid)) for cid in cids.values())
        return has_ascii and sum(sample) >= LEAST_INKED * len(sample)


def _ascii_cids(font: FontEntries, loaded: Any) -> dict[str, int]:
    letters = list(map(chr, _ASCII))
    if meanings := meanings_in(font.to_unicode, range(2**16)):
        codes = {text_of_meaning(meanings[code]): code for code in sorted(meanings, reverse=True)}
        return {x: cid_of(loaded, codes[x]) for x in letters if x in codes}
    if font.has_standard_cids:
        return {x: cid for cid, x in enumerate(letters, _FIRST_ASCII_CID)}
    return glyphs_by_program(loaded, letters)
