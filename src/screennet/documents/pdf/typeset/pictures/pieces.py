"""Gathering the paints that must become pixels into pieces, each of which makes one picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Paint
from screennet.documents.pdf.typeset.pictures.boxes import (
    area,
    around,
    boxes_of,
    overlap,
    padded,
    share_within,
)
from screennet.documents.pdf.typeset.pictures.grid import Grid
from screennet.documents.pdf.typeset.pictures.kinds import blend_of, effect_on, element_of
from screennet.documents.pdf.typeset.pictures.resolution import Sheet
from screennet.imaging.arrays import Floats, Pixels

# Paints are found to touch on a grid with this many cells along the page's longer side.
CELLS = 600
# One picture may have this many times the pixels of the pictures that it joins, and so many more.
MOST_GROWTH, FREE_PIXELS = 2, 250_000


@dataclass(frozen=True)
class Piece:
    members: Sequence[int]
    """The places of the paints that it stands for. It is painted at the first one's."""
    box: Box
    role: Literal["picture", "chart", "plain"] = "picture"
    """A chart is of drawings, and a plain piece is one shape, or several boxes, of one colour."""


def pieces_of(
    paints: Sequence[Paint], is_due: Pixels, is_free: Pixels, sheet: Sheet
) -> list[Piece]:
    """Join the paints that are due where they touch, as the strips of a sliced picture do.

    A free path that is painted among them joins too.
    """
    boxes, is_due = boxes_of(paints), is_due.copy()
    is_free, pieces = is_free & ~is_due, []
    # A group's paints hide one another before the group is blended, so they cannot be parted.
    effects = [effect_on(paint) for paint in paints]
    for effect in dict.fromkeys(effects[number] for number in np.flatnonzero(is_due)):
        if effect:
            own = np.flatnonzero([x is effect for x in effects] & (is_due | is_free))
            pieces.append(Piece(own.tolist(), around(boxes[own])))
            is_due[own] = is_free[own] = False
    for cluster in touching(boxes, np.flatnonzero(is_due), sheet):
        reach = around(boxes[cluster])
        is_own = np.isin(np.arange(len(paints)), cluster)
        may_join = is_own | (is_free & (share_within(boxes, padded(reach, 1)) > 0.99))
        nearby = np.flatnonzero(is_own | overlap(boxes, reach))
        nearby = nearby[(nearby >= cluster[0]) & (nearby <= cluster[-1])]
        for members in _in_order(paints, boxes, nearby, is_own, may_join, sheet):
            pieces.append(Piece(members, around(boxes[members])))
            is_free[members] = False
    return pieces


def touching(boxes: Floats, numbers: Pixels, sheet: Sheet) -> list[Pixels]:
    """Part the numbers of some boxes into the sets that touch."""
    if len(numbers) < 2:
        return [numbers] if len(numbers) else []
    grid = Grid.upright(padded(sheet.box, 2), CELLS / max(sheet.box))
    cells = np.zeros(grid.size[::-1], np.uint8)
    areas = [grid.area_of(box) for box in boxes[numbers]]
    for own in areas:
        cells[own] = 1
    _, labels = cv2.connectedComponents(cells)
    found = np.array([labels[own][:1, :1].sum() for own in areas])
    return [numbers[found == label] for label in np.unique(found)]


def _in_order(
    paints: Sequence[Paint],
    boxes: Floats,
    nearby: Pixels,
    is_due: Pixels,
    may_join: Pixels,
    sheet: Sheet,
) -> Iterator[list[int]]:
    """Part a cluster wherever one picture would change what lies over what, or be wasteful."""
    draft: _Draft | None = None
    for number in nearby.tolist():
        paint = paints[number]
        if draft and may_join[number] and draft.takes(paint, boxes):
            draft.add(number, paint, is_due=is_due[number])
        elif is_due[number]:
            yield from [draft.members] if draft else ()
            draft = _Draft(number, paint, sheet)
        elif draft:
            draft.passed.append(number)
    yield from [draft.members] if draft else ()


class _Draft:
    def __init__(self, number: int, paint: Paint, sheet: Sheet) -> None:
        self.members: list[int] = []
        self.passed: list[int] = []
        """Paints that stay on top of it."""
        self._paths: list[int] = []
        self._first, self._sheet = paint, sheet
        self._box, self._scale, self._pixels = paint.box, 0.0, 0.0
        self.add(number, paint, is_due=True)

    def takes(self, paint: Paint, boxes: Floats) -> bool:
        scale = self._sheet.scale_for(paint)
        joined = area(around([self._box, paint.box])) * max(self._scale, scale) ** 2
        apart = self._pixels + area(paint.box) * scale**2
        return (
            blend_of(paint) == blend_of(self._first) == "Normal"
            and element_of(paint) == element_of(self._first)
            and not overlap(boxes[self.passed], paint.box).any()
            and bool(joined <= MOST_GROWTH * apart + FREE_PIXELS)
        )

    def add(self, number: int, paint: Paint, *, is_due: bool) -> None:
        scale = self._sheet.scale_for(paint)
        self._box, self._scale = around([self._box, paint.box]), max(self._scale, scale)
        self._pixels += float(area(paint.box)) * scale**2
        self._paths.append(number)
        if is_due:  # paths after the last that is due can stay on top
            self.members += self._paths
            self._paths = []
