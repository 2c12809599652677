"""Choosing a picture's pixels: its source's own where they will do, so that nothing is blurred."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.layout import LEAST_GAIN, LEAST_SHARE
from screennet.documents.pdf.objects import entry
from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import ObjectPaint, Paint, PathPaint
from screennet.documents.pdf.typeset.pictures.boxes import area, as_array, shared, sides
from screennet.documents.pdf.typeset.pictures.grid import Grid
from screennet.documents.pdf.typeset.pictures.kinds import has_soft_mask
from screennet.documents.pdf.typeset.pictures.outlines import is_simple_clip, is_simple_shape

A4_AREA = 595 * 842
# These resolutions are for A4. A page is seen about as large whatever its size, so they follow it.
# The first gives the mark's cell two pixels. A picture that is coarser gets at least the second.
PLAIN_DPI, COARSE_DPI = 72, 100
# A screen shows about the first at 400%. Black and white pictures stay small at the second.
SHARP_DPI, BILEVEL_DPI = 400, 600
# A drawing is not that sharp if it would pass so many pixels, but it always has this resolution.
DRAWING_PIXELS, LEAST_DRAWING_DPI = 4_000_000, 280
# Its resolution is a multiple of this, since any other would tell the size of its hidden part too.
DPI_STEP = 40
# Each recipient's picture is marked and compressed anew, which takes a second at this size.
MOST_PIXELS = 24_000_000
# An image of no more pixels is a logo or a code, and too small to be traced as a page.
UNTRACEABLE_PIXELS = 100_000
# Resolutions within this factor are the same, but for the rounding of sizes.
ROUNDING = 1.03
# In points. A narrower picture is a rule or a border, with room for only a few of the mark's cells.
LEAST_MARKED_SIDE = 16


@dataclass(frozen=True)
class Sheet:
    """A page's size, and what follows from it. A scale is in pixels a point."""

    box: Box
    scale: float
    """That of its reference, at which not even a fine bar code is lost."""

    @property
    def unit(self) -> float:
        """How many times larger than A4 it is, across."""
        return math.sqrt(area(self.box) / A4_AREA)

    @property
    def plain_scale(self) -> float:
        return PLAIN_DPI / 72 / self.unit

    @property
    def coarse_scale(self) -> float:
        return COARSE_DPI / 72 / self.unit

    def share_of(self, box: Box) -> float:
        return float(area(box) / area(self.box))

    def can_hold_mark(self, box: Box) -> bool:
        is_wide = bool(sides(box).min() >= LEAST_MARKED_SIDE * self.unit)
        return is_wide and self.share_of(box) >= LEAST_SHARE

    def scale_of_drawing(self, box: Box) -> float:
        affordable = math.sqrt(DRAWING_PIXELS / max(float(area(box)), 1))
        affordable -= affordable % (DPI_STEP / 72 / self.unit)
        least = max(LEAST_DRAWING_DPI / 72 / self.unit, self.scale)
        return _within_limit(max(min(affordable, self._finest(SHARP_DPI)), least), box)

    def scale_for(self, paint: Paint) -> float:
        is_cut_out = has_soft_mask(paint) or not all(map(is_simple_clip, paint.state.clips))
        if not is_cut_out and (own := own_grid(paint)):
            return min(float(own.scales.max()), self._finest_for(paint))
        if not is_cut_out and is_gradient(paint):
            return self.coarse_scale
        return self.scale_of_drawing(paint.box)

    def most_scale(self, paints: Sequence[Paint], box: Box) -> float:
        """Limit a picture of these paints, if they may hold an image that is finer than the page.

        That image could be somebody's copy. Tracing looks for such a copy in the page's reference,
        so a recipient must not be given more of it than the reference has.
        """
        finer = [
            paint.box
            for paint in paints
            if has_soft_mask(paint)
            or paint.state.fill.is_tiled
            or ((own := own_grid(paint)) and own.scales.max() > self.scale)
        ]
        covered = area(shared(np.reshape(finer, (-1, 4)), box)).sum()
        most = max(self.scale, math.sqrt(UNTRACEABLE_PIXELS / max(covered, 1e-6)))
        return _within_limit(most, box)

    def grid_for(self, members: Sequence[Paint], box: Box) -> Grid:
        """The members' common clips are left out, since they stay as outlines."""
        scale, limit = max(map(self.scale_for, members)), self.most_scale(members, box)
        are_tiles = all(own_grid(x) and all(c.is_box for c in x.state.clips) for x in members)
        if len(members) > 1 and not are_tiles:
            scale = max(scale, self.scale_of_drawing(box))  # for the edges between them
        main = max(members, key=lambda paint: float(area(paint.box)))
        own, upright = own_grid(main), Grid.over(box, min(scale, limit))
        if own is None or not all(map(own_grid, members)):
            return upright
        least = self.plain_scale if self.can_hold_mark(box) else 0
        wanted = 0 if len(members) == 1 and scale <= own.scales.max() else scale
        most = min(LEAST_GAIN * max(self._finest_for(main), scale), ROUNDING * limit)
        factors = [_factor(x, wanted, least, most) for x in own.scales]
        width, height = np.maximum(np.rint(np.multiply(own.size, factors)), 1).astype(int).tolist()
        grid = Grid.of_image(main.state.matrix, (width, height))
        if len(members) == 1:
            return grid.part(*grid.area_of(box))
        grid = grid.fitted_to(box)
        return grid if math.prod(grid.size) <= 2 * MOST_PIXELS else upright  # if it is very skewed

    def _finest_for(self, image: Paint) -> float:
        is_bilevel = image.kind == "stencil" or _number(image, "BitsPerComponent") == 1
        return self._finest(BILEVEL_DPI if is_bilevel else SHARP_DPI)

    def _finest(self, dpi: float) -> float:
        return dpi / 72 / min(self.unit, 1)


def own_grid(paint: Paint) -> Grid | None:
    """Return an image's pixels, or those of its mask if that is finer."""
    if not isinstance(paint, ObjectPaint) or paint.kind == "shading":
        return None
    images = paint.source, entry(paint.source, "SMask"), entry(paint.source, "Mask")
    width, height = (
        max(mupdf.pdf_to_int(entry(image, side)) for image in images)
        for side in ("Width", "Height")
    )
    has_area = min(width, height) > 0 and abs(np.linalg.det(as_array(paint.state.matrix))) > 1e-9
    return Grid.of_image(paint.state.matrix, (width, height)) if has_area else None


def is_gradient(paint: Paint) -> bool:
    """Say whether it is a shading, or a simple shape that is only filled with one."""
    if not isinstance(paint, PathPaint):
        return paint.kind == "shading"
    is_shaded = paint.state.fill.pattern is not None and not paint.state.fill.is_tiled
    is_hidden = any(clip.is_partly_hidden for clip in paint.state.clips)
    return is_shaded and not paint.strokes and not is_hidden and is_simple_shape(paint.segments)


def _factor(own: float, wanted: float, least: float, most: float) -> float:
    """Return by how much to multiply an image's pixels: by a whole number, if it is more."""
    if own > most:
        return most / ROUNDING / own
    if own * ROUNDING < least:
        wanted = max(wanted, least * COARSE_DPI / PLAIN_DPI * LEAST_GAIN)
    return max(1, min(math.ceil(wanted / LEAST_GAIN / own), math.floor(most / own)))


def _within_limit(scale: float, box: Box) -> float:
    return min(scale, math.sqrt(MOST_PIXELS / max(float(area(box)), 1)))


def _number(image: Paint, key: str) -> int:
    return int(mupdf.pdf_to_int(entry(image.source, key))) if isinstance(image, ObjectPaint) else 0
