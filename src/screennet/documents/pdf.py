"""PDF files: each page as an image, and copies made of those."""

import math
import re
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from screennet.documents.base import Note, Page, choose_pages, reading
from screennet.documents.jpeg import JpegWriter, Quality
from screennet.documents.pdf_copy import Skeleton
from screennet.documents.pdf_layout import Layout, most_pixels
from screennet.documents.pdf_losses import left_out, not_drawn
from screennet.documents.pdf_render import Poppler, draw
from screennet.documents.pdf_scans import JpegScan
from screennet.documents.renderers import POPPLER
from screennet.errors import DocumentError
from screennet.mark.canvas import is_neutral

SCAN_QUALITY = 85
# Equal steps at every frequency leave the least ringing around letters for their size.
TYPE_STEPS = (8, 11, 14, 18, 23, 30, 40)
# For a page of up to A4, which with its text then takes under 700 kB.
TYPE_BYTES, TYPE_PIXELS = 640_000, 1654 * 2339

# MuPDF draws what it can of a damaged page, and only logs these about the rest.
_CONTENT_LOST = re.compile(
    r"premature end|truncated|zlib error|jpeg error|read error|cannot (load|decode|find) "
    r"(object|image|page|xobject|jpx|jbig2)|failed to (decode|read)|is not a stream",
    re.IGNORECASE,
)
# PyMuPDF has one context and one log for all threads.
_MUPDF = threading.RLock()

pymupdf.TOOLS.mupdf_display_errors(False)


class PdfDocument:
    def __init__(
        self,
        path: Path,
        password: str | None,
        renderer: str,
        only: Collection[int],
        *,
        keep_text: bool,
    ) -> None:
        self.renderer, self._closing = renderer, ExitStack()
        with _in_mupdf(), ExitStack() as closing:
            source = self._source = closing.enter_context(pymupdf.open(path, filetype="pdf"))
            if source.is_repaired and not _ends_properly(path):
                raise DocumentError("truncated: the PDF stops before its end marker")
            if not source.needs_pass:
                password = None
            elif not password:
                raise DocumentError("protected by a password; give it (--password in a command)")
            elif not source.authenticate(password):
                raise DocumentError("the password is wrong")
            self.numbers = choose_pages(source.page_count, only)
            self.most_pixels = most_pixels(source[number - 1] for number in self.numbers)
            self.notes = [Note(None, f"its copies have no {x}") for x in left_out(source)]
            self._draw = draw
            if renderer == POPPLER:
                self._draw = closing.enter_context(Poppler.of(path, password)).draw
            self._skeleton = Skeleton(source, password, keep_text=keep_text)
            closing.callback(self._skeleton.close)
            self._closing = closing.pop_all()

    def pages(self) -> Iterator[Page]:
        yield from map(self._read, self.numbers)

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        with _in_mupdf():
            template = self._skeleton.template()
        template.fill(packed, copy)
        with _MUPDF:
            self._skeleton.protect(copy)

    def close(self) -> None:
        with _MUPDF:
            self._closing.close()

    def _read(self, number: int) -> Page:
        with _in_mupdf():
            pymupdf.TOOLS.reset_mupdf_warnings()
            page = self._source[number - 1]
            # PyMuPDF's rotation matrices are wrong for odd boxes and units, so work unturned.
            if rotation := page.rotation:
                page.set_rotation(0)
                page = self._source.reload_page(page)
            layout = Layout.of(page)
            scan = JpegScan.of(page, layout)
            flat = scan.as_page(page, layout) if scan and self._draw is draw else None
            flat = self._draw(page, layout.size) if flat is None else flat
            for line in pymupdf.TOOLS.mupdf_warnings().splitlines():
                if _CONTENT_LOST.search(line):
                    raise DocumentError(f"page {number} is damaged: {line}")
            flat = cv2.extractChannel(flat, 1) if flat.ndim == 3 and is_neutral(flat) else flat
            self._skeleton.add(page, layout, flat, rotation)
            self.notes += [Note(number, f"its copies have no {x}") for x in not_drawn(page)]
            pymupdf.TOOLS.store_shrink(100)  # MuPDF would keep each decoded scan
        quality = scan.quality if scan else _quality_for(layout)
        return Page(
            number,
            np.ascontiguousarray(np.rot90(flat, -rotation // 90)),
            lambda cell_px: JpegWriter(quality, cell_px).as_pack(),
            layout.has_images,
            [flat[area] for area in layout.figures],
        )


@contextmanager
def _in_mupdf() -> Iterator[None]:
    with _MUPDF, reading():
        yield


def _ends_properly(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1024))
        return b"%%EOF" in file.read()


def _quality_for(layout: Layout) -> Quality:
    if layout.is_scan:
        return Quality.standard(SCAN_QUALITY)
    first, *rest = ([[step] * 64, [2 * step] * 64] for step in TYPE_STEPS)
    return Quality(first, 0, TYPE_BYTES * max(1, math.prod(layout.size) / TYPE_PIXELS), rest)
