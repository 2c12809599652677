"""Telling a page's scan from what is painted over it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.painting import BLACK, Painting, Picture
from screennet.documents.pdf.recognised.strip import Places, Strip
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, halved

# Pixels a point, at which ordinary type has about as many as a strip does.
SCALE = 2.5
# A picture over this share of the page may be a scan, with its transcript under it.
SCAN_SHARE = 0.25


@dataclass(frozen=True)
class Views:
    """The page in grey, drawn in the ways that tell whose ink it has."""

    glyphs: Glyphs
    shown: Pixels
    pixels: Pixels

    @property
    def points(self) -> tuple[float, float]:
        return self.glyphs.painting.bounds.width, self.glyphs.painting.bounds.height

    @cached_property
    def size(self) -> tuple[int, int]:
        width, height = self.points
        scale = min(SCALE, len(self.pixels) / height)
        return max(1, round(width * scale)), max(1, round(height * scale))

    @cached_property
    def is_only_a_scan(self) -> bool:
        painting = self.glyphs.painting
        first = min((picture.step for picture in painting.pictures), default=0)
        return 0 < len(painting.steps) - first <= len(_scan_layers(painting))

    @cached_property
    def whole(self) -> Pixels:
        if self.is_only_a_scan:
            return halved(as_grey(self.pixels), self.size)
        return as_grey(self.glyphs.painting.draw(self.size))

    @cached_property
    def scan(self) -> Pixels:
        return as_grey(_draw_scan(self.glyphs.painting, self.size))

    def as_typed(self, places: Places) -> Strip:
        """Return the strip that these letters would make, drawn in their own font."""
        chosen = np.isin(np.arange(len(self.glyphs)), places.glyphs)
        return places.cut_from(255 - self.glyphs.ink_of(chosen, self.size), self.points)

    @cached_property
    def without_type(self) -> Pixels:
        with self.glyphs.not_drawn(self.shown):
            return as_grey(self.glyphs.painting.draw(self.size))


def is_under_a_scan(glyphs: Glyphs) -> Pixels:
    painting, found = glyphs.painting, np.zeros(len(glyphs), bool)
    if sum(map(painting.share_of, painting.pictures)) >= SCAN_SHARE:
        steps, centres = glyphs.of_runs([run.step for run in painting.runs]), glyphs.centres
        x, y = centres.real, centres.imag
        for picture in _scan_layers(painting):
            left, top, right, bottom = picture.box
            found |= (steps < picture.step) & (left < x) & (x < right) & (top < y) & (y < bottom)
    return found


def _scan_layers(painting: Painting) -> list[Picture]:
    """Return the pictures that are not laid over another, and the ink that a scanner lays so."""
    layers: list[Picture] = []
    boxes = np.reshape([tuple(picture.box) for picture in painting.pictures], (-1, 4))
    for number, picture in enumerate(painting.pictures):
        mask = picture.image if picture.is_stencil else picture.image.mask
        is_ink = mask is not None and (mask.bpc == 1 or painting.share_of(picture) > 0.9)
        own, earlier = boxes[number], boxes[:number]
        shared = np.minimum(own[2:], earlier[:, 2:]) - np.maximum(own[:2], earlier[:, :2])
        if is_ink or not (shared > 1).all(axis=1).any():
            layers.append(picture)
    return layers


def _draw_scan(painting: Painting, size: tuple[int, int]) -> Pixels:
    layers, settings, grey = _scan_layers(painting), mupdf.FzColorParams(), mupdf.fz_device_gray()
    everywhere = mupdf.FzRect(0, 0, *size)
    with painting.drawing(size) as (device, scaling, pixels):
        for layer in layers:
            placing = mupdf.fz_concat(mupdf.FzMatrix(*layer.matrix), scaling)
            target, matrix, how = device.m_internal, placing.internal(), (1, settings.internal())
            if layer.is_stencil:
                mupdf.ll_fz_fill_image_mask(
                    target, layer.image, matrix, grey.m_internal, BLACK, *how
                )
            elif layer.image.mask is None:
                mupdf.ll_fz_fill_image(target, layer.image, matrix, *how)
            else:
                mupdf.ll_fz_clip_image_mask(target, layer.image.mask, matrix, everywhere.internal())
                mupdf.ll_fz_fill_image(target, layer.image, matrix, *how)
                mupdf.fz_pop_clip(device)
    return pixels
