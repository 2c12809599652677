"""Reading the resources that change the graphics state: colours and ExtGStates."""

from typing import Any

from pymupdf import mupdf

from screennet.documents.pdf.objects import entries_of, entry, items_of
from screennet.documents.pdf.painting import Matrix
from screennet.documents.pdf.typeset.geometry import UNMOVED, inverse, then
from screennet.documents.pdf.typeset.paints import Resource, State
from screennet.documents.pdf.typeset.source import SourcePage, numbers_of, syntax_of

BLENDS = {
    *("Normal", "Multiply", "Screen", "Overlay", "Darken", "Lighten", "ColorDodge", "ColorBurn"),
    *("HardLight", "SoftLight", "Difference", "Exclusion", "Hue", "Saturation", "Color"),
    "Luminosity",
}
USUAL_SETTINGS = {
    **dict.fromkeys(("OP", "op", "SA", "AIS"), b"false"),
    **{"TK": b"true", "OPM": b"0", "RI": b"/RelativeColorimetric"},
}
"""The entries of an ExtGState that are kept as `State.settings`, with their values at first."""
_VALUES = {
    *(b"true", b"false", b"0", b"1"),
    *(b"/RelativeColorimetric", b"/AbsoluteColorimetric", b"/Perceptual", b"/Saturation"),
}
_NUMBERS = {
    **{"CA": "stroke_alpha", "ca": "fill_alpha", "LW": "line_width"},
    **{"LC": "line_cap", "LJ": "line_join", "ML": "mitre_limit"},
}


def with_settings(state: State, settings: dict[str, bytes]) -> State:
    known = {key: x for key, x in settings.items() if key in USUAL_SETTINGS and x in _VALUES}
    if "OP" in known:
        known.setdefault("op", known["OP"])
    merged = {**state.settings, **known}
    return state._replace(settings={k: x for k, x in merged.items() if x != USUAL_SETTINGS[k]})


class Changes:
    """An ExtGState."""

    def __init__(self, source: Any) -> None:
        found = {mupdf.pdf_to_name(key): value for key, value in entries_of(source)}
        self.font = items_of(entry(source, "Font"))
        """The font and its size, or nothing."""
        self._fields: dict[str, Any] = {
            field: float(f"{mupdf.pdf_to_real(found[key]):.6g}")
            for key, field in _NUMBERS.items()
            if key in found
        }
        self._settings = {
            key: syntax_of(mupdf.pdf_resolve_indirect(found[key]))
            for key in USUAL_SETTINGS
            if key in found
        }
        if "BM" in found:
            self._fields["blend"] = blend_of(source)
        if len(dash := items_of(entry(source, "D"))) == 2:
            self._fields["dash"] = tuple(numbers_of(dash[0])), mupdf.pdf_to_real(dash[1])
        self._mask = None
        if mupdf.pdf_is_dict(entry(source, "SMask")):
            self._mask = syntax_of(found["SMask"])
        elif "SMask" in found:
            self._fields["soft_mask"] = None

    def applied_to(self, state: State) -> State:
        state = state._replace(**self._fields)
        if self._mask:
            state = state._replace(soft_mask=(self._mask, state.matrix))
        return with_settings(state, self._settings) if self._settings else state


def blend_of(changes: Any) -> str:
    listed = entry(changes, "BM")
    names = map(mupdf.pdf_to_name, items_of(listed) or [listed])
    return str(next((name for name in names if name in BLENDS), "Normal"))


def matrix_of(source: Any) -> Matrix:
    terms = numbers_of(entry(source, "Matrix"))
    return then(terms, UNMOVED) if len(terms) == 6 else UNMOVED


def pattern_of(page: SourcePage, source: Any, space: Matrix) -> Resource:
    """A pattern is placed in the `space` of its form, and a copy has that form's content inline."""
    if space == page.matrix:
        return Resource("Pattern", syntax_of(source))
    placed = mupdf.pdf_copy_dict(mupdf.pdf_resolve_indirect(source))
    matrix = then(then(matrix_of(source), space), inverse(page.matrix))
    mupdf.pdf_dict_put_matrix(placed, mupdf.pdf_new_name("Matrix"), mupdf.FzMatrix(*matrix))
    if mupdf.pdf_is_stream(source):
        placed = page.add(placed, mupdf.fz_buffer_extract(mupdf.pdf_load_raw_stream(source)))
    return Resource("Pattern", syntax_of(placed))
