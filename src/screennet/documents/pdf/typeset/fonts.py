"""A font's codes and widths, as MuPDF reads them. It has the standard fonts and CMaps built in."""

import ctypes
import re
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.glyph_memory import MOST_FONTS, forget_fonts
from screennet.documents.pdf.glyphs import ink_box
from screennet.documents.pdf.objects import entries_of, entry, load_font
from screennet.documents.pdf.typeset.paints import Resource
from screennet.documents.pdf.typeset.source import data_of, syntax_of
from screennet.imaging.arrays import Pixels

# A pixel with less of 255 is only the blur of a glyph's edge.
FAINTEST_INK = 64
# A Type 3 glyph may be of any size.
MOST_INK_PX = 512


class Glyph(NamedTuple):
    code: bytes
    number: int
    """In the font's program. It is -1 if the code stands for nothing."""
    text: str
    """Empty if the font gives none, or several letters."""
    width: float
    """As a share of the font's size. In vertical writing it is negative."""
    origin: complex
    """From the pen. It is 0 except in vertical writing."""


class Ink(NamedTuple):
    """A glyph's pixels, and where the first of them is from its origin."""

    pixels: Pixels
    left: int
    top: int

    def touches(self, other: "Ink", step: complex) -> bool:
        x, y = other.left + int(step.real) - self.left, other.top + int(step.imag) - self.top
        own = self.pixels[max(y, 0) :, max(x, 0) :]
        theirs = other.pixels[max(-y, 0) :, max(-x, 0) :]
        height, width = np.minimum(own.shape, theirs.shape)
        return bool((own[:height, :width] & theirs[:height, :width]).any())


class Fonts:
    """A document's fonts. MuPDF need not load one again while it is here."""

    def __init__(self) -> None:
        self._fonts: dict[bytes, Font] = {}

    def of(self, document: Any, source: Any) -> "Font":
        if (key := syntax_of(source)) not in self._fonts:
            self._fonts[key] = Font(document, source)
        return self._fonts[key]

    def end_page(self) -> None:
        """A Type 3 font may use its page's resources, and one with no number is its page's own."""
        is_full = len(self._fonts) > MOST_FONTS
        for key, font in list(self._fonts.items()):
            if is_full or font.is_type_3 or not key.endswith(b" R"):
                self._fonts.pop(key).close()

    def close(self) -> None:
        while self._fonts:
            self._fonts.popitem()[1].close()
        forget_fonts()


class Font:
    def __init__(self, document: Any, source: Any) -> None:
        self.resource = Resource("Font", syntax_of(source))
        self._source = source
        self._loaded = load_font(document, source)
        self.program = self._loaded.font
        self.is_vertical = bool(self._loaded.wmode)
        self.is_type_3 = bool(mupdf.ll_fz_font_t3_procs(self.program))
        is_composite = mupdf.pdf_to_name(entry(source, "Subtype")) == "Type0"
        is_identity = mupdf.pdf_to_name(entry(source, "Encoding")).startswith("Identity-")
        self._code_length = 1 if not is_composite else 2 if is_identity else None
        self._glyphs: dict[bytes, Glyph] = {}

    def close(self) -> None:
        mupdf.ll_pdf_drop_font(self._loaded)

    def glyphs_in(self, string: bytes) -> list[Glyph]:
        if (length := self._code_length) == len(string):  # as most are, in a kerned line
            return [self._glyphs.get(string) or self._learn(string)]
        if length:
            codes = [string[at : at + length] for at in range(0, len(string), length)]
        else:
            codes = self._codes_in(string)
        return [self._glyphs.get(code) or self._learn(code) for code in codes]

    def has_ink(self, glyph: Glyph) -> bool:
        left, _, right, _ = ink_box(self.program, glyph.number)
        return right > left

    def ink_of(self, number: int, across: complex, up: complex) -> Ink:
        """Draw a glyph with these axes, in pixels. Its edge is spread by a pixel."""
        matrix = mupdf.FzMatrix(across.real, across.imag, up.real, up.imag, 0, 0)
        reach = mupdf.FzIrect(-MOST_INK_PX, -MOST_INK_PX, MOST_INK_PX, MOST_INK_PX)
        drawn = mupdf.FzPixmap(
            mupdf.ll_fz_render_glyph_pixmap(
                self.program, number, matrix.internal(), reach.internal(), 8
            )
        )
        if not drawn.m_internal or not drawn.w() * drawn.h():
            return Ink(np.zeros((0, 0), bool), 0, 0)
        samples = np.frombuffer(mupdf.fz_pixmap_samples_memoryview(drawn), np.uint8)
        is_inked = samples.reshape(drawn.h(), drawn.w(), -1)[..., -1] > FAINTEST_INK
        spread = np.zeros(np.add(is_inked.shape, 1), bool)
        spread[:-1, :-1] = is_inked
        spread[1:] |= spread[:-1]
        spread[:, 1:] |= spread[:, :-1]
        return Ink(spread, drawn.x(), drawn.y())

    @cached_property
    def space_widths(self) -> set[float]:
        """Of each code that an extractor may take for this font's space."""
        firsts = (bytes([last]).rjust(self._code_length or 1, b"\0") for last in range(256))
        found = (code for code in firsts if code == b" " or self._text_of(self._cid(code)) == " ")
        return {self._learn(code).width for code in found}

    def draws_with(self, *operators: str) -> bool:
        """Say whether any glyph of a Type 3 font uses one of these operators."""
        wanted = re.compile(rf"(?<![^\s\])>])({'|'.join(operators)})(?![^\s/])".encode())
        procedures = (data_of(x) for _, x in entries_of(entry(self._source, "CharProcs")))
        # An inline image's data may hold any bytes.
        return any(wanted.search(re.sub(rb"(?s)\sID\s.*\sEI\b", b" ", x)) for x in procedures)

    @property
    def has_resources(self) -> bool:
        return bool(mupdf.pdf_is_dict(entry(self._source, "Resources")))

    def _codes_in(self, string: bytes) -> list[bytes]:
        memory, codes, at = memoryview(bytearray(string + b"\0")), [], 0
        end = mupdf.python_mutable_buffer_data(memory[len(string) :])
        while at < len(string):
            start = mupdf.python_mutable_buffer_data(memory[at:])
            length, _ = mupdf.ll_pdf_decode_cmap(self._loaded.encoding, start, end)
            codes.append(string[at : at + length])
            at += length
        return codes

    def _cid(self, code: bytes) -> int:
        return int(mupdf.ll_pdf_lookup_cmap(self._loaded.encoding, int.from_bytes(code)))

    def _learn(self, code: bytes) -> Glyph:
        loaded, cid = self._loaded, self._cid(code)
        if cid < 0 or len(code) < (self._code_length or 1):
            glyph = Glyph(code, -1, "", 0, 0)
        else:
            if self.is_vertical:
                metrics = mupdf.ll_pdf_lookup_vmtx(loaded, cid)
                origin = -complex(metrics.x, metrics.y) / 1000
            else:
                metrics, origin = mupdf.ll_pdf_lookup_hmtx(loaded, cid), 0
            number = mupdf.ll_pdf_font_cid_to_gid(loaded, cid)
            glyph = Glyph(code, number, self._text_of(cid), metrics.w / 1000, origin)
        self._glyphs[code] = glyph
        return glyph

    def _text_of(self, cid: int) -> str:
        if cid < 0:
            return ""
        loaded = self._loaded
        point = mupdf.ll_pdf_lookup_cmap(loaded.to_unicode, cid) if loaded.to_unicode else -1
        if point <= 0 and cid < loaded.cid_to_ucs_len:
            point = (ctypes.c_ushort * (cid + 1)).from_address(int(loaded.cid_to_ucs))[cid]
        return chr(point) if 0 < point <= 0x10FFFF else ""
