"""Which glyphs of its program a font needs, and whether the others can be taken out."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from screennet.documents.pdf.structure.font_entries import FontEntries, cid_of, glyph_of, has_ink
from screennet.documents.pdf.structure.programs import Wanted, can_cut
from screennet.documents.pdf.structure.renumbering import TellingFontError
from screennet.documents.pdf.structure.syntax import Reference

EVERY_CID = range(2**16)


def wanted_for(font: FontEntries, codes: Collection[bytes] | None) -> Wanted:
    """For a font that keeps its codes. A composite one keeps all of them if they are None."""
    wanted, numbers = Wanted(is_whole=codes is None), sorted(set(map(int.from_bytes, codes or ())))
    with font.loaded() as loaded:
        if font.is_composite:
            found = {0, *(cid_of(loaded, code) for code in numbers)}
            wanted.cids.update(numbers := list(EVERY_CID) if codes is None else sorted(found))
            has_map = font.source.decoded(font.owner.get("CIDToGIDMap"))
            wanted.keeps_numbers = not (has_map and font.is_truetype)
        else:
            wanted.codes.update((x, font.differences.get(x), font.base_encoding) for x in numbers)
        wanted.glyphs += (glyph_of(loaded, number) for number in numbers)
    if not font.is_composite:
        texts = (font.text_by_encoding(code) or chr(code) for code in numbers)
        pairs = zip(wanted.glyphs, texts, strict=True)
        wanted.letters = {glyph: x for glyph, x in pairs if glyph > 0 and x.isalnum()}
    return wanted


def wanted_as_renumbered(font: FontEntries, numbers: Mapping[int, int]) -> Wanted:
    with font.loaded() as loaded:
        codes = {numbers[old]: (old, glyph_of(loaded, old)) for old in sorted(numbers)}
    return Wanted(renumbered=codes, is_composite=font.is_composite)


class TrialCuts:
    """Programs are cut when all pages are known. A page must learn earlier if that will fail."""

    def __init__(self) -> None:
        self._wanted: dict[Reference, Wanted] = defaultdict(Wanted)
        self.uncut: set[Reference] = set()
        """The programs that stay as they are, since they have nothing more to tell."""

    def check(self, font: FontEntries, program: Reference, wanted: Wanted) -> None:
        """Raise unless a program can be cut to these glyphs, and those that other fonts need."""
        data, together = font.source.decoded(program), Wanted()
        if wanted.renumbered is not None:
            if not can_cut(data, wanted):
                raise TellingFontError("a font cannot be cut down")
        elif program not in self.uncut:
            together.add(self._wanted[program])
            together.add(wanted)
            if can_cut(data, together):
                self._wanted[program] = together
            elif _are_all_in_order(font, wanted.glyphs):
                self.uncut.add(program)
            else:
                raise TellingFontError("a font cannot be cut down")


def _are_all_in_order(font: FontEntries, glyphs: list[int]) -> bool:
    with font.loaded() as loaded:
        inked = (x for x in range(1, loaded.font.glyph_count) if has_ink(loaded, x))
        shown = [x for x in dict.fromkeys(glyphs) if x > 0 and has_ink(loaded, x)]
        return bool(shown) and all(x == next(inked, None) for x in [*shown, None])
