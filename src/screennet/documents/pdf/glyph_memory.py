"""Remembering what was measured of a font's glyphs, since a document's pages share their fonts."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from pymupdf import mupdf

# Each is held in memory, and a merged file may have new ones on every page.
MOST_FONTS = 64

_Result = TypeVar("_Result")
# Holding a font keeps another from getting its address.
_FONTS: dict[int, tuple[mupdf.FzFont, dict[object, object]]] = {}


def once_a_glyph(measure: Callable[[Any, int], _Result]) -> Callable[[Any, int], _Result]:
    """Decorate a function of a font and a glyph's number. Its callers hold the lock on MuPDF."""

    @wraps(measure)
    def remembering(font: Any, glyph: int) -> _Result:
        if (address := int(font.this)) not in _FONTS:
            if mupdf.ll_fz_font_t3_procs(font):  # it must not outlive its document
                return measure(font, glyph)
            if len(_FONTS) >= MOST_FONTS:
                forget_fonts()
            _FONTS[address] = mupdf.FzFont(mupdf.ll_fz_keep_font(font)), {}
        known = _FONTS[address][1]
        if (measure, glyph) not in known:
            known[measure, glyph] = measure(font, glyph)
        return cast(_Result, known[measure, glyph])

    return remembering


def forget_fonts() -> None:
    _FONTS.clear()
