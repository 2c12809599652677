"""Writing JPEGs that keep the mark and fit a size."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from screennet.documents.base import Pack
from screennet.documents.blame import parsing
from screennet.documents.images.frames import Samples
from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import PAPER_RMS

GROWTH = 1.5
"""A copy of a JPEG may be this many times as large."""
# The mark is about 1 level deep, which is a coefficient of 3 to 8. This step keeps all of it.
MARK_STEP = 3
# Coarser steps for the mark's frequencies, in standard deviations of its coefficients on blank
# paper. The last keeps over half of the mark.
COARSER_STEPS = (1.0, 1.5, 2.0, 2.5, 3.0, 3.5)
# Finer steps than this spend their bytes on the mark's rounding to whole levels.
ROUNDING_STEP = 4
# The sizes of a page's copies differ by about the root of their number of bytes.
SURELY_APART = 8

Tables = Sequence[Sequence[int]]
"""The 64 steps of each channel, row by row."""

_FAST: dict[str, bool] = {}
_SMALL = {"optimize": True}  # takes twice as long
_SMALLEST = {"progressive": True}
_ADOBE_SEGMENT, _YCCK = b"\xff\xee\x00\x0eAdobe", b"\x02"


@dataclass(frozen=True)
class Quality:
    """How a page is compressed, apart from the mark's own frequencies."""

    tables: Tables
    subsampling: int = 0
    budget: float | None = None
    """In bytes."""
    fallbacks: Sequence[Tables] = ()
    """Coarser tables, to meet the budget by. Without any, the mark's steps are made coarser."""

    @classmethod
    @parsing()
    def like(cls, source: JpegImagePlugin.JpegImageFile, size: float) -> "Quality":
        """Keep a scan's own steps, so that its coefficients are stored again as they were."""
        tables = [source.quantization[layer[3]] for layer in source.layer]
        return cls(tables, max(JpegImagePlugin.get_sampling(source), 0), GROWTH * size)

    @classmethod
    def standard(cls, quality: int) -> "Quality":
        buffer = io.BytesIO()
        Image.new("RGB", (8, 8)).save(buffer, "JPEG", quality=quality)
        tables = JpegImagePlugin.JpegImageFile(io.BytesIO(buffer.getvalue())).quantization
        return cls([tables[0], tables[1]])


@dataclass
class JpegWriter:
    """Writes each copy of a page in the best way that fits the budget, or else in the smallest."""

    quality: Quality
    cell_px: float
    options: Mapping[str, Any] = field(default_factory=dict)
    _first: int = 0
    """The ways before this one were too large by so much that no other copy need try them."""

    def write(self, samples: Samples, path: Path) -> None:
        image, ways = _for_libjpeg(samples), self._ways()
        subsampling = 0 if samples.mode == "CMYK" else self.quality.subsampling
        number, budget = self._first, self.quality.budget or math.inf
        while True:
            tables, effort = ways[number]
            if samples.mode == "CMYK":
                tables = [*[*tables, tables[-1], tables[-1]][:3], tables[0]]
            # Pillow lets other threads run only while it writes to a real file.
            image.save(
                path, "JPEG", qtables=tables, subsampling=subsampling, **effort, **self.options
            )
            size = path.stat().st_size
            if size <= budget or number == len(ways) - 1:
                break
            is_sure = number == self._first and size > budget + SURELY_APART * math.sqrt(size)
            number += 1
            if is_sure:
                self._first = number
        if samples.mode == "CMYK":
            _declare_ycck(path)

    def as_pack(self) -> Pack:
        return lambda marked, path: self.write(
            Samples(marked, "L" if marked.ndim == 2 else "RGB"), path
        )

    def _ways(self) -> list[tuple[list[list[int]], Mapping[str, bool]]]:
        quality, deviation = self.quality, PAPER_RMS * min(self.cell_px, 8)
        tried = [sparing_the_mark(x, self.cell_px) for x in (quality.tables, *quality.fallbacks)]
        if quality.fallbacks:
            return [*((tables, _FAST) for tables in tried), (tried[-1], _SMALLEST)]
        steps = {max(MARK_STEP, round(share * deviation)) for share in COARSER_STEPS}
        tried += map(self._coarser, sorted(steps))
        tried = [tables for n, tables in enumerate(tried) if tables not in tried[:n]]
        return [(tried[0], _FAST), *((tables, _SMALL) for tables in tried), (tried[-1], _SMALLEST)]

    def _coarser(self, step: int) -> list[list[int]]:
        """Return tables with this step at the mark's main frequencies, and none much finer."""
        least = min(step, ROUNDING_STEP)
        luma, *chroma = (np.maximum(table, least) for table in self.quality.tables[:2])
        band = math.ceil(8 / self.cell_px + 0.1)
        luma.reshape(8, 8)[:band, :band] = step
        return [table.tolist() for table in (luma, *chroma)]


def sparing_the_mark(tables: Tables, cell_px: float) -> list[list[int]]:
    """Return `tables` with fine luma steps at all the mark's frequencies."""
    band, luma = int(8 / cell_px + 1.5), np.reshape(tables[0], (8, 8))
    luma[:band, :band] = np.minimum(luma[:band, :band], MARK_STEP)
    return [luma.ravel().tolist(), *map(list, tables[1:2])]


def _for_libjpeg(samples: Samples) -> Image.Image:
    values: Pixels = samples.values
    if samples.mode == "L":
        return Image.fromarray(values)
    if samples.mode == "RGB":  # Pillow shares the memory of four channels, and would copy three
        is_padded, mode = values.shape[2] == 4, "RGBX"
        values = values if is_padded else cv2.cvtColor(values, cv2.COLOR_RGB2RGBA)
    else:  # as luma, chroma and black, since the mark would cost three times over in C, M and Y
        colours = cv2.cvtColor(np.ascontiguousarray(values[..., :3]), cv2.COLOR_RGB2YCrCb)
        values, mode = np.dstack([255 - colours[..., [0, 2, 1]], values[..., 3]]), "CMYK"
    return Image.frombuffer(mode, samples.size, np.ascontiguousarray(values), "raw", mode, 0, 1)


def _declare_ycck(path: Path) -> None:
    """Set the colour transform in Adobe's segment, for which Pillow has no option."""
    with path.open("r+b") as file:
        file.seek(file.read(64).index(_ADOBE_SEGMENT) + 15)
        file.write(_YCCK)
