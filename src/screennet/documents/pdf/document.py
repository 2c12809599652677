"""PDF files: each page as an image, and copies that keep its text or are made of those."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.base import Note, Page, ReadOptions, choose_pages
from screennet.documents.blame import reading
from screennet.documents.jpeg import JpegWriter, Quality
from screennet.documents.pdf.copy import Skeleton
from screennet.documents.pdf.damage import check_drawn_whole, cut_loops, open_pdf
from screennet.documents.pdf.layout import Layout, most_pixels
from screennet.documents.pdf.letters import Wording
from screennet.documents.pdf.lock import MUPDF
from screennet.documents.pdf.losses import check_pages_are_its_content, left_out, not_drawn
from screennet.documents.pdf.painting import Painting
from screennet.documents.pdf.render import Poppler
from screennet.documents.pdf.scans import JpegScan
from screennet.documents.pdf.structure.builder import Builder
from screennet.documents.pdf.tiny_figures import tiny_figures
from screennet.documents.pdf.typeset.fonts import Fonts
from screennet.documents.pdf.typeset.page import Drawn, rewrite
from screennet.documents.pdf.typeset.paints import MustFlattenError
from screennet.documents.pdf.typeset.pictures.detail import fine_enough_for_pictures
from screennet.documents.pdf.withheld import PageSecrets, Secrets
from screennet.documents.renderers import POPPLER
from screennet.documents.reuse import Reusable, Template
from screennet.documents.typeset import Typeset
from screennet.errors import DocumentError
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb, is_neutral

SCAN_QUALITY = 85
# Equal steps at every frequency leave the least ringing around letters for their size.
TYPE_STEPS = (8, 11, 14, 18, 23, 30, 40)
# For a page of up to A4, which with its text then takes under 700 kB.
TYPE_BYTES, TYPE_PIXELS = 640_000, 1654 * 2339

log = logging.getLogger(__name__)

pymupdf.TOOLS.mupdf_display_errors(False)


class PdfDocument:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.renderer, self._closing, password = options.renderer, ExitStack(), options.password
        self._keep_text, self._for_copies = options.keep_text, options.for_copies
        self._may_stay_text = options.keep_text and not options.flatten
        self._least_letters = options.least_letters
        self._least_dpi = options.least_dpi
        self._template: Template | None = None
        with _in_mupdf(), ExitStack() as closing:
            source = self._source = closing.enter_context(open_pdf(path))
            if not source.needs_pass:
                password = None
            elif not password:
                raise DocumentError("protected by a password; give it (--password in a command)")
            elif not source.authenticate(password):
                raise DocumentError("the password is wrong; give the one that opens the file")
            check_pages_are_its_content(source)
            self.numbers = choose_pages(source.page_count, options.only)
            self._skeleton: Skeleton | Builder
            if options.for_copies and (options.keep_tags or self._may_stay_text):
                self._skeleton, self.notes = Builder(source, password), list[Note]()
            else:
                self._skeleton = Skeleton(source, password)
                self.notes = [Note(None, f"its copies have no {x}") for x in left_out(source)]
            closing.callback(self._skeleton.close)
            self._fonts = Fonts()
            closing.callback(self._fonts.close)
            cut_loops(source, self.numbers)
            self.most_pixels = most_pixels(source[number - 1] for number in self.numbers)
            self._poppler = None
            if self.renderer == POPPLER:
                self._poppler = closing.enter_context(Poppler.of(path, password))
            self._secrets = Secrets(is_excerpt=len(self.numbers) < source.page_count)
            self._closing = closing.pop_all()

    def pages(self) -> Iterator[Page]:
        yield from map(self._read, self.numbers)
        if self._for_copies:
            with _in_mupdf():
                self._template, warnings = self._skeleton.finish(self._secrets)
            self.notes += [Note(None, warning) for warning in warnings]

    def shapes(self) -> list[tuple[float, float]]:
        scale = self._least_dpi / 72
        with _in_mupdf():
            boxes = [self._source[number - 1].rect for number in self.numbers]
        return [(box.width * scale, box.height * scale) for box in boxes]

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        if not self._template:
            raise RuntimeError("a copy is assembled only after all its pages are read")
        self._template.fill(packed, copy)
        with MUPDF:
            self._skeleton.protect(copy)

    def reusable(self) -> Reusable:
        with MUPDF:
            is_open = isinstance(self._skeleton, Builder) and not self._skeleton.is_protected
        return Reusable(self._template if is_open else None)

    def close(self) -> None:
        with MUPDF:
            self._closing.close()

    def _read(self, number: int) -> Page:
        with _in_mupdf():
            pymupdf.TOOLS.reset_mupdf_warnings()
            page = self._source[number - 1]
            # PyMuPDF's rotation matrices are wrong for odd boxes and units, so work unturned.
            if rotation := page.rotation:
                page.set_rotation(0)
                page = self._source.reload_page(page)
            layout, scan, flat = self._draw(page)
            typeset = None
            if self._for_copies:
                is_by_mupdf = not (scan or self._poppler)
                typeset = self._add_to_copies(page, layout, flat, rotation, is_by_mupdf)
            quality = scan.quality if scan else _quality_for(layout)
            has_images, figures = layout.has_images, layout.figures
            enlarged = tiny_figures(layout) if self._for_copies else []
            del layout  # MuPDF's objects must be freed under its lock
            self._fonts.end_page()
            mupdf.fz_shrink_store(0)  # or it keeps each decoded scan. Fonts that are held stay.
        return Page(
            number,
            np.ascontiguousarray(np.rot90(flat, -rotation // 90)),
            lambda cell_px: JpegWriter(quality, cell_px).as_pack(),
            has_images,
            [flat[area] for area in figures] + enlarged,
            typeset,
            packs_rgbx=True,
        )

    def _draw(self, page: pymupdf.Page) -> tuple[Layout, JpegScan | None, Pixels]:
        layout = Layout.of(Painting.of(page), page.number + 1)
        if self._least_dpi and not layout.is_scan:
            layout = layout.at_least(self._least_dpi)
        scan, painting = JpegScan.of(page, layout), layout.painting
        flat = scan.as_page(page, layout) if scan else None
        flat = painting.draw(layout.size) if flat is None else flat
        check_drawn_whole(page)  # only MuPDF logs what is lost, so it draws for Poppler too
        finer = layout.refined(flat)
        if self._may_stay_text and not finer.is_scan:
            finer = fine_enough_for_pictures(finer)
        if finer is not layout:
            layout, scan, flat = finer, JpegScan.of(page, finer), painting.draw(finer.size)
        if self._poppler:
            by_mupdf, flat = as_rgb(flat), self._poppler.draw(page.number + 1, layout.size)
            for area in map(layout.area_of, painting.thin_outlines):  # Poppler leaves them out
                flat[area] = by_mupdf[area]
        flat = cv2.extractChannel(flat, 1) if flat.ndim == 3 and is_neutral(flat) else flat
        return layout, scan, flat

    def _add_to_copies(
        self, page: pymupdf.Page, layout: Layout, flat: Pixels, turn: int, is_by_mupdf: bool
    ) -> Typeset | None:
        wording = Wording.of(page, layout.painting, flat)
        self._secrets.pages[page.number] = PageSecrets.of(wording, flat, page.rect)
        self.notes += [Note(page.number + 1, f"its copies have no {x}") for x in not_drawn(page)]
        if wording.warning and self._keep_text:
            self.notes.append(Note(page.number + 1, wording.warning))
        if self._may_stay_text and isinstance(builder := self._skeleton, Builder):
            drawn = Drawn(
                page, layout, flat if is_by_mupdf else None, wording.sight, turn, self._fonts
            )
            try:
                fields = builder.fillable(page, wording, flat)
                typeset, parts = rewrite(drawn, fields, self._least_letters, builder.new_codes)
            except MustFlattenError as reason:
                log.debug("page %d is flattened: %s", page.number + 1, reason)
            else:
                if builder.add_typeset(page, parts, flat, turn):
                    return typeset
        self._skeleton.add(page, wording.letters if self._keep_text else None, flat, turn)
        return None


@contextmanager
def _in_mupdf() -> Iterator[None]:
    with MUPDF, reading():
        yield


def _quality_for(layout: Layout) -> Quality:
    if layout.is_scan:
        return Quality.standard(SCAN_QUALITY)
    first, *rest = ([[step] * 64, [2 * step] * 64] for step in TYPE_STEPS)
    return Quality(first, 0, TYPE_BYTES * max(1, math.prod(layout.size) / TYPE_PIXELS), rest)
