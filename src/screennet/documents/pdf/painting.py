"""What a PDF page paints, step by step. Its content is parsed once, and can be drawn often."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.blame import damaged
from screennet.documents.pdf.hairlines import is_hairline_box, is_hairline_stroke, thickened
from screennet.imaging.arrays import Pixels

Box = tuple[float, float, float, float]
Matrix = tuple[float, float, float, float, float, float]

# In points. Type that is lower or narrower is a speck in the copy, and nobody was meant to read it.
LEAST_SIZE, LEAST_WIDTH = 1.5, 0.5
# Fewer letters in a row may be a superscript or a symbol.
WORD_LETTERS = 5
# In points. MuPDF puts a margin round the box of any text.
BOX_OF_A_SPACE = 2.01

BLACK = mupdf.new_floats(1)
"""In grey, as the C array that most of MuPDF's calls want for a colour."""
mupdf.floats_setitem(BLACK, 0, 0)


@dataclass(frozen=True)
class Picture:
    step: int
    image: Any
    """MuPDF's, which lives as long as the painting."""
    matrix: Matrix
    box: pymupdf.Rect
    """The part that is on the page."""
    is_stencil: bool
    """Whether it only says where other paint goes."""

    @property
    def size(self) -> tuple[int, int]:
        """In pixels. Scanners keep the ink in a mask that is finer than its colours."""
        sizes = [(x.w, x.h) for x in (self.image, self.image.mask) if x is not None]
        return max(sizes, key=math.prod)

    @property
    def is_masked(self) -> bool:
        return self.image.mask is not None or bool(self.image.use_colorkey)

    @property
    def scales(self) -> tuple[float, float]:
        """Its pixels a point, across and down the page."""
        (a, b, c, d, _, _), (width, height) = self.matrix, self.size
        scales = width / math.hypot(a, b), height / math.hypot(c, d)
        return scales if abs(a) > abs(b) else scales[::-1]


@dataclass
class TextRun:
    """Letters that are painted in one step, and so in one way."""

    step: int
    text: Any
    """MuPDF's, which lives as long as the painting."""
    matrix: Matrix
    is_in_pattern: bool
    replacement: int | None
    """Which of the painting's `replacements` claims to be its wording."""
    is_filled: bool = False
    stroke: Any = None

    @property
    def is_drawn(self) -> bool:
        return self.is_filled or self.stroke is not None

    def spans(self) -> Iterator[Any]:
        """Yield MuPDF's stretches of one font and size."""
        span = self.text.head
        while span is not None:
            if span.len:
                yield span
            span = span.next

    def word_sizes(self) -> Iterator[float]:
        """Yield the sizes in points of what it draws, where its font's units tell them."""
        a, b, c, d, _, _ = self.matrix
        for span in self.spans() if self.is_drawn else ():
            if span.len >= WORD_LETTERS and not mupdf.ll_fz_font_t3_procs(span.font):
                across, up = span.trm.c, span.trm.d
                yield math.hypot(across * a + up * c, across * b + up * d)


@dataclass(frozen=True)
class Painting:
    """Of an unturned page, with its annotations."""

    bounds: pymupdf.Rect
    display_list: Any
    steps: list[tuple[str, Box]] = field(default_factory=list)
    """The kind and box of each that leaves paint: text, path, shade, stencil or image."""
    pictures: list[Picture] = field(default_factory=list)
    runs: list[TextRun] = field(default_factory=list)
    replacements: list[str] = field(default_factory=list)
    """Each ActualText, which a reader is to take for the wording of what it encloses."""
    thin_outlines: list[Box] = field(default_factory=list)
    """Where letters are outlined with a hairline."""

    @classmethod
    def of(cls, page: pymupdf.Page) -> "Painting":
        return cls.of_recording(page.rect, mupdf.fz_new_display_list_from_page(page.this))

    @classmethod
    def of_recording(cls, bounds: pymupdf.Rect, display_list: Any) -> "Painting":
        painting = cls(bounds, display_list)
        if _Survey(painting).finds_hairlines():
            painting = cls(bounds, thickened(display_list), thin_outlines=painting.thin_outlines)
            _Survey(painting).finds_hairlines()
        return painting

    def share_of(self, picture: Picture) -> float:
        return float(abs(picture.box) / abs(self.bounds))

    def draw(
        self, size: tuple[int, int], part: Sequence[int] | None = None, *, with_text: bool = True
    ) -> Pixels:
        """Draw the page at a size in pixels: all of it, or the box `part` of those pixels."""
        with self.drawing(size, part) as (device, matrix, pixels):
            if not with_text:
                device.m_internal.fill_text = None
            reach = mupdf.FzRect(*(part or (0, 0, *size)))
            mupdf.fz_run_display_list(self.display_list, device, matrix, reach, mupdf.FzCookie())
        return pixels

    @contextmanager
    def drawing(
        self, size: tuple[int, int], part: Sequence[int] | None = None, *, alpha_only: bool = False
    ) -> Iterator[tuple[Any, Any, Pixels]]:
        """Give a device, the matrix from points to its pixels, and the array that it paints."""
        left, top, right, bottom = part or (0, 0, *size)
        shape = bottom - top, right - left, 2 if alpha_only else 3
        pixels = np.full(shape, 0 if alpha_only else 255, np.uint8)
        pixmap = mupdf.fz_new_pixmap_with_bbox_and_data(
            mupdf.fz_device_gray() if alpha_only else mupdf.fz_device_rgb(),
            mupdf.FzIrect(left, top, right, bottom),
            mupdf.FzSeparations(),
            int(alpha_only),
            mupdf.python_mutable_buffer_data(pixels),
        )
        matrix = mupdf.fz_scale(size[0] / self.bounds.width, size[1] / self.bounds.height)
        with lines_at_least(1):  # as other viewers draw a hairline
            device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
            yield device, matrix, pixels[..., 1] if alpha_only else pixels
            mupdf.fz_close_device(device)


@contextmanager
def lines_at_least(pixels: float) -> Iterator[None]:
    """Have MuPDF draw no stroke thinner than this."""
    usual = mupdf.fz_graphics_min_line_width()
    mupdf.fz_set_graphics_min_line_width(pixels)
    try:
        yield
    finally:
        mupdf.fz_set_graphics_min_line_width(usual)


@contextmanager
def edges_smoothed(is_smooth: bool) -> Iterator[None]:
    """A smoothed edge is tinted by what lies just under it, and shapes that meet show a seam."""
    usual = mupdf.fz_graphics_aa_level()
    mupdf.fz_set_graphics_aa_level(usual if is_smooth else 0)
    try:
        yield
    finally:
        mupdf.fz_set_graphics_aa_level(usual)


class _Survey(mupdf.FzDevice2):  # type: ignore[misc]
    """A MuPDF device that draws nothing, and fills in a painting's lists."""

    def __init__(self, painting: Painting) -> None:
        super().__init__()
        self._painting, self._has_hairlines, self._patterns = painting, False, 0
        self._replacements: list[int | None] = []
        self._runs: dict[int, TextRun] = {}
        for name in vars(_Survey):
            if use := getattr(self, f"use_virtual_{name}", None):
                use()

    def finds_hairlines(self) -> bool:
        cookie, everywhere = mupdf.FzCookie(), mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
        display_list = self._painting.display_list
        mupdf.fz_run_display_list(display_list, self, mupdf.FzMatrix(), everywhere, cookie)
        if cookie.m_internal.errors:  # MuPDF only counts them, and a missed letter would be kept
            raise damaged("damaged: a page's content cannot be followed")
        return self._has_hairlines

    def fill_path(self, _: Any, path: Any, even_odd: int, matrix: Any, *paint: Any) -> None:
        box = self._step("path", mupdf.ll_fz_bound_path(path, None, matrix))
        self._has_hairlines |= is_hairline_box(box)

    def stroke_path(self, _: Any, path: Any, stroke: Any, matrix: Any, *paint: Any) -> None:
        self._step("path", mupdf.ll_fz_bound_path(path, stroke, matrix))

    def fill_shade(self, _: Any, shade: Any, matrix: Any, *paint: Any) -> None:
        self._step("shade", mupdf.ll_fz_bound_shade(shade, matrix))

    def fill_image(self, _: Any, image: Any, matrix: Any, *paint: Any) -> None:
        pictures = self._painting.pictures
        if pictures and image.mask is not None and pictures[-1].image.this == image.mask.this:
            del pictures[-1], self._painting.steps[-1]  # its mask came first, as a clip
        self._picture(image, matrix, is_stencil=False)

    def fill_image_mask(self, _: Any, image: Any, matrix: Any, *paint: Any) -> None:
        self._picture(image, matrix, is_stencil=True)

    def fill_text(self, _: Any, text: Any, matrix: Any, *paint: Any) -> None:
        is_clear = len(paint) > 1 and paint[2] == 0  # a clip has no alpha
        if is_clear:
            self._run(text, matrix)
        else:
            self._run(text, matrix).is_filled = True
            box = mupdf.ll_fz_bound_text(text, None, matrix)
            if max(box.x1 - box.x0, box.y1 - box.y0) > BOX_OF_A_SPACE:
                self._step("text", box)

    def stroke_text(self, _: Any, text: Any, stroke: Any, matrix: Any, *paint: Any) -> None:
        self._run(text, matrix).stroke = stroke
        box = self._step("text", mupdf.ll_fz_bound_text(text, stroke, matrix))
        if is_hairline_stroke(stroke, matrix):
            self._has_hairlines = True
            self._painting.thin_outlines.append(box)

    clip_image_mask, clip_text, clip_stroke_text = fill_image_mask, fill_text, stroke_text

    def ignore_text(self, _: Any, text: Any, matrix: Any) -> None:
        self._run(text, matrix)

    def begin_tile(self, *_: Any) -> int:
        self._patterns += 1
        return 0  # not cached, so its content follows

    def end_tile(self, _: Any) -> None:
        self._patterns -= 1

    def begin_metatext(self, _: Any, kind: int, text: str | None) -> None:
        known = self._painting.replacements
        if kind == mupdf.FZ_METATEXT_ACTUALTEXT:
            self._replacements.append(len(known))
            known.append(text or "")
        else:
            self._replacements.append(self._replacements[-1] if self._replacements else None)

    def end_metatext(self, _: Any) -> None:
        del self._replacements[-1:]

    def _step(self, kind: str, rect: Any) -> Box:
        box = rect.x0, rect.y0, rect.x1, rect.y1
        self._painting.steps.append((kind, box))
        return box

    def _picture(self, image: Any, matrix: Any, *, is_stencil: bool) -> None:
        painting, terms = self._painting, terms_of(matrix)
        box = pymupdf.Rect(0, 0, 1, 1) * pymupdf.Matrix(terms) & painting.bounds
        if not box.is_empty and terms[0] * terms[3] != terms[1] * terms[2]:
            painting.pictures.append(Picture(len(painting.steps), image, terms, box, is_stencil))
            self._step("stencil" if is_stencil else "image", box)

    def _run(self, text: Any, matrix: Any) -> TextRun:
        """Letters that are both filled and outlined come twice, and are one run."""
        address, painting = int(text.this), self._painting
        if address not in self._runs:
            replacement = self._replacements[-1] if self._replacements else None
            self._runs[address] = TextRun(
                len(painting.steps), text, terms_of(matrix), self._patterns > 0, replacement
            )
            painting.runs.append(self._runs[address])
        return self._runs[address]


def terms_of(matrix: Any) -> Matrix:
    return matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f
