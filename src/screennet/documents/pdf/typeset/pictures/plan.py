"""Deciding what copies paint in place of a page's pictures and drawings.

Paths of plain colours stay as they are, less what is hidden. Everything else is drawn anew from
what shows, so no image, pattern, shading or soft mask of the source is in a copy. Large drawings
become pictures too, so that they can be marked.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from screennet.documents.pdf.layout import Layout
from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.geometry import UNMOVED
from screennet.documents.pdf.typeset.paints import (
    Artwork,
    Content,
    FixedPicture,
    MustFlattenError,
    Paint,
    PathPaint,
    PicturePaint,
    State,
    StoredPicture,
    Tag,
)
from screennet.documents.pdf.typeset.pictures.boxes import area, around, as_array, boxes_of, shared
from screennet.documents.pdf.typeset.pictures.clips import with_hidden_clips_noted
from screennet.documents.pdf.typeset.pictures.encoding import (
    encode_exactly,
    encode_small,
    marked_encoder,
)
from screennet.documents.pdf.typeset.pictures.grid import Grid
from screennet.documents.pdf.typeset.pictures.kinds import element_of, is_opaque, tags_of
from screennet.documents.pdf.typeset.pictures.outlines import Outlines
from screennet.documents.pdf.typeset.pictures.pieces import Piece, pieces_of
from screennet.documents.pdf.typeset.pictures.raster import Raster, grey_if_neutral, raster_of
from screennet.documents.pdf.typeset.pictures.regions import regions_of
from screennet.documents.pdf.typeset.pictures.resolution import Sheet
from screennet.documents.pdf.typeset.pictures.seams import without_seams
from screennet.documents.pdf.typeset.pictures.shapes import without_hidden_shapes
from screennet.documents.typeset import LEAST_LETTERS, Picture

# Each takes some milliseconds to draw. A page with more is set in little pictures, not in type.
MOST_PICTURES = 400
# MuPDF's time for a line or a curve grows with the box around it, and planning draws each several
# times. Boxes that would fill so many pages, as a dense network's do, take seconds each time.
MOST_PAGES_OF_PATHS = 50
# Marked pictures over this share of a page can be traced without the paper around them.
ENOUGH_PICTURE = 0.4
# A fill over this share of the page gives the paper its colour.
WHOLE_PAGE = 0.99


def plan_artwork(content: Content, layout: Layout) -> Artwork:
    sheet = Sheet(around(tuple(layout.painting.bounds)), max(layout.scales))
    paths = [x for x in content.paints if isinstance(x, PathPaint) and not _is_boxes(x)]
    if area(boxes_of(paths)).sum() > MOST_PAGES_OF_PATHS * area(sheet.box):
        raise MustFlattenError("its drawings would take too long")
    content = replace(content, paints=without_seams(content.paints))
    content = without_hidden_shapes(with_hidden_clips_noted(content, sheet.box), sheet.box)
    paints = content.paints
    is_due = np.array([paint in content.as_pixels for paint in paints], bool)
    is_free = np.array([paint.kind != "text" for paint in paints], bool)
    pieces = pieces_of(paints, is_due, is_free, sheet)
    regions = regions_of(paints, pieces, content.letter_boxes, sheet)
    if regions.pieces:
        for piece in regions.pieces:
            is_due[piece.members] = is_free[piece.members] = False
        pieces = regions.pieces + pieces_of(paints, is_due, is_free, sheet)
    if len(pieces) > MOST_PICTURES:
        raise MustFlattenError("it has too many small pictures")
    draft = _Draft(content, sheet)
    for piece in sorted(pieces, key=lambda piece: piece.members[0]):
        draft.add(piece)
    needs_paper = len(content.letter_boxes) < LEAST_LETTERS and draft.marked < ENOUGH_PICTURE
    draft.add_paper([sheet.box] if needs_paper else regions.ruled)
    return draft.finish()


def _is_boxes(path: PathPaint) -> bool:
    return not path.strokes and all(operator == "re" for operator, _ in path.segments)


class _Draft:
    def __init__(self, content: Content, sheet: Sheet) -> None:
        self._content, self._sheet = content, sheet
        self._in_place_of: list[list[Paint]] = [[paint] for paint in content.paints]
        self._done: set[int] = set()
        self._paper: list[Paint] = []
        self._pictures: list[StoredPicture | FixedPicture] = []
        self.marked = 0.0
        """The share of the page that is marked pictures, apart from those of plain shapes."""

    def add(self, piece: Piece) -> None:
        members = [self._content.paints[number] for number in piece.members]
        raster = raster_of(self._content, piece, self._sheet, self._done)
        self._done.update(piece.members)
        elements = {None, element_of(members[0])}
        for number, paint in zip(piece.members, members, strict=True):
            is_new = raster and element_of(paint) not in elements
            self._in_place_of[number] = [_placeholder(paint)] if is_new else []
            elements.add(element_of(paint))
        if raster:
            picture = self._store(raster, members, tags_of(members[0]))
            self._in_place_of[piece.members[0]] = [picture]
            if piece.role != "plain" and self._sheet.can_hold_mark(picture.box):
                opacity = 1 if raster.alpha is None else float(raster.alpha.mean()) / 255
                self.marked += opacity * self._sheet.share_of(picture.box)
        if piece.role == "plain" and members[0].strokes:
            self._in_place_of[piece.members[0]].append(replace(members[0], fills=False))

    def add_paper(self, boxes: Sequence[Box]) -> None:
        """Put a picture of the paper under each box, in the colour that the page gives it."""
        if not boxes:
            return
        ground = [self._content.paints[n] for n in self._ground()]
        colour = Grid.upright(self._sheet.box, 9 / max(self._sheet.box)).draw(self._content, ground)
        colour = grey_if_neutral(colour[len(colour) // 2 :, colour.shape[1] // 2 :][:1, :1])
        for box in boxes:
            grid = Grid.upright(box, self._sheet.plain_scale)
            raster = Raster(grid, cv2.resize(colour, grid.size))
            self._paper.append(self._store(raster, (), (Tag(b"Artifact"),)))
        for number in self._ground():
            if boxes != [self._sheet.box]:
                self._paper[:0] = self._in_place_of[number]
            self._in_place_of[number] = []

    def finish(self) -> Artwork:
        paints = [*self._paper, *(paint for own in self._in_place_of for paint in own)]
        # Marking takes the pictures to be in the order of painting.
        order = [paint.number for paint in paints if isinstance(paint, PicturePaint)]
        paints = [
            replace(x, number=order.index(x.number)) if isinstance(x, PicturePaint) else x
            for x in paints
        ]
        return Artwork(paints, [self._pictures[number] for number in order], self.marked)

    def _ground(self) -> list[int]:
        """Return the place of a plain box over the whole page, if that is painted first."""
        for own in self._in_place_of[:1]:
            if len(own) == 1 and (paint := own[0]).fills and not paint.strokes and is_opaque(paint):
                outlines = Outlines.of(own)
                is_box = outlines is not None and outlines.is_upright.tolist() == [True]
                is_box = is_box and all(clip.is_box for clip in paint.state.clips)
                return [0] if is_box and self._sheet.share_of(paint.box) >= WHOLE_PAGE else []
        return []

    def _store(self, raster: Raster, members: Sequence[Paint], tags: tuple[Tag, ...]) -> Paint:
        sheet, grid, colours = self._sheet, raster.grid, raster.colours
        box = around(shared(grid.box, sheet.box))
        mask = None if raster.alpha is None else encode_exactly(raster.alpha)
        if sheet.can_hold_mark(box):
            to_pixels = (as_array(self._content.to_pixels) @ grid.to_page)[:2]
            encode = marked_encoder(colours, grid, members, sheet)
            self._pictures.append(StoredPicture(Picture(colours, to_pixels), encode, mask))
        else:
            self._pictures.append(FixedPicture(encode_small(colours, grid, members, sheet), mask))
        state = State(grid.image_matrix, raster.clips, blend=raster.blend)
        number = len(self._pictures) - 1
        return PicturePaint(kind="picture", state=state, within=tags, box=box, number=number)


def _placeholder(paint: Paint) -> Paint:
    """Return a paint of nothing, which keeps the tag of a figure that is in another's picture."""
    segments = [("m", paint.box[:2])]
    state, tags = State(UNMOVED), tags_of(paint)
    return PathPaint(
        kind="path", state=state, within=tags, box=paint.box, fills=True, segments=segments
    )
