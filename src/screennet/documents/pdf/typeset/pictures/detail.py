"""Drawing a typeset page finely enough for its photos.

No picture of a copy is finer than its page (see `Sheet.most_scale`), so the page must rise to it.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from screennet.documents.pdf.layout import FINE_DPI, LEAST_PICTURE_PX, Layout
from screennet.documents.pdf.painting import Box, Painting
from screennet.documents.pdf.typeset.pictures.boxes import area, around, padded
from screennet.documents.pdf.typeset.pictures.pieces import touching
from screennet.documents.pdf.typeset.pictures.resolution import (
    ROUNDING,
    SHARP_DPI,
    UNTRACEABLE_PIXELS,
    Sheet,
)
from screennet.imaging.pixels import as_grey, resize

# A4 has nearly so many at `SHARP_DPI`. Each recipient's mark is made at the page's size.
MOST_PAGE_PIXELS = 16_000_000
# A picture looks softer if this share of its pixels change by so many levels.
NOTICED_SHARE, NOTICED_CHANGE = 0.002, 8


def fine_enough_for_pictures(layout: Layout) -> Layout:
    """Return a finer layout if at this one some picture would lose detail that a reader sees."""
    painting = layout.painting
    sheet = Sheet(around(tuple(painting.bounds)), max(layout.scales))
    finest = min(SHARP_DPI / 72, math.sqrt(MOST_PAGE_PIXELS / area(sheet.box)))
    pictures = [x for x in painting.pictures if max(x.size) >= LEAST_PICTURE_PX]
    boxes = np.reshape([tuple(picture.box) for picture in pictures], (-1, 4))
    scales = np.array([min(*picture.scales, finest) for picture in pictures])
    scale = sheet.scale
    for slices in touching(boxes, np.flatnonzero(scales > ROUNDING * scale), sheet):
        box, wanted = around(boxes[slices]), float(scales[slices].max())
        given = max(scale, math.sqrt(UNTRACEABLE_PIXELS / area(box)))
        if ROUNDING * given < min(wanted, FINE_DPI / 72) and _softens(painting, box, wanted, given):
            scale = wanted
    return replace(layout, scales=(scale, scale)) if scale > sheet.scale else layout


def _softens(painting: Painting, box: Box, fine: float, coarse: float) -> bool:
    """Say whether the inside of a box has detail at one scale that it lacks at another."""
    width, height = (round(side * fine) for side in painting.bounds.br)
    inside = np.rint(padded(np.multiply(box, fine), -2)).astype(int).tolist()
    if inside[0] >= inside[2] or inside[1] >= inside[3]:
        return False
    drawn = as_grey(painting.draw((width, height), inside, with_text=False))
    rows, columns = (max(1, round(side * coarse / fine)) for side in drawn.shape)
    softer = cv2.resize(resize(drawn, (columns, rows)), drawn.shape[::-1])
    return bool(np.mean(cv2.absdiff(drawn, softer) >= NOTICED_CHANGE) > NOTICED_SHARE)
