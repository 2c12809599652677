"""Which paint is the last to cover each place on a page."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
from numpy.typing import ArrayLike

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Content, Paint
from screennet.documents.pdf.typeset.pictures.boxes import (
    area,
    around,
    boxes_of,
    overlap,
    padded,
    sides,
)
from screennet.documents.pdf.typeset.pictures.grid import Grid, filled_box, square, strongest
from screennet.documents.pdf.typeset.pictures.kinds import blend_of, is_opaque
from screennet.documents.pdf.typeset.pictures.outlines import Outlines
from screennet.documents.pdf.visibility import VISIBLE_CONTRAST
from screennet.imaging.arrays import Floats, Pixels

# Pixels a point at which shapes are judged, unless the page would then have more pixels than this.
# It is not a whole number, or else round coordinates would lie just between two pixels.
SCALE, MOST_PIXELS = 3.9871, 8_000_000
# In points. Strokes that are closer than this are a scribble, and hide what is between them too.
LEAST_COVER = 2.5
# In points. Black letters, as a row of full blocks is, could hide a shape no larger than this.
LARGEST_UNDER_LETTERS = 40


def fine_grid(box: ArrayLike, page: Box) -> Grid:
    return Grid.over(box, min(SCALE, math.sqrt(MOST_PIXELS / area(page))))


def is_plain_path(paint: Paint) -> bool:
    """Say whether a path's outline and its box tell just what it covers."""
    is_boxed = all(clip.is_box for clip in paint.state.clips)
    return is_boxed and paint.state.blend == blend_of(paint) == "Normal"


def last_covers(
    content: Content, grid: Grid, outlines: Outlines, is_vector: Pixels, is_plain: Pixels
) -> tuple[Floats, Floats]:
    """Return, for each pixel, the place of the last opaque paint on it, or -1.

    The second image has only the paints that are not plain paths. Both are rough, and leave out
    paints that cover no path. `grid` must be upright.
    """
    paints, boxes = content.paints, boxes_of(content.paints)
    by_paths, by_others = np.full((2, *grid.size[::-1]), -1, np.float32)
    places = np.floor(grid.in_pixels(outlines.points)).clip(-1e6, 1e6)
    polygons = outlines.points_by_subpath(places.astype(np.int32))
    firsts = np.searchsorted(outlines.paints, np.arange(len(paints) + 1))
    drawn = [number for number, paint in enumerate(paints) if paint.kind != "text"]
    for are_paths, run in groupby(drawn, key=lambda number: bool(is_plain[number])):
        numbers = list(run)
        if not are_paths:
            over = [n for n in numbers if overlap(boxes[:n][is_vector[:n]], boxes[n]).any()]
            _cover_as_drawn(by_others, content, grid, over)
            continue
        for number in numbers:
            if own := polygons[firsts[number] : firsts[number + 1]]:
                width = 2 * outlines.reaches[firsts[number]] * grid.scales.min()
                _cover_with_path(by_paths, grid, paints[number], number, own, width)
    _cover_as_drawn(by_others, content, grid, _letters_over_shapes(paints, outlines))
    return cv2.max(by_paths, by_others), by_others


def where_opaque(content: Content, grid: Grid, paints: Sequence[Paint]) -> Pixels:
    """Say where paints look the same on black as on white."""
    is_same = np.zeros(grid.size[::-1], bool)
    part = grid.area_of(padded(around(boxes_of(paints)), 1)) if paints else (slice(0), slice(0))
    if is_same[part].size:
        within = replace(grid.part(*part), least_line=0)
        # Paper would not do: a page's paints are blended with one another before they meet it.
        grounds = (filled_box(padded(within.box, 1), grey) for grey in (0, 1))
        on_black, on_white = (within.draw(content, [ground, *paints]) for ground in grounds)
        is_same[part] = strongest(cv2.absdiff(on_black, on_white)) < VISIBLE_CONTRAST
    return is_same


def _cover_with_path(
    last: Floats, grid: Grid, paint: Paint, number: int, polygons: list[Pixels], width: float
) -> None:
    fills = paint.fills and is_opaque(paint)
    strokes = paint.strokes and is_opaque(paint, stroke=True) and not paint.state.dash[0]
    if not (fills or strokes):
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
    if numbers:
        is_solid = where_opaque(content, grid, [content.paints[number] for number in numbers])
        for number in numbers:
            own = grid.area_of(content.paints[number].box)
            np.maximum(last[own], number, out=last[own], where=is_solid[own])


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
