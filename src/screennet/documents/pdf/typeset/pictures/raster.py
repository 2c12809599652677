"""Drawing a piece's picture, with nothing in it that the page hides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Clip, Content, Paint, PathPaint
from screennet.documents.pdf.typeset.pictures.boxes import (
    around,
    boxes_of,
    overlap,
    padded,
    shared,
    sides,
)
from screennet.documents.pdf.typeset.pictures.covers import where_opaque
from screennet.documents.pdf.typeset.pictures.grid import (
    Grid,
    area_around,
    clip_to_box,
    filled_box,
    square,
    strongest,
)
from screennet.documents.pdf.typeset.pictures.inpainting import paint_over
from screennet.documents.pdf.typeset.pictures.kinds import blend_of
from screennet.documents.pdf.typeset.pictures.outlines import (
    LONGEST_MITRE,
    clip_to_outline,
    is_simple_clip,
    reach_of,
    straightened,
)
from screennet.documents.pdf.typeset.pictures.pieces import Piece
from screennet.documents.pdf.typeset.pictures.resolution import (
    ROUNDING,
    Sheet,
    is_gradient,
    own_grid,
)
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import is_neutral, resize

# With less alpha than the first, a pixel is clear. With more than the second, it is solid.
CLEAR, SOLID = 4, 250
# In levels. Rounding alone changes a pixel by less than the first. A picture is smooth if a coarse
# version of it is right to within the second.
LEAST_CHANGE, SMOOTH = 2, 8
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


def raster_of(content: Content, piece: Piece, sheet: Sheet, earlier: set[int]) -> Raster | None:
    """Return None if nothing of it shows. `earlier` has the members of the pieces before it."""
    members = [content.paints[number] for number in piece.members]
    if piece.role != "plain":
        box = around(np.vstack([piece.box, *map(_with_sharp_corners, members)]))
        piece = replace(piece, box=around(shared(box, sheet.box)))
    if piece.role == "chart":  # which is opaque, and so would hide them
        near = np.flatnonzero(overlap(boxes_of(content.paints), piece.box)).tolist()
        later = (number for number in earlier.intersection(near) if number > piece.members[0])
        piece = replace(piece, members=sorted([*piece.members, *later]))
        members = [content.paints[number] for number in piece.members]
    has_paths = piece.role == "picture" and any(isinstance(x, PathPaint) for x in members)
    if piece.role == "chart" or has_paths:
        if not (shown := _where_it_shows(content, piece, sheet)):
            return None
        piece = replace(piece, box=shown)
        members = [replace(x, box=around(shared(x.box, shown))) for x in members]
    members, clips = _unclipped(members, piece)
    under, over = _neighbours(content, piece)
    grid = _grid_for(members, under, piece, sheet)
    if not min(grid.size):
        return None
    if piece.role == "picture" and not _is_coarse(grid, under, sheet):
        unseen = _unseen(content, grid, members, under, _is_clipped(content, grid, clips))
        if cv2.erode(unseen.view(np.uint8), square(3)).any():  # it needs a backdrop
            grid = Grid.upright(piece.box, sheet.most_scale(under, piece.box) / ROUNDING)
    if grid.is_upright:  # it already ends where the boxes do
        clips = tuple(clip for clip in clips if not clip.is_box)
    is_hidden = _is_clipped(content, grid, clips)
    if piece.role != "plain":  # which has one colour, and so nothing to hide
        is_covered = where_opaque(content, grid, over)
        if has_paths or piece.role == "chart":  # a cover's rim has some of what it hides
            is_covered = cv2.dilate(is_covered.view(np.uint8), square(3)) > 0
        is_hidden |= is_covered
    if piece.role == "chart":
        raster: Raster | None = _with_backdrop(content, grid, members, under)
    else:
        raster = _shown_part(content, grid, members, under, is_hidden, sheet)
    if raster is None:
        return None
    for channels in (raster.colours, raster.alpha):
        if channels is not None:
            paint_over(channels, is_hidden[grid.area_of_part(raster.grid)])
    if piece.role == "picture" and raster.alpha is None and not any(map(own_grid, members)):
        raster = _coarser_if_smooth(raster, sheet)
    box = around(shared(raster.grid.box, piece.box))
    if np.abs(np.subtract(box, raster.grid.box)).max() > MOST_OVERHANG:
        clips = (*clips, clip_to_box(box))
    return replace(raster, colours=grey_if_neutral(raster.colours), clips=clips)


def grey_if_neutral(colours: Pixels) -> Pixels:
    return cv2.extractChannel(colours, 1) if is_neutral(colours) else colours


def _with_sharp_corners(paint: Paint) -> Floats:
    """Return a paint's box with room for its stroke's mitres, as at the peaks of a chart."""
    box = padded(paint.box, reach_of(paint) * min(paint.state.mitre_limit, LONGEST_MITRE))
    for clip in paint.state.clips:
        box = shared(box, clip.box)
    return box


def _neighbours(content: Content, piece: Piece) -> tuple[list[Paint], list[Paint]]:
    """Return the paints that will be under its picture, and those that will be over it."""
    is_near = overlap(boxes_of(content.paints), padded(piece.box, AROUND_LETTERS))
    is_near[piece.members] = False
    near, first = np.flatnonzero(is_near).tolist(), piece.members[0]
    under = [content.paints[number] for number in near if number < first]
    return under, [content.paints[number] for number in near if number > first]


def _changed_by(
    content: Content, grid: Grid, members: Sequence[Paint], under: Sequence[Paint]
) -> Pixels:
    change = cv2.absdiff(grid.draw(content, under), grid.draw(content, [*under, *members]))
    return np.asarray(strongest(change) >= LEAST_CHANGE)


def _needed(
    content: Content, grid: Grid, members: Sequence[Paint], under: Sequence[Paint]
) -> Pixels:
    """Say where paints change the page, or hide a picture.

    A white-out that was cut to where it changes a picture would have the shape of the hidden ink.
    """
    is_needed = _changed_by(content, grid, members, under)
    if pictures := [paint for paint in under if paint in content.as_pixels]:
        is_hiding = where_opaque(content, grid, members)
        for box in padded(boxes_of(pictures), 1):
            is_needed[grid.area_of(box)] |= is_hiding[grid.area_of(box)]
    return is_needed


def _unseen(
    content: Content, grid: Grid, members: Sequence[Paint], under: Sequence[Paint], but: Pixels
) -> Pixels:
    """Say where shapes, or a cut-out picture on another, are solid and yet change nothing."""
    has_paths = any(isinstance(paint, PathPaint) for paint in members)
    if has_paths or any(paint in content.as_pixels for paint in under):
        is_solid = grid.draw_clear(content, members)[..., 3] >= SOLID
        if has_paths or not (is_solid | but).all():
            return np.asarray(is_solid & ~but & ~_changed_by(content, grid, members, under))
    return np.zeros_like(but)


def _shown_part(
    content: Content,
    grid: Grid,
    members: Sequence[Paint],
    under: Sequence[Paint],
    is_hidden: Pixels,
    sheet: Sheet,
) -> Raster | None:
    """Draw paints on as little of the grid as they show on. They get a mask only if need be."""
    drawn, blend = grid.draw_clear(content, members), blend_of(members[0])
    alpha, may_have_backdrop = drawn[..., 3], blend == "Normal" and _is_coarse(grid, under, sheet)
    has_paths = any(isinstance(paint, PathPaint) for paint in members)
    # A white-out has no outline to go by, so the picture is simply of what shows around it.
    if may_have_backdrop and _unseen(content, grid, members, under, is_hidden).any():
        return _with_backdrop(content, grid, members, under)
    if has_paths:
        alpha = _effective_alpha(content, grid, alpha, members, under)
    if not (part := area_around((alpha >= CLEAR) & ~is_hidden)):
        return None
    grid, drawn, is_hidden = grid.part(*part), drawn[part], is_hidden[part]
    if blend == "Normal" and ((drawn[..., 3] >= SOLID) | is_hidden).all():
        return Raster(grid, _colours_of(drawn))
    if may_have_backdrop and (not under or _needs_backdrop(drawn[..., 3], grid, sheet)):
        return _with_backdrop(content, grid, members, under)
    alpha = _effective_alpha(content, grid, drawn[..., 3], members, under)
    if not (part := area_around((alpha > 0) & ~is_hidden)):
        return None
    colours = _colours_of(drawn[part])
    paint_over(colours, ((alpha == 0) | is_hidden)[part])
    return Raster(grid.part(*part), colours, alpha[part].copy(), blend=blend)


def _grid_for(members: list[Paint], under: list[Paint], piece: Piece, sheet: Sheet) -> Grid:
    if piece.role == "picture":
        return sheet.grid_for(members, piece.box)
    if piece.role == "plain":
        return Grid.upright(piece.box, sheet.plain_scale)
    most = sheet.most_scale(under + members, piece.box)
    scale = min(sheet.scale_of_drawing(piece.box), most)
    # Viewers give a hairline a pixel of the screen. One of this fine grid would fade there, so it
    # gets one of the page's.
    return replace(Grid.upright(piece.box, scale), least_line=max(1, scale / sheet.scale))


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
    state = path.state._replace(clips=(*path.state.clips, clip_to_outline(path)))
    reach = around(np.vstack([points for _, points in straightened(path.segments)]))
    larger = filled_box(padded(reach, sides(reach).max() / 10), 0)
    return replace(path, state=state, segments=larger.segments, strokes=False)


def _is_clipped(content: Content, grid: Grid, clips: tuple[Clip, ...]) -> Pixels:
    if not clips:
        return np.zeros(grid.size[::-1], bool)
    inside = grid.draw_clear(content, [filled_box(padded(grid.box, 1), 0, clips)])
    return np.asarray(inside[..., 3] == 0)


def _where_it_shows(content: Content, piece: Piece, sheet: Sheet) -> Box | None:
    """A drawing's picture must go by this box, or it would tell how far the hidden rest goes on."""
    grid, (under, over) = Grid.over(piece.box, sheet.scale), _neighbours(content, piece)
    members = [content.paints[number] for number in piece.members]
    is_open = ~where_opaque(content, grid, over)
    part = area_around(_needed(content, grid, members, under) & is_open)
    return around(shared(padded(grid.part(*part).box, 1), sheet.box)) if part else None


def _with_backdrop(
    content: Content, grid: Grid, members: Sequence[Paint], under: Sequence[Paint]
) -> Raster:
    """Draw paints with what is under them. The result is opaque, except over letters."""
    colours = grid.draw(content, [*(paint for paint in under if paint.kind != "text"), *members])
    is_over_letters = np.zeros(colours.shape[:2], bool)
    for box in padded(boxes_of(paint for paint in under if paint.kind == "text"), AROUND_LETTERS):
        is_over_letters[grid.area_of(box)] = True
    if not is_over_letters.any():
        return Raster(grid, colours)
    alone = grid.draw_clear(content, members)
    alpha = _effective_alpha(content, grid, alone[..., 3], members, under)
    alpha[~is_over_letters] = 255
    np.copyto(colours, _colours_of(alone), where=(is_over_letters & (alpha > 0))[..., None])
    return Raster(grid, colours, alpha)


def _effective_alpha(
    content: Content, grid: Grid, alpha: Pixels, members: Sequence[Paint], under: Sequence[Paint]
) -> Pixels:
    """Return `alpha`, made clear wherever the paints change nothing, as white does on white."""
    is_seen = (alpha >= CLEAR) & _needed(content, grid, members, under)
    return np.where(is_seen, alpha, np.uint8(0))


def _coarser_if_smooth(raster: Raster, sheet: Sheet) -> Raster:
    """A pattern or a soft mask is drawn finely, but often turns out a gradient or a shadow."""
    grid, colours = raster.grid, raster.colours
    coarse = Grid.upright(grid.box, sheet.coarse_scale)
    if coarse.size[0] < grid.size[0]:
        smaller = resize(colours, coarse.size)
        if cv2.norm(colours, cv2.resize(smaller, grid.size), cv2.NORM_INF) <= SMOOTH:
            return Raster(coarse, smaller)
    return raster


def _colours_of(drawn: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(drawn, cv2.COLOR_mRGBA2RGBA), cv2.COLOR_RGBA2RGB)


def _is_coarse(grid: Grid, under: Sequence[Paint], sheet: Sheet) -> bool:
    """Say whether a picture on this grid may have what is under it too. See `most_scale`."""
    return not under or bool(grid.scales.min() <= ROUNDING * sheet.most_scale(under, grid.box))


def _needs_backdrop(alpha: Pixels, grid: Grid, sheet: Sheet) -> bool:
    """Say whether a mask holds a drawing that must be marked, as a stencil's does."""
    if not sheet.can_hold_mark(grid.box):
        return False
    edges = cv2.morphologyEx(alpha, cv2.MORPH_GRADIENT, square(3)) >= DETAILED_CONTRAST
    return bool(edges.mean() > DETAILED_SHARE or (edges.any() and np.mean(alpha >= CLEAR) < 0.25))
