"""A line of visible text that one copy has on top of its page."""

import html
import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey

# Type is drawn at this many pixels an em, which is about 600 dpi at the size that A4 gets.
EM_PIXELS = 64
# A strip's height, as a share of the root of the page's area. On A4 it holds type of 7.5 points.
STRIP_HEIGHT = 0.016
LEAST_STRIP_PIXELS = 12
# A strip lies this many of its heights from the page's edges, since printers leave out 4 mm.
INSET = 1.1
# The page's own ink is darker than this, and so stays legible under it. On a dark page it is light.
DARK_INK, LIGHT_INK = 96, 208
_STRIP_EMS = 1.5

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the pixels of the upright page."""


@dataclass(frozen=True)
class Stamp:
    coverage: Pixels
    """How much of each pixel the letters cover, from 0 to 255. It is stretched to fill `box`."""
    box: Box
    grey: int
    """The letters' level."""

    def print_on(self, page: Pixels) -> None:
        """Ink that is already darker than dark letters, or lighter than light ones, stays."""
        left, top, right, bottom = self.box
        part = page[top:bottom, left:right]
        share = cv2.resize(self.coverage, part.shape[1::-1], interpolation=cv2.INTER_AREA) / 255
        inked = (np.minimum if self.grey == DARK_INK else np.maximum)(part, self.grey)
        share = share if part.ndim == 2 else share[..., None]
        part[:] = np.rint(part * (1 - share) + inked * share)


@dataclass(frozen=True)
class Strip:
    """Where a page's stamps go."""

    box: Box
    grey: int

    @classmethod
    def of(cls, page: Pixels) -> "Strip":
        """Take the page's foot, unless its head is clearly emptier."""

        def grey_in(box: Box) -> Pixels:
            return as_grey(np.ascontiguousarray(page[box[1] : box[3], box[0] : box[2]]))

        foot, head = strips_of(page.shape[1], page.shape[0])
        box = head if 2 * grey_in(head).std() + 1 < grey_in(foot).std() else foot
        is_light = np.median(grey_in(box)) > (DARK_INK + LIGHT_INK) / 2
        return cls(box, DARK_INK if is_light else LIGHT_INK)

    def stamp(self, text: str) -> Stamp:
        """Centre the text, and shrink it if it is too long."""
        coverage, (left, top, right, bottom) = _drawn(text), self.box
        scale = min((bottom - top) / len(coverage), (right - left) / coverage.shape[1])
        height, width = (max(1, round(side * scale)) for side in coverage.shape)
        x, y = (left + right - width) // 2, (top + bottom - height) // 2
        return Stamp(coverage, (x, y, x + width, y + height), self.grey)


def strips_of(width: int, height: int) -> tuple[Box, Box]:
    """Return the two places that a page's stamp can have: at its foot, and at its head."""
    tall = max(round(STRIP_HEIGHT * math.sqrt(width * height)), LEAST_STRIP_PIXELS)
    tall = max(1, min(tall, min(width, height) // 8))
    inset = min(round(INSET * tall), (min(width, height) - 1) // 2)
    foot = inset, height - inset - tall, width - inset, height - inset
    return foot, (inset, inset, width - inset, inset + tall)


@lru_cache(256)  # a document's copies are made page by page
def _drawn(text: str) -> Pixels:
    """MuPDF sets the text, since it has fonts and shaping for every script."""
    import pymupdf  # slow to import

    from screennet.documents.pdf.lock import MUPDF

    style = f"body, p {{margin: 0; font: {EM_PIXELS}px/{_STRIP_EMS} sans-serif; white-space: pre}}"
    # No glyph of a real script is over a few ems wide, and a wider line is shrunk to fit.
    width, height = 2 * EM_PIXELS * (len(text) + 2), 2 * EM_PIXELS
    with MUPDF, pymupdf.open() as sheet:
        page = sheet.new_page(width=width, height=height)
        page.insert_htmlbox(page.rect, f"<p>{html.escape(text)}</p>", css=style)
        drawn = page.get_pixmap(colorspace=pymupdf.csGRAY)
        coverage = 255 - np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width)
    left, _, inked, _ = cv2.boundingRect(coverage)
    return np.ascontiguousarray(coverage[: round(_STRIP_EMS * EM_PIXELS), left : left + inked])
