"""Drawing a piece's picture, with nothing in it that the page hides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from screennet.documents.pdf.typeset.paints import Clip, Content, Paint, PathPaint
from screennet.documents.pdf.typeset.pictures.boxes import (
    around,
    as_array,
    boxes_of,
    moved,
    overlap,
    padded,
    shared,
    sides,
)
from screennet.documents.pdf.typeset.pictures.covers import LEAST_COVER
from screennet.documents.pdf.typeset.pictures.grid import Grid, filled_box, square, strongest
from screennet.documents.pdf.typeset.pictures.kinds import blend_of
from screennet.documents.pdf.typeset.pictures.outlines import is_simple_clip, straightened
from screennet.documents.pdf.typeset.pictures.pieces import Piece
from screennet.documents.pdf.typeset.pictures.resolution import ROUNDING, Sheet, is_gradient
from screennet.documents.pdf.visibility import VISIBLE_CONTRAST
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import is_neutral

# With less alpha than the first, a pixel is clear. With more than the second, it is solid.
CLEAR, SOLID = 4, 250
# A mask is itself a drawing, which nothing would mark, if this share of it is edges of this depth.
DETAILED_SHARE, DETAILED_CONTRAST = 0.02, 48
# In points. Letters move by less than this, unless they are very large.
AROUND_LETTERS = 1
# In points. A picture whose whole pixels reach further past its source's edge is clipped.
MOST_OVERHANG = 0.2


@dataclass(frozen=True)
class Raster:
    grid: Grid
    colours: Pixels
    alpha: Pixels | None = None
    clips: tuple[Clip, ...] = ()
    blend: str = "Normal"


def raster_of(content: Content, piece: Piece, sheet: Sheet) -> Raster | None:
    """Return None if nothing of it shows."""
    members, clips = _unclipped([content.paints[number] for number in piece.members], piece)
    is_near = overlap(boxes_of(content.paints), padded(piece.box, AROUND_LETTERS))
    is_near[piece.members] = False
    near, first = np.flatnonzero(is_near).tolist(), piece.members[0]
    under = [content.paints[number] for number in near if number < first]
    grid = _grid_for(members, under, piece, sheet)
    if not min(grid.size):
        return None
    if grid.is_upright:  # it already ends where the boxes do
        clips = tuple(clip for clip in clips if not clip.is_box)
    is_hidden = _is_clipped(content, grid, clips)
    if piece.role != "plain":
        is_hidden |= _is_covered(content, grid, [content.paints[n] for n in near if n > first])
    blend = "Normal" if piece.role == "chart" else blend_of(members[0])
    if piece.role == "chart":
        colours, alpha = _with_backdrop(content, grid, members, under)
    else:
        drawn = grid.draw_clear(content, members)
        shows = (drawn[..., 3] >= CLEAR) & ~is_hidden
        left, top, width, height = cv2.boundingRect(shows.view(np.uint8))
        if not width:
            return None
        part = slice(top, top + height), slice(left, left + width)
        grid, drawn, is_hidden = grid.part(*part), drawn[part], is_hidden[part]
        colours, alpha = _colours_of(drawn), drawn[..., 3].copy()
        if ((alpha >= SOLID) | is_hidden).all():
            alpha = None
        elif blend == "Normal" and (not under or _needs_backdrop(alpha, grid, under, sheet)):
            colours, alpha = _with_backdrop(content, grid, members, under)
        else:
            alpha[alpha < CLEAR] = 0
            _paint_over(colours, (alpha == 0) | is_hidden)
    _paint_over(colours, is_hidden)
    if alpha is not None:
        _paint_over(alpha, is_hidden)
    box = around(shared(grid.box, piece.box))
    if np.abs(np.subtract(box, grid.box)).max() > MOST_OVERHANG:
        clips = (*clips, Clip(filled_box(box, 0).segments, False, box, True))
    colours = cv2.extractChannel(colours, 1) if is_neutral(colours) else colours
    return Raster(grid, colours, alpha, clips, blend)


def _grid_for(members: list[Paint], under: list[Paint], piece: Piece, sheet: Sheet) -> Grid:
    if piece.role == "picture":
        return sheet.grid_for(members, piece.box)
    if piece.role == "plain":
        return Grid.upright(piece.box, sheet.plain_scale)
    most = sheet.most_scale(under + members, piece.box)
    return Grid.upright(piece.box, min(sheet.scale_of_drawing(piece.box), most))


def _unclipped(members: list[Paint], piece: Piece) -> tuple[list[Paint], tuple[Clip, ...]]:
    """Take off the simple clips that all share. As outlines, they keep a picture's edge sharp."""
    if piece.role == "chart":
        return members, ()
    first, is_alone = members[0], len(members) == 1
    if piece.role == "plain" and not is_alone:
        cells = [segment for paint in members for segment in filled_box(paint.box, 0).segments]
        whole = filled_box(padded(piece.box, 1), 0)
        state = whole.state._replace(fill=first.state.fill)
        return [replace(whole, state=state)], (Clip(cells, False, piece.box, False),)
    if isinstance(first, PathPaint) and is_alone and (piece.role == "plain" or is_gradient(first)):
        members = [_through_its_outline(first)]
    common = tuple(
        clip
        for clip in members[0].state.clips
        if is_simple_clip(clip) and all(clip in paint.state.clips for paint in members)
    )
    states = [
        x.state._replace(clips=tuple(c for c in x.state.clips if c not in common)) for x in members
    ]
    unclipped = [replace(x, state=state) for x, state in zip(members, states, strict=True)]
    return unclipped, common


def _through_its_outline(path: PathPaint) -> PathPaint:
    """Return a larger box of the same paint, which the path clips."""
    own, to_page = list(straightened(path.segments)), as_array(path.state.matrix)
    outline = [(operator, moved(points, to_page).ravel().tolist()) for operator, points in own]
    state = path.state._replace(
        clips=(*path.state.clips, Clip(outline, path.even_odd, path.box, False))
    )
    reach = around(np.vstack([points for _, points in own]))
    larger = filled_box(padded(reach, sides(reach).max() / 10), 0)
    return replace(path, state=state, segments=larger.segments, strokes=False)


def _is_clipped(content: Content, grid: Grid, clips: tuple[Clip, ...]) -> Pixels:
    if not clips:
        return np.zeros(grid.size[::-1], bool)
    inside = grid.draw_clear(content, [filled_box(padded(grid.box, 1), 0, clips)])
    return np.asarray(inside[..., 3] == 0)


def _is_covered(content: Content, grid: Grid, over: Sequence[Paint]) -> Pixels:
    """Say where the paints over a picture look the same on black as on white."""
    is_covered = np.zeros(grid.size[::-1], bool)
    part = grid.area_of(padded(around(boxes_of(over)), 1)) if over else (slice(0), slice(0))
    if is_covered[part].size:
        within = grid.part(*part)
        # Paper would not do: a page's paints are blended with one another before they meet it.
        grounds = (filled_box(padded(within.box, 1), grey) for grey in (0, 1))
        on_black, on_white = (within.draw(content, [ground, *over]) for ground in grounds)
        is_same = strongest(cv2.absdiff(on_black, on_white)) < VISIBLE_CONTRAST
        least = square(LEAST_COVER * grid.scales.min() - 1)
        is_covered[part] = cv2.morphologyEx(is_same.view(np.uint8), cv2.MORPH_OPEN, least)
    return is_covered


def _with_backdrop(
    content: Content, grid: Grid, members: Sequence[Paint], under: Sequence[Paint]
) -> tuple[Pixels, Pixels | None]:
    """Draw paints with what is under them. The result is opaque, except over letters."""
    colours = grid.draw(content, [*(paint for paint in under if paint.kind != "text"), *members])
    is_over_letters = np.zeros(colours.shape[:2], bool)
    for box in padded(boxes_of(paint for paint in under if paint.kind == "text"), AROUND_LETTERS):
        is_over_letters[grid.area_of(box)] = True
    if not is_over_letters.any():
        return colours, None
    alone = grid.draw_clear(content, members)
    alpha = np.where(is_over_letters, alone[..., 3], 255).astype(np.uint8)
    alpha[alpha < CLEAR] = 0
    np.copyto(colours, _colours_of(alone), where=(is_over_letters & (alpha > 0))[..., None])
    return colours, alpha


def _colours_of(drawn: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(drawn, cv2.COLOR_mRGBA2RGBA), cv2.COLOR_RGBA2RGB)


def _needs_backdrop(alpha: Pixels, grid: Grid, under: Sequence[Paint], sheet: Sheet) -> bool:
    """Say whether a mask holds a drawing that must be marked, as a stencil's does."""
    if not sheet.can_hold_mark(grid.box) or grid.scales.min() > ROUNDING * sheet.most_scale(
        under, grid.box
    ):
        return False
    edges = cv2.morphologyEx(alpha, cv2.MORPH_GRADIENT, square(3)) >= DETAILED_CONTRAST
    return bool(edges.mean() > DETAILED_SHARE or (edges.any() and np.mean(alpha >= CLEAR) < 0.25))


def _paint_over(pixels: Pixels, is_hidden: Pixels) -> None:
    """Replace hidden pixels with a blur of those around them, which a viewer may let peep out."""
    left, top, width, height = cv2.boundingRect(is_hidden.view(np.uint8))
    if width:
        part = slice(max(top - 2, 0), top + height + 2), slice(max(left - 2, 0), left + width + 2)
        own, is_hole = np.atleast_3d(pixels[part]), is_hidden[part][..., None]
        weighted = np.concatenate([own, np.ones_like(is_hole)], axis=2) * ~is_hole
        np.copyto(own, np.rint(_spread(weighted)).astype(np.uint8), where=is_hole)


def _spread(weighted: Floats) -> Floats:
    """Take colours times their weights, which come last. Fill gaps from an image half the size."""
    height, width = weighted.shape[:2]
    half = cv2.resize(
        weighted.astype(np.float32, copy=False),
        ((width + 1) // 2, (height + 1) // 2),
        interpolation=cv2.INTER_AREA,
    )
    is_known = half[..., -1:] > 0
    colours = half[..., :-1] / np.where(is_known, half[..., -1:], 1)
    if not is_known.all() and is_known.size > 1:
        colours = np.where(is_known, colours, _spread(half))
    return np.atleast_3d(cv2.resize(colours, (width, height), interpolation=cv2.INTER_LINEAR))
