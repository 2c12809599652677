"""What a font's dictionaries in the source say."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.glyphs import ink_box
from screennet.documents.pdf.painting import terms_of
from screennet.documents.pdf.structure.programs.wanted import letters_of
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import Reference, Value

_USUAL_BOX = 0, -0.2, 0.5, 0.8
_PROGRAMS = ("FontFile", "FontFile2", "FontFile3")
# These fix the number of every glyph.
_COLLECTIONS = ("Japan1", "Japan2", "GB1", "CNS1", "Korea1", "KR")


class FontEntries:
    def __init__(self, source: Source, reference: Reference) -> None:
        self.source, self.reference = source, reference
        self.entries = entries = source.entries(reference)
        self.subtype = source.name(entries.get("Subtype"))
        self.is_composite, self.is_type_3 = self.subtype == "Type0", self.subtype == "Type3"
        self.is_subset = source.name(entries.get("BaseFont"))[6:7] == "+"
        inner = [*source.one_or_more(entries.get("DescendantFonts")), None][0]
        self.owner = source.entries(inner) if self.is_composite else entries
        """The dictionary that has the descriptor."""
        self.is_truetype = source.name(self.owner.get("Subtype")) in ("TrueType", "CIDFontType2")
        self.descriptor = source.entries(self.owner.get("FontDescriptor"))
        streams = (x for x in _PROGRAMS if source.is_stream(self.descriptor.get(x)))
        self.program_key = next(streams, "")
        self.program: Reference | None = self.descriptor.get(self.program_key)
        self.encoding = source.entries(entries.get("Encoding"))
        base = self.encoding.get("BaseEncoding") if self.encoding else entries.get("Encoding")
        self.base_encoding = source.name(base) or None
        self.is_identity = source.name(entries.get("Encoding")).startswith("Identity")

    @cached_property
    def differences(self) -> dict[int, str]:
        source, names, code = self.source, {}, 0
        for item in map(source.get, source.items(self.encoding.get("Differences"))):
            if isinstance(item, str):
                names[code] = item
                code += 1
            else:
                code = source.integer(item)
        return names

    @property
    def has_standard_cids(self) -> bool:
        collection = self.source.entries(self.owner.get("CIDSystemInfo"))
        return self.source.text(collection.get("Ordering")) in _COLLECTIONS

    @property
    def is_offered_to_fields(self) -> bool:
        source = self.source
        form = source.entries(source.catalogue.get("AcroForm"))
        offered = source.entries(source.entries(form.get("DR")).get("Font")).values()
        return self.entries in map(source.entries, offered)

    @cached_property
    def widths(self) -> dict[int, Value]:
        """Of a simple font's codes."""
        source, first = self.source, self.source.integer(self.entries.get("FirstChar"))
        return dict(enumerate(source.plain(source.items(self.entries.get("Widths"))), first))

    def metrics(self, key: str, cids: list[int]) -> dict[int, list[Value]]:
        """Read the array W, or W2, which has three numbers for each glyph. `cids` are sorted."""
        source, size = self.source, 3 if key == "W2" else 1
        items, place, found = source.plain(source.items(self.owner.get(key))), 0, {}
        while place + 1 < len(items):
            first, second = source.integer(items[place]), items[place + 1]
            is_listed = isinstance(second, list)
            last = first + len(second) // size - 1 if is_listed else source.integer(second)
            for cid in cids[bisect_left(cids, first) : bisect_right(cids, last)]:
                row, start = (second, (cid - first) * size) if is_listed else (items, place + 2)
                found[cid] = row[start : start + size]
            place += 2 if is_listed else 2 + size
        return found

    @property
    def to_unicode(self) -> bytes:
        return self.source.decoded(self.entries.get("ToUnicode"))

    def text_by_encoding(self, code: int) -> str:
        name = self.differences.get(code)
        if not name and not self.base_encoding:
            return ""
        return next(letters_of(code, name, self.base_encoding), "")

    def box_around(self, codes: Iterable[int]) -> list[int]:
        """Return a `FontBBox` for these glyphs, and for the font's usual height."""
        with self.loaded() as loaded:
            glyphs = (glyph_of(loaded, cid_of(loaded, code)) for code in codes)
            boxes = np.array([_USUAL_BOX, *(ink_box(loaded.font, x) for x in glyphs)])
            matrix = terms_of(loaded.font.t3matrix) if self.is_type_3 else (0.001, 0, 0, 0.001)
        corners = boxes[self.is_type_3 :, [0, 1, 0, 3, 2, 1, 2, 3]].reshape(-1, 2)
        corners = corners @ np.linalg.pinv(np.reshape(matrix[:4], (2, 2)))
        low, high = corners.min(axis=0, initial=0), corners.max(axis=0, initial=0)
        return [*map(math.floor, low), *map(math.ceil, high)]

    def loaded(self) -> AbstractContextManager[Any]:
        return self.source.loaded_font(self.reference)


def cid_of(loaded: Any, code: int) -> int:
    return max(0, int(mupdf.ll_pdf_lookup_cmap(loaded.encoding, code)))


def glyph_of(loaded: Any, cid: int) -> int:
    return int(mupdf.ll_pdf_font_cid_to_gid(loaded, cid))


def glyphs_by_program(loaded: Any, letters: Iterable[str]) -> dict[str, int]:
    """Look letters up in the font program's own map, if it has one."""
    glyphs = {x: mupdf.ll_fz_encode_character(loaded.font, ord(x)) for x in letters}
    return {x: glyph for x, glyph in glyphs.items() if glyph > 0}


def has_ink(loaded: Any, glyph: int) -> bool:
    """Glyph 0 stands for those that are missing."""
    return glyph > 0 and any(ink_box(loaded.font, glyph))
