"""Enlarging what a page shows too small for its reference, so that marking can search it.

A PDF keeps a picture or a block of text sharp however small it is shown, and it could be somebody's
copy. Tracing would not find it in the page's reference.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np
import pymupdf

from screennet.documents.pdf.layout import LEAST_FIGURE_PX, Layout
from screennet.documents.pdf.painting import Painting
from screennet.imaging.arrays import Pixels

# As shares of the page's shorter side. Tracing finds a wider picture, or larger type, by itself.
TINY_PICTURE, TINY_EM = 1 / 12, 1 / 400
# A picture that is not this much finer than the page has nothing more to show.
LEAST_ZOOM = 1.5
EM_PX, MOST_PIXELS = 20, 1_000_000
# Tiny lines of type are one figure if they touch on a grid of this many cells each way.
CELLS = 100


def tiny_figures(layout: Layout) -> list[Pixels]:
    """Return each such picture at its own resolution, and each such block of text legible."""
    painting, found = layout.painting, []
    for box, wanted in (*_pictures(painting), *_blocks_of_text(painting)):
        scale = min(wanted, math.sqrt(MOST_PIXELS / abs(box)))
        if scale >= LEAST_ZOOM * max(layout.scales) and abs(box) * scale**2 >= LEAST_FIGURE_PX**2:
            size = round(painting.bounds.width * scale), round(painting.bounds.height * scale)
            part = (box * pymupdf.Matrix(scale, scale)).irect
            if min(part.width, part.height) >= EM_PX:
                found.append(painting.draw(size, tuple(part)))
    return found


def _pictures(painting: Painting) -> Iterator[tuple[pymupdf.Rect, float]]:
    """Yield boxes, each with its pixels a point. A bullet that is repeated comes once."""
    most = TINY_PICTURE * min(painting.bounds.width, painting.bounds.height)
    tiny = (one for one in painting.pictures if min(one.box.width, one.box.height) < most)
    for picture in {(int(one.image.this), round(abs(one.box))): one for one in tiny}.values():
        yield picture.box, min(picture.scales)


def _blocks_of_text(painting: Painting) -> Iterator[tuple[pymupdf.Rect, float]]:
    sides = painting.bounds.width, painting.bounds.height
    cell, most = np.tile(sides, 2) / CELLS, TINY_EM * min(sides)
    is_tiny, sizes = np.zeros((CELLS, CELLS), np.uint8), []
    for run in painting.runs:
        own = [size for size in run.word_sizes() if 0 < size < most]
        if own and run.step < len(painting.steps):
            box = np.clip(painting.steps[run.step][1] / cell, 0, CELLS - 1).astype(int)
            is_tiny[box[1] : box[3] + 1, box[0] : box[2] + 1] = 1
            sizes += own
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(is_tiny)[2][1:]:
        corners = cell * (left, top, left + width, top + height)
        yield pymupdf.Rect(*corners), EM_PX / float(np.median(sizes))
