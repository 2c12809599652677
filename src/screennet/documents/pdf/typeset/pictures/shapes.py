"""Taking out of a page's paths whatever the page does not show.

A piece of an outline shows if nothing covers it, and the drawn page has an edge there. A subpath
that shows stays. One that does not is cut out, unless the page then looks different. An intricate
one that partly shows would tell what the rest is like, so its paint must become pixels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Content, Paint, PathPaint, Segment
from screennet.documents.pdf.typeset.pictures.boxes import (
    area,
    around,
    as_array,
    boxes_of,
    moved,
    overlap,
    padded,
    shared,
)
from screennet.documents.pdf.typeset.pictures.covers import (
    LEAST_COVER,
    at_least_cover,
    last_covers,
    with_gaps_closed,
)
from screennet.documents.pdf.typeset.pictures.grid import Grid, area_around, square, strongest
from screennet.documents.pdf.typeset.pictures.kinds import may_stay_vector
from screennet.documents.pdf.typeset.pictures.outlines import Outlines, is_simple, straightened
from screennet.imaging.arrays import Floats, Pixels

# Pixels a point at which shapes are judged, unless the page would then have more pixels than this.
SCALE, MOST_PIXELS = 2, 8_000_000
# In levels. The palest tint that people give a table's cell is about 5 from white.
FAINTEST = 3
# In points. An outline is hidden for no longer than this where a line or a dot crosses it.
LONGEST_CROSSING = 3
# A subpath with less of its outline on show stays only if the page needs it. A dashed one has gaps.
LEAST_SHOWN, LEAST_SHOWN_DASHED = 0.5, 0.2
# Each costs a drawing. Shapes that lie deeper on one another, with no edges, are a gradient.
MOST_ROUNDS = 3


@dataclass(frozen=True)
class Shown:
    paints: Sequence[Paint]
    as_pixels: set[Paint]
    """Those that no copy may hold as they are."""


def without_hidden_shapes(content: Content, page: Box) -> Shown:
    paints = content.paints
    is_vector = np.array([may_stay_vector(paint) for paint in paints], bool)
    as_pixels = {n for n, x in enumerate(paints) if x.kind != "text" and not is_vector[n]}
    outlines = Outlines.of(paints) if is_vector.any() else None
    if outlines is None:
        kept = [x for x, is_empty in zip(paints, is_vector, strict=True) if not is_empty]
        return Shown(kept, {paints[number] for number in as_pixels})
    judge = _Judge(content, page, outlines, is_vector)
    is_kept, is_whole = judge.by_outlines()
    as_pixels |= judge.keep_what_is_needed(is_kept)
    for number in np.flatnonzero(is_kept & (~is_whole | judge.are_scribbled_over())).tolist():
        if not is_simple((subpath := outlines.subpaths[number]).curves):
            as_pixels.add(subpath.paint)
    cut = judge.paints_with(is_kept, judge.trimmed(is_kept & ~is_whole))
    for number in as_pixels:  # cutting out a subpath that is slightly on show would leave a nick
        cut[number] = paints[number]
    return Shown([cut[number] for number in sorted(cut)], {cut[number] for number in as_pixels})


class _Judge:
    def __init__(self, content: Content, page: Box, outlines: Outlines, is_vector: Pixels) -> None:
        self._content, self._outlines, self._is_vector = content, outlines, is_vector
        self._boxes = boxes_of(content.paints)
        reach = shared(padded(around(self._boxes[is_vector]), 2 * LEAST_COVER), page)
        scale = min(SCALE, math.sqrt(MOST_PIXELS / max(float(area(reach)), 1)))
        self._grid = Grid.upright(padded(reach, 0.01), scale)
        self._last = last_covers(content, self._grid, outlines, is_vector)
        self._last_nearby = at_least_cover(self._last, self._grid)
        self._letterless = self._grid.draw(content, [x for x in content.paints if x.kind != "text"])

    def by_outlines(self) -> tuple[Pixels, Pixels]:
        """Say which subpaths mostly show, and which wholly."""
        outlines, paints = self._outlines, self._content.paints
        lengths = np.hypot(*outlines.steps.T)
        has_edge, is_open = self._along_outlines(lengths)
        shows = has_edge & is_open
        shares = np.bincount(outlines.owners, shows) / np.bincount(outlines.owners)
        is_dashed = np.array([x.strokes and bool(x.state.dash[0]) for x in paints])[outlines.paints]
        is_kept = shares >= np.where(is_dashed, LEAST_SHOWN_DASHED, LEAST_SHOWN)
        shows |= is_open & (is_dashed & is_kept)[outlines.owners]
        along = np.cumsum(lengths) - lengths
        shows[outlines.starts] = True
        hidden_for = along - np.maximum.accumulate(np.where(shows, along, 0))
        is_whole = is_kept & (np.maximum.reduceat(hidden_for, outlines.starts) <= LONGEST_CROSSING)
        is_pixels = ~self._is_vector[outlines.paints]
        return is_kept | is_pixels, is_whole | is_pixels

    def are_scribbled_over(self) -> Pixels:
        """Say which subpaths lie mostly under thin strokes that are close together."""
        outlines, grid = self._outlines, self._grid
        last = at_least_cover(with_gaps_closed(self._last, grid), grid)
        is_under = last[grid.pixels_at(outlines.points)] > outlines.paints[outlines.owners]
        return np.bincount(outlines.owners, is_under) > LEAST_SHOWN * np.bincount(outlines.owners)

    def keep_what_is_needed(self, is_kept: Pixels) -> set[int]:
        """Keep subpaths until the page looks as it did. Return the paints that are left in doubt.

        The largest go first, so that a shape is not kept for the colour of its background.
        """
        if is_kept.all():
            return set()
        outlines, grid, content = self._outlines, self._grid, self._content
        doubtful = np.flatnonzero(~is_kept)
        doubtful = doubtful[np.argsort(-area(outlines.boxes[doubtful]), kind="stable")]
        boxes = shared(outlines.boxes[doubtful], self._boxes[outlines.paints[doubtful]])
        areas = [grid.area_of(box) for box in padded(boxes, 0.5)]
        numbers = outlines.paints[doubtful]
        letters = {  # a shape may be there only to hide a part of them
            number
            for number, paint in enumerate(content.paints[: numbers.max()])
            if paint.kind == "text" and overlap(boxes[numbers > number], paint.box).any()
        }

        def draw(is_drawn: Pixels) -> Pixels:
            paints = sorted(self.paints_with(is_drawn, {}).items())
            return grid.draw(content, [x for n, x in paints if x.kind != "text" or n in letters])

        whole = draw(np.ones_like(is_kept)) if letters else self._letterless
        for attempt in range(MOST_ROUNDS + 1):
            differs = strongest(cv2.absdiff(whole, draw(is_kept))) >= FAINTEST
            if not differs.any():
                return set()
            left = [x for x in zip(doubtful, numbers, areas, strict=True) if not is_kept[x[0]]]
            for subpath, number, own in left if attempt < MOST_ROUNDS else ():
                if (differs[own] & (self._last_nearby[own] <= number)).any():
                    is_kept[subpath], differs[own] = True, False
        return {int(number) for _, number, own in left if differs[own].any()}

    def trimmed(self, chosen: Pixels) -> dict[int, list[Segment]]:
        """Shorten boxes and rules that run on under a cover, as a chart's bars may."""
        outlines, grid = self._outlines, self._grid
        shorter: dict[int, list[Segment]] = {}
        for number in np.flatnonzero(chosen & outlines.is_upright).tolist():
            subpath, box = outlines.subpaths[number], outlines.boxes[number]
            paint = self._content.paints[subpath.paint]
            rows, columns = grid.area_of(padded(shared(box, paint.box), 0.5))
            is_open = self._last_nearby[rows, columns] <= subpath.paint
            to_page = as_array(paint.state.matrix)
            if paint.state.dash[0] or not (part := area_around(is_open)):
                continue
            seen = grid.part(rows, columns).part(*part)
            limits = padded(seen.box, 2 * outlines.reaches[number])
            if np.abs(shared(box, limits) - box).max() > LEAST_COVER / 2:
                back = np.linalg.inv(to_page)
                shorter[number] = [
                    (
                        x,
                        moved(moved(ends, to_page).clip(limits[:2], limits[2:]), back)
                        .ravel()
                        .tolist(),
                    )
                    for x, ends in straightened(subpath.segments)
                ]
        return shorter

    def paints_with(self, is_kept: Pixels, changed: dict[int, list[Segment]]) -> dict[int, Paint]:
        """Return the paints by their places, with only these subpaths."""
        outlines, paints = self._outlines, self._content.paints
        result = {n: paint for n, paint in enumerate(paints) if not self._is_vector[n]}
        for number, run in groupby(range(len(is_kept)), key=lambda n: outlines.subpaths[n].paint):
            paint, own = paints[number], list(run)
            kept = [n for n in own if is_kept[n]]
            if kept == own and not any(n in changed for n in own):
                result[number] = paint
            elif kept and isinstance(paint, PathPaint):
                segments = [x for n in kept for x in changed.get(n, outlines.subpaths[n].segments)]
                reach = padded(around(outlines.boxes[kept]), 1 + outlines.reaches[kept[0]])
                box = around(shared(paint.box, reach))
                result[number] = replace(paint, segments=segments, box=box)
        return result

    def _along_outlines(self, lengths: Floats) -> tuple[Pixels, Pixels]:
        """Say at which points the page has an edge, and which are neither covered nor clipped."""
        outlines = self._outlines
        numbers, reaches = outlines.paints[outlines.owners], outlines.reaches[outlines.owners]
        edges, limits = self._edges(), padded(self._boxes, LEAST_COVER / 2)[numbers]
        has_edge, is_open = np.zeros((2, len(numbers)), bool)
        across = outlines.steps[:, ::-1] * [1, -1] * (reaches / lengths.clip(1e-6))[:, None]
        # A wide stroke has its edges to either side of its outline.
        for side in (0, 1, -1) if reaches.max() > LEAST_COVER / 4 else (0,):
            points = outlines.points + side * across
            rows, columns = self._grid.pixels_at(points)
            is_within = ((points >= limits[:, :2]) & (points <= limits[:, 2:])).all(axis=1)
            is_open |= is_within & (self._last_nearby[rows, columns] <= numbers)
            has_edge |= edges[rows, columns] >= FAINTEST
        return has_edge, is_open

    def _edges(self) -> Pixels:
        """Return the contrast near each pixel, where it is not simply that of a picture."""
        content, near = self._content, square(LEAST_COVER * self._grid.scales.min())
        edges = strongest(cv2.morphologyEx(self._letterless, cv2.MORPH_GRADIENT, near))
        paths = self._boxes[self._is_vector]
        pictures = [
            paint
            for paint, is_vector in zip(content.paints, self._is_vector, strict=True)
            if paint.kind != "text" and not is_vector and overlap(paths, paint.box).any()
        ]
        if not pictures:
            return edges
        by_paths = strongest(cv2.absdiff(self._letterless, self._grid.draw(content, pictures)))
        return cv2.min(edges, cv2.dilate(by_paths, near))
