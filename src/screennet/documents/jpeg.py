"""JPEG quantisation that keeps the mark."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, JpegImagePlugin

# The mark is about 1 level deep, which is a coefficient of 4 to 8. A coarser step rounds it away.
MARK_STEP = 3


def standard_tables(quality: int) -> list[list[int]]:
    """Return libjpeg's luma and chroma steps at a quality, row by row."""
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, "JPEG", quality=quality)
    return list(JpegImagePlugin.JpegImageFile(io.BytesIO(buffer.getvalue())).quantization.values())


def sparing_the_mark(tables: Sequence[Sequence[int]], cell_px: float) -> list[list[int]]:
    """Return `tables` with fine luma steps at the frequencies that hold the mark.

    The other steps stay, so a scan's own coefficients are stored again as they were.
    """
    band = int(8 / cell_px + 1.5)
    luma = np.array(tables[0]).reshape(8, 8)
    luma[:band, :band] = np.minimum(luma[:band, :band], MARK_STEP)
    return [luma.ravel().tolist(), *(list(table) for table in tables[1:])]
