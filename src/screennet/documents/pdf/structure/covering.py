"""What lies on top of what. Anything that a copy keeps apart can be lifted off the rest."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.painting import Painting
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.tag_tree import Marked
from screennet.documents.pdf.structure.watching import Watcher, titled
from screennet.documents.pdf.visibility import VISIBLE_CONTRAST
from screennet.imaging.arrays import Pixels

_PIXELS_A_POINT, _MOST_PIXELS = 2, 4000
# In points. A frame is thinner, and a field's ground may overlap the printed box by half as much.
_THINNEST_COVER = 4
_OPAQUE = 128


class UnderFields:
    """An unturned page without its fields."""

    def __init__(self, page: pymupdf.Page) -> None:
        self._page = page
        self._scale = min(_PIXELS_A_POINT, _MOST_PIXELS / max(page.rect.br))
        self._size = int(page.rect.width * self._scale) + 1, int(page.rect.height * self._scale) + 1

    def is_covered_by(self, widget: Any, area: pymupdf.Rect) -> bool:
        """Say whether a widget's ground hides a picture or a drawing. Letters are judged apart."""
        part = ((area & self._page.rect) * self._scale).irect
        drawing = Painting(self._page.rect, None).drawing(self._size, part, alpha_only=True)
        with drawing as (device, matrix, alpha):
            device.m_internal.fill_text = None
            mupdf.pdf_run_annot(widget, device, matrix, mupdf.FzCookie())
        kernel = np.ones((int(_THINNEST_COVER * self._scale) + 1,) * 2, np.uint8)
        is_ground = cv2.erode(np.ascontiguousarray(alpha), kernel, borderValue=(0,)) >= _OPAQUE
        if not is_ground.any():
            return False
        under = self._pixels[part.y0 : part.y1, part.x0 : part.x1][is_ground]
        return bool(np.ptp(under, axis=0).max() >= VISIBLE_CONTRAST // 4)

    @cached_property
    def _pixels(self) -> Pixels:
        with Painting(self._page.rect, None).drawing(self._size) as (device, matrix, pixels):
            device.m_internal.fill_text = None
            for run in (mupdf.fz_run_page_contents, mupdf.fz_run_page_annots):
                run(self._page.this, device, matrix, mupdf.FzCookie())
        return pixels


def covered_figures(
    source: Source, page: pymupdf.Page, described: Mapping[Marked, int]
) -> set[Marked]:
    """Return the contents of each described figure that something else is later painted over."""
    titles = {marked: str(figure) for marked, figure in described.items()}
    with titled(source, page, titles), (watcher := Watcher()).watching() as arguments:
        mupdf.fz_run_page(page.this, *arguments)
    owners = np.array([title for title, _, _ in watcher.paints])
    boxes = np.reshape([box for _, box, _ in watcher.paints], (-1, 4))
    is_solid = np.array([is_solid for _, _, is_solid in watcher.paints], bool)
    covered = set()
    for title, area in watcher.areas.items():
        if title:
            is_over = is_solid & (owners != title) & (np.cumsum(owners == title) > 0)
            over = boxes[is_over]
            overlaps = np.minimum(over[:, 2:], [*area.br]) - np.maximum(over[:, :2], [*area.tl])
            if (overlaps >= _THINNEST_COVER).all(axis=1).any():
                covered.add(title)
    return {marked for marked, title in titles.items() if title in covered}
