"""Every letter that a PDF page paints, as arrays, and leaving some out of its painting."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.glyph_memory import once_a_glyph
from screennet.documents.pdf.painting import BLACK, Box, Painting, terms_of
from screennet.errors import InstallationError
from screennet.imaging.arrays import Floats, Pixels

UNKNOWN = "\N{REPLACEMENT CHARACTER}"
WORD_GAP = 0.15
"""In ems. A wider gap between two letters parts two words."""

# MuPDF's fz_text_item. A page has thousands, and PyMuPDF reads only one field in a call.
_ITEM = np.dtype(
    [("x", "f4"), ("y", "f4"), ("adv", "f4"), ("gid", "i4"), ("ucs", "i4"), ("cid", "i4")]
)
_NO_GLYPH = -1


class Glyphs:
    """In the order of painting. Places are in points, and as complex numbers x + yj."""

    def __init__(self, painting: Painting) -> None:
        self.painting = painting
        self._spans: list[Pixels] = []
        fonts: dict[int, tuple[int, Any]] = {}
        rows = []
        for number, run in enumerate(painting.runs):
            for span in run.spans():
                font, _ = fonts.setdefault(int(span.font.this), (len(fonts), span.font))
                self._spans.append(items_of_span(span))
                rows.append((number, font, span.wmode, *terms_of(span.trm)[:4], *run.matrix))
        lengths = list(map(len, self._spans))
        self._ends = np.cumsum(lengths, dtype=int).tolist()
        items = self._items = np.frombuffer(b"".join(x.tobytes() for x in self._spans), _ITEM)
        table = np.repeat(np.reshape(rows, (-1, 13)), lengths, axis=0)
        own_across, own_up, across, up, offset = (table[:, 3::2] + 1j * table[:, 4::2]).T

        self.runs: Pixels = table[:, 0].astype(int)
        self.fonts = [font for _, font in fonts.values()]
        self.font_numbers: Pixels = table[:, 1].astype(int)
        self.is_vertical: Pixels = table[:, 2] > 0
        self.texts = [chr(x) if 0 < x <= 0x10FFFF else "" for x in items["ucs"].tolist()]
        self.is_space = np.array([text.isspace() for text in self.texts], bool)
        self.numbers: Pixels = items["gid"]
        """Each one's number in its font."""
        self.is_tail: Pixels = items["gid"] < 0
        """True for the rest of a ligature's letters, which have no glyph of their own."""
        self.origins = offset + items["x"] * across + items["y"] * up
        across, up = (em.real * across + em.imag * up for em in (own_across, own_up))
        self.advances = across * items["adv"]
        shapes, ems = _shapes(self.fonts, self.font_numbers, items["gid"])
        self.acrosses, self.ups = across * ems, up * ems
        """One em along the line, and one em up from it."""
        self.corners = self.origins[:, None] + (
            across[:, None] * shapes[:, [0, 0, 2, 2]] + up[:, None] * shapes[:, [1, 3, 1, 3]]
        )
        self.boxes = _boxes_around(self.corners)
        """Around each one's ink."""
        self.has_ink: Pixels = shapes[:, 2] > shapes[:, 0]

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def sizes(self) -> Floats:
        sizes: Floats = np.abs(self.ups)
        return sizes

    @property
    def centres(self) -> Any:
        return self.origins + self.advances / 2 + self.ups / 3

    @property
    def is_drawn(self) -> Pixels:
        return self.of_runs([run.is_drawn for run in self.painting.runs])

    def of_runs(self, values: list[Any]) -> Pixels:
        """Give each glyph its run's value."""
        return np.array(values)[self.runs]

    def with_tails(self, values: Pixels) -> Pixels:
        """Give the rest of each ligature the value of its glyph."""
        return values[np.maximum.accumulate(np.where(self.is_tail, 0, np.arange(len(self))))]

    def ink_of(
        self,
        chosen: Pixels,
        size: tuple[int, int],
        part: Sequence[int] | None = None,
        *,
        outlines: bool = False,
    ) -> Pixels:
        """Draw how much of each pixel some letters cover, whether or not the page paints them."""
        grey, settings = mupdf.fz_device_gray(), mupdf.FzColorParams()
        drawing = self.painting.drawing(size, part, alpha_only=True)
        with self.not_drawn(~chosen), drawing as (device, scaling, ink):
            for run in (self.painting.runs[number] for number in np.unique(self.runs[chosen])):
                matrix = mupdf.fz_concat(mupdf.FzMatrix(*run.matrix), scaling)
                where, how = (matrix.internal(), grey.m_internal), (1, settings.internal())
                if outlines:
                    outline = run.text, run.stroke
                    mupdf.ll_fz_stroke_text(device.m_internal, *outline, *where, BLACK, *how)
                else:
                    mupdf.ll_fz_fill_text(device.m_internal, run.text, *where, [0], *how)
        return np.ascontiguousarray(ink)

    @contextmanager
    def not_drawn(self, chosen: Pixels) -> Iterator[None]:
        with self._changed("gid", chosen, _NO_GLYPH):
            yield

    @contextmanager
    def not_read(self, chosen: Pixels) -> Iterator[None]:
        """Have MuPDF extract these letters as `UNKNOWN`."""
        with self._changed("ucs", chosen, ord(UNKNOWN)):
            yield

    @contextmanager
    def _changed(self, field: str, chosen: Pixels, value: int) -> Iterator[None]:
        self._write(field, np.where(chosen, value, self._items[field]))
        try:
            yield
        finally:
            self._write(field, self._items[field])

    def _write(self, field: str, values: Pixels) -> None:
        for items, end in zip(self._spans, self._ends, strict=True):
            items[field] = values[end - len(items) : end]
        if field == "gid" and any(run.is_in_pattern for run in self.painting.runs):
            pymupdf.TOOLS.store_shrink(100)  # MuPDF keeps a pattern as it was last drawn


def items_of_span(span: Any) -> Pixels:
    """Return a view of the span's own memory, through which its painting can be changed."""
    memory = (ctypes.c_char * (_ITEM.itemsize * span.len)).from_address(int(span.items.this))
    items, last = np.frombuffer(memory, _ITEM), mupdf.FzTextSpan(span).items(span.len - 1)
    if items[-1].item()[3:] != (last.gid, last.ucs, last.cid):
        raise InstallationError(
            f"PyMuPDF {pymupdf.__version__} stores text in an unknown way; "
            "install the version in uv.lock"
        )
    return items


def _shapes(fonts: list[Any], numbers: Pixels, ids: Pixels) -> tuple[Floats, Floats]:
    """Return the box of each glyph's ink, and the size of its font's em, in the font's units."""
    kinds, places = np.unique(numbers << 32 | ids.astype(np.uint32), return_inverse=True)
    owners, own_ids = kinds >> 32, kinds.astype(np.int32)
    pairs = zip(owners.tolist(), own_ids.tolist(), strict=True)
    shapes = np.reshape([ink_box(fonts[owner], glyph) for owner, glyph in pairs], (-1, 4))
    ems = np.ones(len(kinds))
    for number, font in enumerate(fonts):
        if mupdf.ll_fz_font_t3_procs(font):  # such a font has units of its own choosing
            own = shapes[owners == number]
            largest = (own[:, 2:] - own[:, :2]).max()
            ems[owners == number] = largest if largest and not 0.1 < largest < 3 else 1
    return shapes[places], ems[places]


@once_a_glyph
def ink_box(font: Any, glyph: int) -> Box:
    if glyph < 0:
        return 0, 0, 0, 0
    unmoved = mupdf.FzMatrix()
    # For a large font, fz_bound_glyph gives one box that holds every glyph.
    if outline := mupdf.ll_fz_outline_glyph(font, glyph, unmoved.internal()):
        box = mupdf.ll_fz_bound_path(outline, None, unmoved.internal())
        mupdf.ll_fz_drop_path(outline)
    else:
        box = mupdf.ll_fz_bound_glyph(font, glyph, unmoved.internal())
    is_empty = box.x1 - box.x0 < 1e-4 or box.y1 - box.y0 < 1e-4
    return (0, 0, 0, 0) if is_empty else (box.x0, box.y0, box.x1, box.y1)


def _boxes_around(corners: Any) -> Floats:
    x, y = np.nan_to_num(corners.real), np.nan_to_num(corners.imag)
    return np.stack([x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)], axis=1)
