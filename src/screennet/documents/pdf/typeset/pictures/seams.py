"""Joining boxes of one colour that look like one. A black-out that is drawn word by word would
otherwise tell the length of each word.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.paints import Paint, PathPaint
from screennet.documents.pdf.typeset.pictures.boxes import around, boxes_of, overlap, padded
from screennet.documents.pdf.typeset.pictures.covers import is_plain_path
from screennet.documents.pdf.typeset.pictures.inks import SAME_EDGE
from screennet.documents.pdf.typeset.pictures.kinds import element_of, look_of, may_stay_vector
from screennet.documents.pdf.typeset.pictures.outlines import split_path

_Part = tuple[int, Box]
"""A paint's place, and one of its boxes."""


def without_seams(paints: Sequence[Paint]) -> list[Paint]:
    boxes = {place: own for place, paint in enumerate(paints) if (own := _boxes_in(paint))}
    reach, changed = boxes_of(paints), set[int]()
    for axis in (0, 1):
        for row in list(_rows(paints, boxes, axis)):
            if (target := _place_for(row, reach)) is None:
                continue
            for place, box in row:
                boxes[place].remove(box)
                changed.add(place)
            boxes[target].append(around([box for _, box in row]))
            reach[target] = around([reach[target], boxes[target][-1]])
    kept = (place for place in range(len(paints)) if place not in changed or boxes[place])
    return [_of_boxes(paints[n], boxes[n]) if n in changed else paints[n] for n in kept]


def _boxes_in(paint: Paint) -> list[Box]:
    """Return nothing unless it is solid, upright boxes alone."""
    state = paint.state
    is_solid = not (paint.strokes or paint.groups) and state.fill_alpha == 1
    if not (isinstance(paint, PathPaint) and is_solid and may_stay_vector(paint)):
        return []
    boxes, turns = [], set()
    for segments in split_path(geometry.transformed(paint.segments, state.matrix)):
        if not (is_plain_path(paint) and geometry.is_a_box(segments)):
            return []
        (x0, x1, x2, *_), (y0, y1, y2, *_) = geometry.points_of(segments)
        turns.add((x1 - x0) * (y2 - y1) > (x2 - x1) * (y1 - y0))
        boxes.append(geometry.shared(geometry.box_around(segments), paint.box))
    may_have_holes = len(turns) > 1 or (paint.even_odd and len(boxes) > 1)
    return [] if may_have_holes else [box for box in boxes if not geometry.is_empty(box)]


def _rows(paints: Sequence[Paint], boxes: dict[int, list[Box]], axis: int) -> Iterator[list[_Part]]:
    """Yield boxes of one colour and breadth that touch, along the x axis or the y axis."""
    alike: dict[object, list[_Part]] = defaultdict(list)
    for place, own in boxes.items():
        kind = look_of(paints[place].state.fill), element_of(paints[place])
        for box in own:
            breadth = (round(edge / SAME_EDGE) for edge in box[1 - axis :: 2])
            alike[kind, *breadth].append((place, box))
    for parts in alike.values():
        row, end = list[_Part](), -np.inf
        for place, box in sorted(parts, key=lambda part: part[1][axis]):
            if box[axis] > end + SAME_EDGE:
                yield from [row] if len(row) > 1 else ()
                row = []
            row.append((place, box))
            end = max(end, box[axis + 2])
        yield from [row] if len(row) > 1 else ()


def _place_for(row: Sequence[_Part], reach: np.ndarray) -> int | None:
    """Return the first or the last of their places, if no box then passes a paint that it meets."""
    places = sorted({place for place, _ in row})
    between = np.setdiff1d(np.arange(places[0], places[-1]), places)
    met = [(n, between[overlap(reach[between], padded(box, -SAME_EDGE))]) for n, box in row]
    if not any((others < place).any() for place, others in met):
        return places[0]
    return None if any((others > place).any() for place, others in met) else places[-1]


def _of_boxes(paint: Paint, boxes: Sequence[Box]) -> Paint:
    on_page = [("re", (x, y, right - x, bottom - y)) for x, y, right, bottom in sorted(boxes)]
    segments = geometry.transformed(on_page, geometry.inverse(paint.state.matrix))
    state = paint.state._replace(clips=())
    return PathPaint(
        kind="path",
        state=state,
        within=paint.within,
        box=around(boxes),
        form=paint.form,
        fills=True,
        segments=segments,
    )
