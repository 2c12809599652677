"""Taking out of a page's paths whatever the page does not show.

A subpath stays as it is if all of it shows, or can be inferred from what does. One that does not
show is cut out, unless the page then looks different. A simple one that partly shows is trimmed. An
intricate one would still tell what the rest is like, so its paint must become pixels.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.interpreter import HAIRLINE_REACH
from screennet.documents.pdf.typeset.paints import Content, Paint, PathPaint, Segment
from screennet.documents.pdf.typeset.pictures.boxes import area, around, overlap, padded, shared
from screennet.documents.pdf.typeset.pictures.covers import at_least_cover, with_gaps_closed
from screennet.documents.pdf.typeset.pictures.grid import (
    area_around,
    clip_to_box,
    square,
    strongest,
)
from screennet.documents.pdf.typeset.pictures.inks import SAME_EDGE
from screennet.documents.pdf.typeset.pictures.kinds import may_stay_vector
from screennet.documents.pdf.typeset.pictures.outlines import (
    LONGEST_MITRE,
    Outlines,
    is_simple,
    reach_of,
)
from screennet.documents.pdf.typeset.pictures.showing import FAINTEST, Showing
from screennet.documents.pdf.typeset.pictures.trial import Trial
from screennet.documents.pdf.typeset.pictures.trimming import OVERLAP, Shows, fitted, shown_outline
from screennet.documents.pdf.typeset.writer import CLIP_MARGIN
from screennet.imaging.arrays import Floats, Pixels

# A subpath with less of its outline on show stays only if the page needs it. A dashed one has gaps.
LEAST_SHOWN, LEAST_SHOWN_DASHED = 0.5, 0.2
# Each costs a drawing. Shapes that lie deeper on one another, with no edges, are a gradient.
MOST_ROUNDS = 3
# Each takes a few milliseconds to trim. A page with more has a chart, which will be pixels anyway.
MOST_TRIMMED = 300
# In points. A shape is drawn no further than this past its box.
EDGE = 0.5
# In pixels. A box runs this far under its cover, or less if the cover is thin.
MARGINS = 3, 2, 1

Changes = dict[int, Sequence[Segment]]
"""New outlines, by their subpaths' numbers."""
Ways = dict[int, list[Callable[[], Sequence[Segment]]]]
"""What makes the outlines that are left to try for each, the best first."""


def without_hidden_shapes(content: Content, page: Box) -> Content:
    paints = content.paints
    is_vector = np.array([may_stay_vector(paint) for paint in paints], bool)
    as_pixels = {n for n, x in enumerate(paints) if x.kind != "text" and not is_vector[n]}
    outlines = Outlines.of(paints) if is_vector.any() else None
    if outlines is None:
        kept = [x for x, is_empty in zip(paints, is_vector, strict=True) if not is_empty]
        return replace(content, paints=kept, as_pixels={paints[number] for number in as_pixels})
    judge = _Judge(content, page, outlines, is_vector)
    is_kept, is_told = judge.by_outlines()
    as_pixels |= judge.keep_what_is_needed(is_kept)
    for number in np.flatnonzero(is_kept & (~is_told | judge.are_scribbled_over())).tolist():
        if not is_simple((subpath := outlines.subpaths[number]).curves):
            as_pixels.add(subpath.paint)
    due = np.flatnonzero(is_kept & ~is_told & ~np.isin(outlines.paints, list(as_pixels)))
    changes, untrimmed = judge.trimmed(is_kept, due, as_pixels)
    as_pixels.update(outlines.paints[untrimmed].tolist())
    cut = judge.paints_with(is_kept, changes)
    for number in as_pixels:  # cutting out a subpath that is slightly on show would leave a nick
        cut[number] = paints[number]
    kept = [cut[number] for number in sorted(cut)]
    return replace(content, paints=kept, as_pixels={cut[number] for number in as_pixels})


class _Judge:
    def __init__(self, content: Content, page: Box, outlines: Outlines, is_vector: Pixels) -> None:
        self._content, self._outlines, self._is_vector = content, outlines, is_vector
        self._showing = Showing(content, page, outlines, is_vector)
        self._grid, self._pixel, self._page = self._showing.grid, self._showing.pixel, page
        self._firsts = np.searchsorted(outlines.paints, np.arange(len(is_vector) + 1)).tolist()
        self._boxes = shared(outlines.boxes, self._showing.boxes[outlines.paints])
        """Of the subpaths, within their clips."""

    def by_outlines(self) -> tuple[Pixels, Pixels]:
        """Say which subpaths mostly show, and which can be wholly inferred."""
        outlines, paints, showing = self._outlines, self._content.paints, self._showing
        shares = np.bincount(outlines.owners, showing.plainly) / np.bincount(outlines.owners)
        is_dashed = np.array([x.strokes and bool(x.state.dash[0]) for x in paints])[outlines.paints]
        is_kept = shares >= np.where(is_dashed, LEAST_SHOWN_DASHED, LEAST_SHOWN)
        is_told = outlines.are_told_by(showing.everywhere)
        is_pixels = ~self._is_vector[outlines.paints]
        return is_kept | is_pixels, is_told | is_pixels

    def are_scribbled_over(self) -> Pixels:
        """Say which subpaths lie mostly under thin strokes that are close together."""
        outlines, grid = self._outlines, self._grid
        last = at_least_cover(with_gaps_closed(self._showing.last, grid), grid)
        is_under = last[grid.pixels_at(outlines.points)] > outlines.paints[outlines.owners]
        return np.bincount(outlines.owners, is_under) > LEAST_SHOWN * np.bincount(outlines.owners)

    def keep_what_is_needed(self, is_kept: Pixels) -> set[int]:
        """Keep subpaths until the page looks as it did. Return the paints that are left in doubt.

        The largest go first, so that a shape is not kept for the colour of its background.
        """
        if is_kept.all():
            return set()
        doubtful = self._largest_first(np.flatnonzero(~is_kept))
        trial = self._trial(doubtful, np.ones_like(is_kept))
        for attempt in range(MOST_ROUNDS + 1):
            differs = trial.differences(self.paints_with(is_kept, {}))
            if not differs.any():
                return set()
            if attempt < MOST_ROUNDS:
                is_kept[self._to_blame(doubtful[~is_kept[doubtful]], differs)] = True
        left = (x for x in doubtful[~is_kept[doubtful]] if self._may_have_made(x, differs))
        return {int(self._outlines.paints[number]) for number in left}

    def trimmed(
        self, is_kept: Pixels, due: Pixels, as_pixels: set[int]
    ) -> tuple[Changes, list[int]]:
        """Return new outlines with which the page looks the same, and the subpaths that get none.

        Each is first cut to the stretches that show. A box is next cut to what the page needs.
        """
        outlines, ways = self._outlines, Ways()
        uncut = as_pixels.union(outlines.paints[due].tolist())
        needed = cache(partial(self._needed_box, is_kept, uncut))
        for number in due.tolist():
            own = [partial(self._to_its_outline, number)] * (len(due) <= MOST_TRIMMED)
            if outlines.is_upright[number]:
                own += (partial(self._to_what_is_needed, number, needed, x) for x in MARGINS)
            ways[number] = list(map(cache, own))
        trial = None
        for rounds_left in reversed(range(2 * MOST_ROUNDS)):
            tried = ((n, left[0]()) for n, left in ways.items() if left)
            changes = {n: way for n, way in tried if way is not outlines.subpaths[n].segments}
            if not changes:
                break
            trial = trial or self._trial(np.array([n for n in ways if ways[n]]), is_kept)
            differs = trial.sharp_differences(self.paints_with(is_kept, changes))
            if not rounds_left:
                ways |= {n: [] for n in changes if differs[self._area_of(n, 2 * OVERLAP)].any()}
            elif not (wrong := self._wrongly_trimmed(changes, ways, differs)):
                break
            else:
                ways |= {n: ways[n][1:] for n in wrong}
        return {n: x for n, x in changes.items() if ways[n]}, [n for n in ways if not ways[n]]

    def paints_with(self, is_kept: Pixels, changes: Changes) -> dict[int, Paint]:
        """Return the paints by their places, with only these subpaths."""
        paints = (self._paint_with(n, is_kept, changes) for n in range(len(self._is_vector)))
        return {place: paint for place, paint in enumerate(paints) if paint}

    def _paint_with(self, place: int, is_kept: Pixels, changes: Changes) -> Paint | None:
        paint, own = self._content.paints[place], range(*self._firsts[place : place + 2])
        kept, subpaths = [n for n in own if is_kept[n]], self._outlines.subpaths
        is_whole = own and len(kept) == len(own) and changes.keys().isdisjoint(own)
        if is_whole or not self._is_vector[place]:
            return paint
        segments = [x for n in kept for x in changes.get(n, subpaths[n].segments)]
        if not (segments and isinstance(paint, PathPaint)):
            return None
        return _with_outline(paint, segments, self._page)

    def _to_its_outline(self, number: int) -> Sequence[Segment]:
        subpath = self._outlines.subpaths[number]
        paint = self._content.paints[subpath.paint]

        def asking(judge: Callable[[Floats, Floats, Pixels], Pixels]) -> Shows:
            return lambda points, ways: judge(points, ways, np.full(len(points), number))

        shows, is_open = asking(self._showing.at), asking(self._showing.would_be_open)
        outline = shown_outline(subpath.curves, paint, shows, is_open)
        if outline and paint.fills and self._outlines.is_upright[number]:  # it stays a box
            return fitted(subpath.segments, paint, geometry.box_around(outline, paint.state.matrix))
        return outline

    def _to_what_is_needed(
        self, number: int, needed: Callable[[int], Box | None], margin: int
    ) -> Sequence[Segment]:
        """Put each side that does not show so many pixels past what the page needs of the box."""
        subpath, reach = self._outlines.subpaths[number], self._outlines.reaches[number]
        if not (limits := needed(number)):
            return []
        paint = self._content.paints[subpath.paint]
        own = geometry.box_around(subpath.segments, paint.state.matrix)
        box = np.where(self._sides_shown(number), own, padded(limits, reach + margin * self._pixel))
        return fitted(subpath.segments, paint, box)

    def _sides_shown(self, number: int) -> Pixels:
        outlines = self._outlines
        own = slice(*np.searchsorted(outlines.owners, [number, number + 1]))
        points = outlines.points[own]
        apart = np.tile(points[self._showing.everywhere[own]], 2) - around(points)
        return np.asarray((np.abs(apart) < SAME_EDGE).any(axis=0))

    def _needed_box(self, is_kept: Pixels, uncut: set[int], number: int) -> Box | None:
        """Return the box around the pixels in which a subpath is open, and changes the page."""
        content, place = self._content, int(self._outlines.paints[number])
        grid = self._grid.part(*(own := self._area_of(number, 0)))
        if not min(grid.size):
            return None
        is_needed = self._last_touching[own] <= place
        rims = is_needed[:, 0], is_needed[0], is_needed[:, -1], is_needed[-1]
        if ([rim.any() for rim in rims] & ~self._sides_shown(number)).any():  # hidden by its colour
            near = np.flatnonzero(overlap(self._showing.boxes[:place], padded(grid.box, EDGE)))
            if not uncut.isdisjoint(near.tolist()):  # the box would tell how far they go on
                return None
            without, whole = (
                grid.draw(
                    content, [x for n in (*near, place) if (x := self._paint_with(n, is_kept, cut))]
                )
                for cut in (Changes({number: []}), Changes())
            )
            change = cv2.absdiff(without, whole)
            is_needed &= strongest(change) >= FAINTEST
        return grid.part(*part).box if (part := area_around(is_needed)) else None

    @cached_property
    def _last_touching(self) -> Floats:
        return cv2.dilate(self._showing.last, square(3))

    def _largest_first(self, subpaths: Pixels) -> Pixels:
        return subpaths[np.argsort(-area(self._outlines.boxes[subpaths]), kind="stable")]

    def _area_of(self, subpath: int, margin: float) -> tuple[slice, slice]:
        return self._grid.area_of(padded(self._boxes[subpath], margin))

    def _to_blame(self, subpaths: Pixels, differs: Pixels) -> list[int]:
        """Return those that may have made the differences, each of which is laid to only one."""
        blamed = []
        for number in subpaths.tolist():
            own, paint = self._area_of(number, EDGE), self._outlines.paints[number]
            if (differs[own] & (self._showing.last[own] <= paint)).any():
                blamed.append(number)
                differs[own] = False
        return blamed

    def _may_have_made(self, subpath: int, differs: Pixels) -> bool:
        """What is hidden may tint the pixels along its cover's edge, which does not count."""
        own, paint = self._area_of(subpath, EDGE), self._outlines.paints[subpath]
        is_rim = (self._showing.last[own] > paint) & (self._showing.last_nearby[own] <= paint)
        return bool((differs[own] & ~is_rim).any())

    def _wrongly_trimmed(self, changes: Changes, ways: Ways, differs: Pixels) -> list[int]:
        """Lay each difference to one subpath that was changed there.

        The smallest go first, but not before all that have another way left.
        """
        outlines, wrong, areas = self._outlines, [], area(self._boxes)
        suspects = sorted(changes, key=lambda n: (len(ways[n]) == 1, areas[n]))
        for number in suspects if differs.any() else ():
            is_same = np.zeros_like(differs[own := self._area_of(number, 2 * OVERLAP)])
            paint = self._content.paints[outlines.paints[number]]
            if outlines.is_upright[number] and paint.fills and changes[number]:
                new = geometry.box_around(changes[number], paint.state.matrix)
                both = padded(shared(new, self._boxes[number]), -self._pixel)
                if area(both):
                    is_same[self._grid.part(*own).area_of(both)] = True
            if (differs[own] & ~is_same).any():
                wrong.append(number)
                differs[own] &= is_same
        return wrong

    def _trial(self, subpaths: Pixels, is_kept: Pixels) -> Trial:
        content, numbers = self._content, self._outlines.paints[subpaths]
        boxes = padded(self._boxes[subpaths], 2 * OVERLAP)
        letters = {  # a shape may be there only to hide a part of them
            number
            for number, paint in enumerate(content.paints[: numbers.max()])
            if paint.kind == "text" and overlap(boxes[numbers > number], paint.box).any()
        }
        part = self._grid.area_of(around(boxes))
        return Trial(content, self._grid, part, letters, self.paints_with(is_kept, {}))


def _with_outline(paint: PathPaint, segments: list[Segment], page: Box) -> PathPaint:
    """Its clips' boxes keep only the sides that still cut it, since the others may be hidden."""
    reach = reach_of(paint)
    ink = padded(geometry.box_around(segments, paint.state.matrix), reach)
    clear = padded(ink, LONGEST_MITRE * reach + CLIP_MARGIN + 1)
    clips, box = [], padded(ink, reach / 2 + HAIRLINE_REACH * paint.strokes)
    for clip in paint.state.clips:
        sides = around(np.where(shared(ink, clip.box) == ink, clear, clip.box))
        clips.append(clip_to_box(sides) if clip.is_box else clip)
        box = shared(box, clips[-1].box)
    state = paint.state._replace(clips=tuple(clips))
    return replace(paint, segments=segments, box=around(shared(box, page)), state=state)
