"""Finding the simple clips whose outlines are partly hidden. No copy may hold those."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Clip, Content, Paint, PathPaint
from screennet.documents.pdf.typeset.pictures.boxes import boxes_of, overlap, padded, shared
from screennet.documents.pdf.typeset.pictures.covers import fine_grid
from screennet.documents.pdf.typeset.pictures.grid import filled_box, square
from screennet.documents.pdf.typeset.pictures.kinds import OPAQUE, blend_of
from screennet.documents.pdf.typeset.pictures.outlines import (
    Outlines,
    clip_to_outline,
    is_simple_clip,
    reach_of,
)
from screennet.documents.pdf.typeset.pictures.resolution import is_gradient

# In points. A stroke that runs this near to a clip's outline is its frame.
FRAME_GAP = 0.5


def with_hidden_clips_noted(content: Content, page: Box) -> Content:
    """Note those clips, and the outlines of gradients, which would become clips.

    Text is freed of them. If that lets more of it show, the page will be flattened.
    """
    paints, users = list(content.paints), dict[Clip, int]()
    outlines = {
        number: clip_to_outline(paint)
        for number, paint in enumerate(paints)
        if isinstance(paint, PathPaint) and is_gradient(paint)
    }
    for number, paint in enumerate(paints):
        own = [outlines[number]] if number in outlines else []
        users |= dict.fromkeys([*paint.state.clips, *own], number)
    boxes = boxes_of(paints)
    hidden = {}
    for clip, last in users.items():
        if not clip.is_box and is_simple_clip(clip):
            later = last + 1 + np.flatnonzero(overlap(boxes[last + 1 :], clip.box))
            over = [paints[number] for number in later.tolist()]
            if _is_partly_hidden(clip, paints[last], over, content, page):
                hidden[clip] = replace(clip, is_partly_hidden=True)
    for number, paint in enumerate(paints if hidden else ()):
        clips = [hidden.get(clip, clip) for clip in paint.state.clips]
        clips += [hidden[outlines[number]]] if outlines.get(number) in hidden else []
        kept = tuple(x for x in clips if paint.kind != "text" or not x.is_partly_hidden)
        if kept != paint.state.clips:
            paints[number] = replace(paint, state=paint.state._replace(clips=kept))
    return replace(content, paints=paints)


def _is_partly_hidden(
    clip: Clip, user: Paint, over: Sequence[Paint], content: Content, page: Box
) -> bool:
    if not (outline := Outlines.of([replace(filled_box(clip.box, 0), segments=clip.segments)])):
        return False
    limits = padded(page, 0)
    for other in user.state.clips:
        limits = shared(limits, other.box)
    shows = outline.are_within(padded(limits, FRAME_GAP))
    covers = [
        paint
        for paint in over
        if paint.kind != "text" and blend_of(paint) == "Normal" and not _is_frame(paint, outline)
    ]
    if covers:
        grid = fine_grid(padded(limits, 1), page)
        alpha = cv2.erode(grid.draw_clear(content, covers)[..., 3].copy(), square(3))
        shows &= alpha[grid.pixels_at(outline.points)] <= 255 * OPAQUE
    return not outline.are_told_by(shows).all()


def _is_frame(paint: Paint, outline: Outlines) -> bool:
    if paint.fills or not (own := Outlines.of([paint])) or len(own.boxes) != len(outline.boxes):
        return False
    return bool(np.abs(padded(own.boxes, -reach_of(paint)) - outline.boxes).max() <= FRAME_GAP)
