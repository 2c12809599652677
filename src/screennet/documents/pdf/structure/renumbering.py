"""What keeps a font that is numbered by first use from spelling words that a copy does not show."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from fontTools import agl
from pymupdf import mupdf

from screennet.documents.pdf.glyphs import ink_box
from screennet.documents.pdf.structure import first_uses
from screennet.documents.pdf.structure.cmaps import meanings_in, text_of_meaning
from screennet.documents.pdf.structure.font_entries import FontEntries
from screennet.documents.pdf.structure.programs import Wanted, can_renumber
from screennet.documents.pdf.structure.source import UnfitError

_SPACE = ord(" ")
_PRINTABLE = range(33, 127)
# Different shapes among the glyphs that are looked at. Latin text uses fewer.
LEAST_SHAPES_OF_A_TYPEFACE = 150
# These fix the number of every glyph.
_COLLECTIONS = ("Japan1", "Japan2", "GB1", "CNS1", "Korea1", "KR")


class TellingFontError(UnfitError):
    """A font that cannot be renumbered would spell words that are not shown."""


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
    """A font whose codes come from an encoding or from its typeface needs neither."""
    with font.loaded() as loaded:
        glyphs = _first_glyphs(font, loaded)
        if not _may_be_by_first_use(font, loaded, glyphs):
            return None
    if font.is_type_3 or _can_be_renumbered(font, glyphs):
        return Renumbering(1 + font.is_composite, min(glyphs), spaces)
    return OrderCheck(font, spaces)


def cid_of(loaded: Any, code: int) -> int:
    return max(0, int(mupdf.ll_pdf_lookup_cmap(loaded.encoding, code)))


def glyph_of(loaded: Any, cid: int) -> int:
    return int(mupdf.ll_pdf_font_cid_to_gid(loaded, cid))


def _first_glyphs(font: FontEntries, loaded: Any) -> dict[int, int]:
    """Return the glyph of each low code, or CID, that has one."""
    if font.is_type_3:
        drawn = font.source.entries(font.entries.get("CharProcs"))
        return {
            code: code for code, x in font.differences.items() if x in drawn and 0 <= code < 256
        }
    glyphs = {x: glyph_of(loaded, x) for x in range(first_uses.NUMBERS_LOOKED_AT)}
    return {code: glyph for code, glyph in glyphs.items() if glyph > 0}


def _may_be_by_first_use(font: FontEntries, loaded: Any, glyphs: Mapping[int, int]) -> bool:
    is_drawn_by_file = font.is_type_3 or font.program is not None
    if font.is_composite:
        collection = font.source.entries(font.owner.get("CIDSystemInfo"))
        if not is_drawn_by_file or font.source.text(collection.get("Ordering")) in _COLLECTIONS:
            return False
        if _is_whole_typeface(font, loaded):
            return False
    texts = _texts(font, loaded, glyphs)
    if not is_drawn_by_file:  # its encoding may list letters that were never used
        texts = {code: text for code, text in texts.items() if text.isascii()}
    if first_uses.are_like_words(first_uses.steps_between(texts)):
        return True
    if not is_drawn_by_file or any(map(str.isalnum, texts.values())):
        return False
    boxes = {code: ink_box(loaded.font, glyph) for code, glyph in glyphs.items()}
    inked = {code for code, (left, _, right, _) in boxes.items() if right > left}
    is_ascii = not font.is_composite and inked.issuperset(_PRINTABLE)
    return not is_ascii and first_uses.are_counted_off(inked)


def _is_whole_typeface(font: FontEntries, loaded: Any) -> bool:
    """Its designer's order can jump about as words do. A subset has a tag, such as `ABCDEF+`."""
    if font.is_subset:
        return False
    shapes = {tuple(ink_box(loaded.font, glyph)) for glyph in range(first_uses.NUMBERS_LOOKED_AT)}
    return len(shapes) >= LEAST_SHAPES_OF_A_TYPEFACE


def _texts(font: FontEntries, loaded: Any, glyphs: Mapping[int, int]) -> dict[int, str]:
    texts = {}
    if not font.is_composite:
        is_named = not font.is_type_3 and font.subtype != "TrueType"
        for code, glyph in glyphs.items():
            texts[code] = font.text_by_encoding(code)
            if is_named and not texts[code]:
                texts[code] = agl.toUnicode(mupdf.ll_fz_get_glyph_name2(loaded.font, glyph))
    has_own_codes = font.is_composite and not font.is_identity
    codes = range(2**16 if has_own_codes else first_uses.NUMBERS_LOOKED_AT)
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
