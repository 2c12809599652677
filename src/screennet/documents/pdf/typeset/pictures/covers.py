"""Which paint is the last to cover each place on a page."""

import math
from collections.abc import Sequence
from itertools import groupby

import cv2
import numpy as np
from numpy.typing import ArrayLike

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Content, Paint
from screennet.documents.pdf.typeset.pictures.boxes import area, around, boxes_of, overlap, sides
from screennet.documents.pdf.typeset.pictures.grid import Grid, square
from screennet.documents.pdf.typeset.pictures.kinds import OPAQUE, blend_of, is_opaque
from screennet.documents.pdf.typeset.pictures.outlines import Outlines
from screennet.imaging.arrays import Floats, Pixels

# Pixels a point at which shapes are judged, unless the page would then have more pixels than this.
# It is not a whole number, or else round coordinates would lie just between two pixels.
SCALE, MOST_PIXELS = 3.9871, 8_000_000
# In points. Strokes that are closer than this are a scribble, and hide what is between them too.
# Letters move, so only those parts of them that are wider count as covering a picture.
LEAST_COVER = 2.5
# In points. Black letters, as a row of full blocks is, could hide a shape no larger than this.
LARGEST_UNDER_LETTERS = 40


def fine_grid(box: ArrayLike, page: Box) -> Grid:
    return Grid.over(box, min(SCALE, math.sqrt(MOST_PIXELS / area(page))))


def last_covers(content: Content, grid: Grid, outlines: Outlines, is_vector: Pixels) -> Floats:
    """Return, for each pixel, the place of the last opaque paint on it, or -1.

    It is rough, and leaves out paints that cover no path. `grid` must be upright.
    """
    paints, boxes = content.paints, boxes_of(content.paints)
    last = np.full(grid.size[::-1], -1, np.float32)
    places = np.floor(grid.in_pixels(outlines.points)).clip(-1e6, 1e6)
    polygons = outlines.points_by_subpath(places.astype(np.int32))
    firsts = np.searchsorted(outlines.paints, np.arange(len(paints) + 1))
    drawn = [number for number, paint in enumerate(paints) if paint.kind != "text"]
    for are_paths, run in groupby(drawn, key=lambda number: bool(is_vector[number])):
        numbers = list(run)
        if not are_paths:
            earlier = boxes[: numbers[0]][is_vector[: numbers[0]]]
            over = [number for number in numbers if overlap(earlier, boxes[number]).any()]
            _cover_as_drawn(last, content, grid, over)
            continue
        for number in numbers:
            if own := polygons[firsts[number] : firsts[number + 1]]:
                width = 2 * outlines.reaches[firsts[number]] * grid.scales.min()
                _cover_with_path(last, grid, paints[number], number, own, width)
    _cover_as_drawn(last, content, grid, _letters_over_shapes(paints, outlines))
    return last


def _cover_with_path(
    last: Floats, grid: Grid, paint: Paint, number: int, polygons: list[Pixels], width: float
) -> None:
    fills = paint.fills and is_opaque(paint)
    strokes = paint.strokes and is_opaque(paint, stroke=True) and not paint.state.dash[0]
    if not (fills or strokes) or not all(clip.is_box for clip in paint.state.clips):
        return
    rows, columns = grid.area_of(paint.box)
    if not (part := last[rows, columns]).size:
        return
    corner = np.array([columns.start, rows.start], np.int32)
    polygons = [polygon - corner for polygon in polygons]
    if fills:
        cv2.fillPoly(part, polygons, (number,))
    if strokes:
        thickness = int(np.clip(width - 1, 1, 1000))  # OpenCV draws a pixel more
        cv2.polylines(part, polygons, False, (number,), thickness)


def _cover_as_drawn(last: Floats, content: Content, grid: Grid, numbers: Sequence[int]) -> None:
    numbers = [number for number in numbers if blend_of(content.paints[number]) == "Normal"]
    if not (paints := [content.paints[number] for number in numbers]):
        return
    whole = grid.area_of(around(boxes_of(paints)))
    if not last[whole].size:
        return
    is_solid = np.zeros(last.shape, np.uint8)
    is_solid[whole] = grid.part(*whole).draw_clear(content, paints)[..., 3] > 255 * OPAQUE
    for number, paint in zip(numbers, paints, strict=True):
        own = grid.area_of(paint.box)
        np.maximum(last[own], number, out=last[own], where=is_solid[own] > 0)


def at_least_cover(last: Floats, grid: Grid) -> Floats:
    """Return `last` as it is half of `LEAST_COVER` inside the edge of each cover."""
    return cv2.erode(last, square(LEAST_COVER * grid.scales.min()))


def with_gaps_closed(covers: Pixels, grid: Grid) -> Pixels:
    """Join the strokes of a scribble into one cover."""
    return cv2.morphologyEx(covers, cv2.MORPH_CLOSE, square(LEAST_COVER * grid.scales.min()))


def _letters_over_shapes(paints: Sequence[Paint], outlines: Outlines) -> list[int]:
    is_small = sides(outlines.boxes).max(axis=1) < LARGEST_UNDER_LETTERS
    boxes, numbers = outlines.boxes[is_small], outlines.paints[is_small]
    return [
        number
        for number, paint in enumerate(paints if len(boxes) else ())
        if paint.kind == "text" and overlap(boxes[numbers < number], paint.box).any()
    ]
