"""What keeps a font that is numbered by first use from spelling words that a copy does not show."""

import string
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from fontTools import agl
from pymupdf import mupdf

from screennet.documents.pdf.glyphs import ink_box
from screennet.documents.pdf.structure import first_uses
from screennet.documents.pdf.structure.cmaps import meanings_in, text_of_meaning
from screennet.documents.pdf.structure.font_entries import (
    FontEntries,
    cid_of,
    glyph_of,
    glyphs_by_program,
    has_ink,
)
from screennet.documents.pdf.structure.programs import Wanted, can_renumber
from screennet.documents.pdf.structure.source import UnfitError
from screennet.documents.pdf.structure.typing_fonts import codes_for_typing, is_whole_typeface

_SPACE = ord(" ")
_PRINTABLE = range(33, 127)
# The start of a numbering is enough to tell its kind.
NUMBERS_LOOKED_AT = 256


class TellingFontError(UnfitError):
    """A font that cannot be cut down or renumbered would spell words that are not shown."""


class Renumbering:
    """Gives each glyph a new code when a copy first shows it."""

    def __init__(self, size: int, first: int, spaces: Iterable[bytes]) -> None:
        """Count from where the source does, since unknown letters are extracted as their codes."""
        self._size = size
        # Viewers take code 32 for a space, and CID 0 for a missing glyph.
        self.numbers = {x[0]: _SPACE for x in sorted(spaces)[:1]} if size == 1 else {0: 0}
        """From the source's codes to the copy's."""
        taken, first = set(self.numbers.values()), max(1, min(first, _PRINTABLE.start))
        self._free = (x for x in chain(range(first, 256**size), range(first)) if x not in taken)

    def show(self, codes: Iterable[bytes]) -> dict[bytes, bytes]:
        new = {}
        for code in codes:
            if (old := int.from_bytes(code)) not in self.numbers:
                self.numbers[old] = next(self._free)
            new[code] = self.numbers[old].to_bytes(self._size)
        return new


class OrderCheck:
    """Lets a font keep its codes for as long as a copy first shows its glyphs in their order."""

    def __init__(self, font: FontEntries, spaces: Iterable[bytes]) -> None:
        self._font, self._known = font, set(spaces)
        self._highest, self._misplaced = -1, 0

    def show(self, codes: Iterable[bytes]) -> dict[bytes, bytes]:
        new = [code for code in dict.fromkeys(codes) if code not in self._known]
        highest, misplaced = self._highest, self._misplaced
        with self._font.loaded() as loaded:
            for cid in (cid_of(loaded, int.from_bytes(code)) for code in new):
                highest, misplaced = max(highest, cid), misplaced + (cid < highest)
        if misplaced >= first_uses.LEAST_TELLING:
            raise TellingFontError("a font would spell words that are not shown")
        self._highest, self._misplaced = highest, misplaced
        self._known.update(new)
        return {}


def guard_for(font: FontEntries, spaces: Iterable[bytes]) -> Renumbering | OrderCheck | None:
    """A font needs neither if its codes are known to come from an encoding or from its typeface."""
    if font.is_composite and (font.program is None or font.has_standard_cids):
        return None
    with font.loaded() as loaded:
        glyphs = _first_glyphs(font, loaded)
        texts = _texts_of_loose_codes(font, loaded, glyphs)
    is_explained = _is_explained(font, texts)
    if is_explained and not _needs_no_codes(font, texts):
        return None
    if font.is_type_3 or _can_be_renumbered(font, glyphs):
        return Renumbering(1 + font.is_composite, min(glyphs, default=1), spaces)
    return None if is_explained else OrderCheck(font, spaces)


def _first_glyphs(font: FontEntries, loaded: Any) -> dict[int, int]:
    """Return the glyph of each low code, or CID, that has one."""
    if font.is_type_3:
        drawn = font.source.entries(font.entries.get("CharProcs"))
        return {
            code: code for code, x in font.differences.items() if x in drawn and 0 <= code < 256
        }
    glyphs = {x: glyph_of(loaded, x) for x in range(NUMBERS_LOOKED_AT)}
    return {code: glyph for code, glyph in glyphs.items() if glyph > 0}


def _texts_of_loose_codes(
    font: FontEntries, loaded: Any, glyphs: Mapping[int, int]
) -> dict[int, str]:
    """Return the text, if it is known, of each code that no standard encoding accounts for."""
    texts = _texts(font, loaded, glyphs)
    if font.is_type_3 or font.program:
        inked = (code for code, x in glyphs.items() if font.is_type_3 or has_ink(loaded, x))
        texts = {code: texts.get(code, "") for code in inked}
    else:  # its encoding may list letters that were never used
        texts = {code: text for code, text in texts.items() if text and text.isascii()}
    if font.is_composite:
        return texts
    if all(code in texts and not texts[code] for code in _PRINTABLE):
        # Quartz counts from "!" too, so only the shapes tell that it is ASCII with no names.
        boxes = {chr(code): ink_box(loaded.font, glyphs[code]) for code in _PRINTABLE}
        if first_uses.look_like_their_letters(boxes):
            return {}
    return {code: text for code, text in texts.items() if not first_uses.is_usual(code, text)}


def _is_explained(font: FontEntries, texts: Mapping[int, str]) -> bool:
    """Say whether there is evidence that these codes were not given out as letters were used."""
    if len(texts) < first_uses.LEAST_TELLING or (font.is_composite and is_whole_typeface(font)):
        return True
    letters = {code: text for code, text in texts.items() if text.isalnum() and len(text) == 1}
    if len(letters) >= first_uses.LEAST_TELLING:
        return first_uses.are_in_a_typefaces_order(letters)
    unknown = [code for code, text in texts.items() if not text]
    if font.is_composite:
        return len(unknown) < first_uses.LEAST_TELLING
    # Extractors take such codes for letters, which is right for TeX's bitmap fonts.
    return not first_uses.are_counted_off(texts if unknown else ())


def _needs_no_codes(font: FontEntries, texts: Mapping[int, str]) -> bool:
    """Say whether new codes would lose nothing. It then gets them, whatever the evidence."""
    if sum(map(str.isalnum, texts.values())) < first_uses.LEAST_TELLING:
        return False
    if font.is_composite:
        return bool(font.to_unicode) and not (font.is_offered_to_fields and is_whole_typeface(font))
    return all(texts.values()) and not (font.is_offered_to_fields and codes_for_typing(font))


def _texts(font: FontEntries, loaded: Any, glyphs: Mapping[int, int]) -> dict[int, str]:
    texts = {}
    if not font.is_composite:
        is_named = not font.is_type_3 and font.subtype != "TrueType"
        for code, glyph in glyphs.items():
            texts[code] = font.text_by_encoding(code)
            if is_named and not texts[code]:
                texts[code] = agl.toUnicode(mupdf.ll_fz_get_glyph_name2(loaded.font, glyph))
    elif not font.to_unicode:
        known = {x: y for y, x in glyphs_by_program(loaded, string.ascii_letters).items()}
        texts = {cid: known[glyph] for cid, glyph in glyphs.items() if glyph in known}
    has_own_codes = font.is_composite and not font.is_identity
    codes = range(2**16 if has_own_codes else NUMBERS_LOOKED_AT)
    for code, meaning in meanings_in(font.to_unicode, codes).items():
        if (cid := cid_of(loaded, code)) in glyphs:
            texts[cid] = text_of_meaning(meaning)
    return texts


def _can_be_renumbered(font: FontEntries, glyphs: Mapping[int, int]) -> bool:
    if font.program is None or (font.is_composite and not font.is_identity):
        return False
    trial = Wanted(renumbered=dict(enumerate(glyphs.items(), font.is_composite)))
    trial.is_composite = font.is_composite
    return can_renumber(font.source.decoded(font.program), trial, is_truetype=font.is_truetype)
