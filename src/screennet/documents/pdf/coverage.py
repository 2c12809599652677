"""Drawing a few glyphs by themselves, away from any page."""

import numpy as np
from pymupdf import mupdf

from screennet.imaging.arrays import Pixels


def coverage_of(text: mupdf.FzText, width: int, height: int) -> Pixels:
    """Return how much of each pixel is covered by a text, which is placed in pixels."""
    unmoved, grey = mupdf.FzMatrix(), mupdf.fz_device_gray()
    box = mupdf.FzIrect(0, 0, width, height)
    pixmap = mupdf.fz_new_pixmap_with_bbox(mupdf.FzColorspace(), box, mupdf.FzSeparations(), 1)
    mupdf.fz_clear_pixmap(pixmap)
    device = mupdf.fz_new_draw_device(unmoved, pixmap)
    mupdf.fz_fill_text(device, text, unmoved, grey, [0], 1, mupdf.FzColorParams())
    mupdf.fz_close_device(device)
    return np.array(mupdf.fz_pixmap_samples_memoryview(pixmap), np.uint8).reshape(height, width)
