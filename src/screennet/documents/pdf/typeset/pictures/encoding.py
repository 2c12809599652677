"""Compressing pictures as a PDF stores them. Nothing but their pixels goes in."""

import io
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin
from pymupdf import mupdf

from screennet.documents.jpeg import Quality, sparing_the_mark
from screennet.documents.pdf.objects import entry
from screennet.documents.pdf.structure.parts import Encoded
from screennet.documents.pdf.typeset.paints import ObjectPaint, Paint
from screennet.documents.pdf.typeset.pictures.grid import Grid
from screennet.documents.pdf.typeset.pictures.resolution import Sheet, own_grid
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey

# The mark's cell is about this share of the width of an A4 page.
CELL = 595 / 300
# Above this resolution a photo's pixels are too small to see, so they need less care.
FINE_DPI = 250
PHOTO_QUALITY, FINE_PHOTO_QUALITY = 90, 80
# Line art has this share of pixels that are just like the next. Equal steps at every frequency
# leave the least ringing around its lines, and the finer it is, the less that shows.
FLAT_SHARE = 0.6
DPI_A_STEP, FINEST_STEP, COARSEST_STEP = 16, 6, 20
# With this step for a block's mean, a flat colour is right to a level, and matches its neighbours.
MEAN_STEP = 4
# A small picture is stored exactly, unless that takes this many times the bytes, and so many more.
EXACT_GROWTH, EXACT_BYTES = 1.5, 2000


@dataclass(frozen=True)
class JpegEncoder:
    quality: Quality
    entries: bytes

    def __call__(self, pixels: Pixels) -> Encoded:
        buffer, quality = io.BytesIO(), self.quality
        # Progressive coding takes next to nothing for the flat blocks of a chart.
        Image.fromarray(pixels).save(
            buffer,
            "JPEG",
            qtables=quality.tables[: pixels.ndim - 1],
            subsampling=quality.subsampling if pixels.ndim == 3 else 0,
            progressive=True,
        )
        return Encoded(buffer.getvalue(), _entries(pixels) + self.entries + b"/Filter/DCTDecode")


def marked_encoder(
    pixels: Pixels, grid: Grid, members: Sequence[Paint], sheet: Sheet
) -> JpegEncoder:
    quality = _quality_for(pixels, grid, members, sheet)
    tables = sparing_the_mark(quality.tables, CELL * sheet.unit * float(grid.scales.min()))
    return JpegEncoder(Quality(tables, quality.subsampling), _smoothing(members))


def encode_small(pixels: Pixels, grid: Grid, members: Sequence[Paint], sheet: Sheet) -> Encoded:
    exact = encode_exactly(pixels, _smoothing(members))
    if len(exact.data) <= EXACT_BYTES:
        return exact
    jpeg = JpegEncoder(_quality_for(pixels, grid, members, sheet), _smoothing(members))(pixels)
    return exact if len(exact.data) <= EXACT_GROWTH * len(jpeg.data) + EXACT_BYTES else jpeg


def encode_exactly(pixels: Pixels, entries: bytes = b"") -> Encoded:
    entries += b"/Filter/FlateDecode"
    if pixels.ndim == 2 and not cv2.inRange(pixels, (1,), (254,)).any():
        bits = np.packbits(pixels > 0, axis=1)
        return Encoded(zlib.compress(bits.tobytes()), _entries(pixels, depth=1) + entries)
    changes = np.diff(pixels, axis=1, prepend=np.uint8(0))
    predictor = b"/DecodeParms<</Predictor 2/Colors %d/Columns %d>>"
    predictor %= np.atleast_3d(pixels).shape[2], pixels.shape[1]
    ways = [
        Encoded(zlib.compress(values.tobytes()), _entries(pixels) + entries + extra)
        for values, extra in ((pixels, b""), (changes, predictor))
    ]
    return min(ways, key=lambda way: len(way.data) + len(way.entries))


def _entries(pixels: Pixels, depth: int = 8) -> bytes:
    space = b"Gray" if pixels.ndim == 2 else b"RGB"
    values = pixels.shape[1], len(pixels), depth, space
    return b"/Subtype/Image/Width %d/Height %d/BitsPerComponent %d/ColorSpace/Device%s" % values


def _smoothing(members: Sequence[Paint]) -> bytes:
    is_asked = all(
        isinstance(paint, ObjectPaint) and mupdf.pdf_to_bool(entry(paint.source, "Interpolate"))
        for paint in members
    )
    return b"/Interpolate true" if members and is_asked else b""


def _quality_for(pixels: Pixels, grid: Grid, members: Sequence[Paint], sheet: Sheet) -> Quality:
    dpi, grey = 72 * sheet.unit * float(grid.scales.min()), as_grey(pixels)
    if not (quality := _quality_of_source(grid, members)):
        if grey.shape[1] < 2 or np.mean(grey[:, 1:] == grey[:, :-1]) >= FLAT_SHARE:
            step = int(np.clip(dpi / DPI_A_STEP, FINEST_STEP, COARSEST_STEP))
            quality = Quality([[step] * 64, [step * 3 // 2] * 64])
        elif dpi > FINE_DPI:
            quality = Quality(Quality.standard(FINE_PHOTO_QUALITY).tables, subsampling=2)
        else:
            quality = Quality.standard(PHOTO_QUALITY)
        tables = [[min(table[0], MEAN_STEP), *table[1:]] for table in quality.tables]
        quality = Quality(tables, quality.subsampling)
    return quality


def _quality_of_source(grid: Grid, members: Sequence[Paint]) -> Quality | None:
    """A JPEG whose blocks stay in their places loses nothing by its own steps, and stays small."""
    if len(members) != 1 or not isinstance(image := members[0], ObjectPaint):
        return None
    own = own_grid(image)
    if own is None or mupdf.pdf_to_name(entry(image.source, "Filter")) != "DCTDecode":
        return None
    between = np.linalg.inv(own.to_page) @ grid.to_page
    if not np.allclose(between[:2, :2], np.eye(2)) or (np.rint(between[:2, 2]) % 16).any():
        return None
    data = mupdf.pdf_load_raw_stream(image.source).fz_buffer_extract()
    with suppress(SyntaxError, OSError, KeyError):  # MuPDF reads JPEGs that Pillow cannot
        header = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        if header.size == own.size and header.mode in ("L", "RGB"):
            quality = Quality.like(header, len(data))
            tables = np.clip([*quality.tables, quality.tables[0]][:2], 1, 255).tolist()
            return Quality(tables, quality.subsampling)
    return None
