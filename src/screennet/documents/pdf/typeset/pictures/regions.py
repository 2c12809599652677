"""Finding the large parts of a page that are drawings, with too few letters to be traced by."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Colour, Paint, PathPaint
from screennet.documents.pdf.typeset.pictures.boxes import (
    area,
    around,
    boxes_of,
    moved,
    overlap,
    padded,
    share_within,
    shared,
    sides,
)
from screennet.documents.pdf.typeset.pictures.grid import Grid, square
from screennet.documents.pdf.typeset.pictures.kinds import is_opaque
from screennet.documents.pdf.typeset.pictures.outlines import Outlines, is_simple
from screennet.documents.pdf.typeset.pictures.pieces import MOST_GROWTH, Piece
from screennet.documents.pdf.typeset.pictures.resolution import Sheet
from screennet.documents.pdf.typeset.pictures.unmarked import in_unmarked_tenths
from screennet.documents.typeset import LEAST_LETTERS
from screennet.imaging.arrays import Floats, Pixels

# A little under a tenth of the page, since a chart's labels lie around its drawings.
LEAST_REGION = 0.08
# Lengths are in points, on A4. Drawings are one if they come within about two cells of this size.
CELL = 4
# Those within this are parts of one region, if their boxes fill at least this share of it.
NEAR, LEAST_FILLED = 40, 0.4
# No thicker than this, an upright line or box is a rule. So is a square where two of them meet.
THICKEST_RULE, LARGEST_JOINT = 3, 1.6
# A simple shape of one colour over this share of the page is a panel. It is marked on its own.
LEAST_PANEL = 0.02
# Plain pieces may lie across one another, so more of them would be larger than one fine picture.
MOST_PLAIN_PIECES = 8
# Cells that overlap by no more than this only touch.
TOUCHING = 0.3
# Where other drawings spread over this share of a region, it is a chart.
LEAST_DETAIL = 0.25
# Fewer rules are a frame or a divider, and not a table.
LEAST_RULES = 6
# A paint over this share of the page is its background, and no part of a region.
BACKGROUND = 0.9
# A path of more segments is a drawing, such as a map, however large it is.
MOST_BACKGROUND_SEGMENTS = 24
# So many empty boxes of one size are a table's cells. A chart's bars differ.
LEAST_CELLS_ALIKE = 4
# A bar's label covers no more than this share of it.
MOST_LABEL = 0.02
# Drawings on a picture that fills this share of their region only point things out in it.
MOSTLY_PICTURE = 0.7


@dataclass(frozen=True)
class Regions:
    pieces: list[Piece] = field(default_factory=list)
    """Charts and panels."""
    ruled: list[Box] = field(default_factory=list)
    """Sparse tables and the like, for which marked paper under their rules will do."""


def regions_of(
    paints: Sequence[Paint], pictures: Sequence[Piece], letters: Floats, sheet: Sheet
) -> Regions:
    """`pictures` are those that the page has anyway."""
    boxes, found = boxes_of(paints), Regions()
    is_drawn = np.array([paint.kind != "text" for paint in paints], bool)
    is_page_sized = area(boxes) >= BACKGROUND * area(sheet.box)
    is_drawn &= ~(is_page_sized & np.array([_may_be_background(x) for x in paints], bool))
    is_loose, is_pixels = is_drawn.copy(), np.zeros_like(is_drawn)
    marked = [piece for piece in pictures if sheet.can_hold_mark(piece.box)]
    for piece in pictures:
        is_pixels[piece.members] = True
    for piece in marked:
        is_loose[piece.members] = False
    if not is_loose.any() or sheet.share_of(around(boxes[is_loose])) < LEAST_REGION:
        return found
    parts = _Parts.of(paints, is_loose, is_pixels, sheet)
    solid = (x.box for x in marked if is_opaque(paints[x.members[0]]))  # not a shadow
    figures = np.reshape([box for box in solid if sheet.share_of(box) < BACKGROUND], (-1, 4))
    regions = _sparse_regions(parts, letters, sheet)
    for box in _with_unmarked_tenths(regions, parts, letters, figures, sheet):
        if area(shared(figures, box)).sum() >= MOSTLY_PICTURE * area(box):
            continue
        is_inside = share_within(parts.boxes, padded(box, CELL)) > 0.5
        is_inside &= is_drawn[parts.paints]
        plain = _by_colour(paints, boxes, parts.paints[is_inside & parts.is_cell], sheet)
        taken = [number for piece in plain for number in piece.members]
        is_detail = is_inside & ~parts.is_rule & ~np.isin(parts.paints, taken)
        panels = parts.paints[is_detail & parts.is_panel].tolist()
        plain += [Piece([number], paints[number].box, "plain") for number in panels]
        details = parts.boxes[is_detail & ~parts.is_panel]
        is_chart = len(details) > 0 and area(around(details)) >= LEAST_DETAIL * area(box)
        if is_chart or len(plain) > MOST_PLAIN_PIECES:
            owners = parts.paints[is_detail]
            whole = around(np.vstack([box, boxes[owners[is_page_sized[owners]]]]))
            pieces = _chart(paints, boxes, is_drawn, whole, sheet)
        else:
            pieces, is_bare = plain, area(boxes[taken + panels]).sum() < area(box) / 2
            if is_bare and np.count_nonzero(is_inside) >= LEAST_RULES:
                found.ruled.append(box)
        found.pieces.extend(pieces)
        is_drawn[[number for piece in pieces for number in piece.members]] = False
    return found


def _by_colour(paints: Sequence[Paint], boxes: Floats, cells: Pixels, sheet: Sheet) -> list[Piece]:
    """Join a table's cells or a chart's bars of one colour, unless something lies between two."""
    runs: dict[Colour, list[list[int]]] = defaultdict(list)
    inner = padded(boxes, -TOUCHING)
    for number in cells.tolist():
        own = runs[paints[number].state.fill]
        first = own[-1][0] if own else number
        under = first + np.flatnonzero(overlap(boxes[first:number], inner[number]))
        if own and all(other in own[-1] for other in under.tolist()):
            own[-1].append(number)
        else:
            own.append([number])
    pieces = (Piece(run, around(boxes[run]), "plain") for own in runs.values() for run in own)
    return [piece for piece in pieces if sheet.can_hold_mark(piece.box)]


@dataclass(frozen=True)
class _Parts:
    """The subpaths and small pictures that no mark is on yet."""

    paints: Pixels
    boxes: Floats
    is_rule: Pixels
    is_panel: Pixels
    is_cell: Pixels
    """Whether it is an upright box of one opaque colour, and all of its paint."""
    points: Floats
    """Along the subpaths' outlines."""
    owners: Pixels
    first_picture: int

    @classmethod
    def of(
        cls, paints: Sequence[Paint], is_loose: Pixels, is_pixels: Pixels, sheet: Sheet
    ) -> "_Parts":
        paths, pictures = (np.flatnonzero(is_loose & x) for x in (~is_pixels, is_pixels))
        boxes, neither = boxes_of(paints), np.zeros(len(pictures), bool)
        is_thin = sides(boxes[pictures]).min(axis=1) <= THICKEST_RULE * sheet.unit
        if (outlines := Outlines.of([paints[number] for number in paths.tolist()])) is None:
            nowhere = np.empty((0, 2))
            return cls(pictures, boxes[pictures], neither, neither, neither, nowhere, paths[:0], 0)
        numbers = paths[outlines.paints]
        own = shared(outlines.boxes, boxes[numbers])
        fills = np.array([paint.fills for paint in paints])[numbers]
        widths = np.where(fills, sides(own).min(axis=1), 2 * outlines.reaches)
        is_rule = outlines.is_upright & (widths <= THICKEST_RULE * sheet.unit)
        is_rule &= (widths <= LARGEST_JOINT) | (sides(own).max(axis=1) > 2 * widths)
        is_large = area(own) >= LEAST_PANEL * area(sheet.box)
        is_panel, is_alone = np.zeros_like(is_rule), np.bincount(numbers)[numbers] == 1
        is_flat = np.array([_is_flat(paint) for paint in paints])[numbers]
        is_cell = outlines.is_upright & is_alone & is_flat & ~is_rule
        for n in np.flatnonzero(is_large & ~is_rule).tolist():
            if is_simple(outlines.subpaths[n].curves) and is_alone[n]:
                is_panel[n] = fills[n] and sheet.can_hold_mark(around(own[n]))
                is_rule[n] = not fills[n] and len(outlines.subpaths[n].curves) > 3  # a frame
        limits = own[outlines.owners]
        return cls(
            np.r_[numbers, pictures],
            np.vstack([own, boxes[pictures]]),
            np.r_[is_rule, is_thin & (len(pictures) < LEAST_RULES)],
            np.r_[is_panel, neither],
            np.r_[is_cell, neither],
            outlines.points.clip(limits[:, :2], limits[:, 2:]),
            outlines.owners,
            len(numbers),
        )

    def details(self, letters: Floats, sheet: Sheet) -> tuple[Floats, Pixels]:
        """Return points on the parts that are not rules or the ground of text, and each's part."""
        points, owners = [self.points], [self.owners]
        for number in range(self.first_picture, len(self.boxes)):
            grid = Grid.upright(self.boxes[number], 1 / CELL / sheet.unit)
            points.append(moved(np.indices(grid.size).reshape(2, -1).T + 0.5, grid.to_page))
            owners.append(np.full(len(points[-1]), number))
        is_ground = self.is_panel | self.is_cell
        is_ground[self._bars(np.flatnonzero(is_ground), letters)] = False
        is_detail = ~(self.is_rule | is_ground)[np.concatenate(owners)]
        return np.vstack(points)[is_detail], np.concatenate(owners)[is_detail]

    def _bars(self, plain: Pixels, letters: Floats) -> list[int]:
        """Choose the plain shapes with a size of their own, and at most a label on them."""
        sizes = [tuple(x) for x in sides(self.boxes[plain]).round().tolist()]
        counts = Counter(sizes)
        return [
            number
            for number, size in zip(plain.tolist(), sizes, strict=True)
            if counts[size] < LEAST_CELLS_ALIKE
            and area(shared(letters, self.boxes[number])).sum() <= MOST_LABEL * size[0] * size[1]
        ]

    def clusters(self, chosen: Pixels, sheet: Sheet) -> list[Pixels]:
        """Return the chosen parts' numbers, parted into those whose ink is joined."""
        grid = Grid.upright(padded(sheet.box, CELL), 1 / CELL / sheet.unit)
        cells, last = np.zeros(grid.size[::-1], np.uint8), np.array(grid.size) - 1
        is_used = chosen[self.owners]
        columns, rows = grid.in_pixels(self.points[is_used]).clip(0, last).astype(int).T
        cells[rows, columns] = 1
        places = grid.in_pixels(self.boxes[:, :2]).clip(0, last).astype(int)
        places[self.owners[is_used]] = np.column_stack([columns, rows])
        for box in self.boxes[self.first_picture :][chosen[self.first_picture :]]:
            cells[grid.area_of(box)] = 1
        _, labels = cv2.connectedComponents(cv2.dilate(cells, square(3)))
        found = np.where(chosen, labels[places[:, 1], places[:, 0]], -1)
        return [np.flatnonzero(found == label) for label in np.unique(found[chosen])]


def _sparse_regions(parts: _Parts, letters: Floats, sheet: Sheet) -> list[Box]:
    middles = (letters[:, :2] + letters[:, 2:]) / 2

    def is_sparse(box: Box) -> bool:
        is_inside = ((middles > box[:2]) & (middles < box[2:])).all(axis=1)
        return bool(np.count_nonzero(is_inside) < LEAST_LETTERS)

    boxes, is_left = [], np.ones(len(parts.boxes), bool)
    for _ in range(2):  # a chart may touch a frame or a table that is full of text
        for cluster in parts.clusters(is_left, sheet):
            if is_sparse(box := around(parts.boxes[cluster])):
                boxes.append(box)
                is_left[cluster] = False
        is_left &= ~parts.is_rule & ~parts.is_panel
    regions, filled = np.reshape(boxes, (-1, 4)), area(np.reshape(boxes, (-1, 4)))
    is_left, near = np.ones(len(boxes), bool), NEAR * sheet.unit
    for number in np.argsort(-filled, kind="stable").tolist():
        has_grown = is_left[number]
        while has_grown:
            has_grown = False
            is_near = is_left & overlap(padded(regions, 0.01), padded(regions[number], near))
            for other in np.flatnonzero(is_near & (np.arange(len(boxes)) != number)).tolist():
                both = around(regions[[number, other]])
                # The dots of a scatter plot fill little, but count for the space around them.
                ink = filled[number] + max(filled[other], (near / 2) ** 2)
                if ink >= LEAST_FILLED * area(both) and is_sparse(both):
                    regions[number], filled[number] = both, min(ink, area(both))
                    is_left[other], has_grown = False, True
    return _large_enough(regions[is_left], sheet)


def _with_unmarked_tenths(
    regions: list[Box], parts: _Parts, letters: Floats, figures: Floats, sheet: Sheet
) -> list[Box]:
    """Add the drawings that `regions` miss. A region that lies among them joins them."""
    points, owners = parts.details(letters, sheet)
    marked = np.vstack([figures, *regions])
    runs = in_unmarked_tenths(points, letters, marked, sheet.box)
    added = _large_enough(
        np.reshape([around(parts.boxes[owners[x]]) for x in runs], (-1, 4)), sheet
    )
    return [x for x in regions if all(share_within(x, box) < 0.5 for box in added)] + added


def _large_enough(regions: Floats, sheet: Sheet) -> list[Box]:
    return [around(box) for box in regions[area(regions) >= LEAST_REGION * area(sheet.box)]]


def _chart(
    paints: Sequence[Paint], boxes: Floats, is_drawn: Pixels, region: Box, sheet: Sheet
) -> list[Piece]:
    """Take all that is drawn in a region, from the last paint on that is its background."""
    is_member = is_drawn & (share_within(boxes, padded(region, 2 * CELL * sheet.unit)) > 0.5)
    if not is_member.any():
        return []
    last = np.flatnonzero(is_member)[-1]
    is_under = ~is_member & (area(shared(boxes, region)) > area(region) / 2)
    for number in np.flatnonzero(is_under[:last]).tolist():
        paint = paints[number]
        if paint.kind != "text" and (paint.fills or not paint.strokes) and is_opaque(paint):
            is_member[:number] = False
    # The picture is painted at its first member's place, so it must hold what the others lie on.
    is_modest = is_drawn & (area(boxes) <= MOST_GROWTH * area(region))
    for number in range(last, np.flatnonzero(is_member)[0], -1):
        if is_modest[number] and not is_member[number]:
            is_member[number] = overlap(boxes[number:][is_member[number:]], boxes[number]).any()
    box = shared(padded(around(boxes[is_member]), 1), sheet.box)
    return [Piece(np.flatnonzero(is_member).tolist(), around(box), "chart")]


def _is_flat(paint: Paint) -> bool:
    is_boxed = all(clip.is_box for clip in paint.state.clips)
    return paint.fills and not paint.strokes and is_boxed and is_opaque(paint)


def _may_be_background(paint: Paint) -> bool:
    is_intricate = isinstance(paint, PathPaint) and len(paint.segments) > MOST_BACKGROUND_SEGMENTS
    return paint.fills and not is_intricate
