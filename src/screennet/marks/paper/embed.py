"""Embedding the paper mark: the encoder's change to each tile, as deep as the page can hide."""

import math

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.enlarge import Enlarged
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.tiles import CELLS, PAPER_RMS
from screennet.marks.canvas import Canvas
from screennet.marks.compose import Change, Draft, StyledPage
from screennet.marks.mark import Words

# A retry must give the same copy, so a change to these depths needs a new scheme.
# A depth is the mark's RMS in grey levels at strength 1. On blank paper it is PAPER_RMS, or 50 dB,
# which is barely seen as grain. Ink and texture hide more, and get up to this: 44.8 dB, or 44.6
# after rounding to whole levels.
TEXTURE_RMS = 1.46
# Where the mean local contrast is this many levels, the depth is halfway between the two.
HALF_TEXTURE = 3.0


def add_texture(draft: Draft, words: Words) -> None:
    page, changes = draft.page, []
    depths = page.computed_once(_depths_by_layer)
    strength = np.float32(draft.strength * draft.paper_depth)
    for index, layer in enumerate(page.layers):
        wanted, bits = page.marked_tiles(layer), words(index, layer.canvas.tiles)
        if wanted.all():
            tiles = draft.engine.encode(layer.tiles, bits)
        else:
            tiles = np.zeros((layer.canvas.tiles, CELLS, CELLS), np.float32)
            tiles[wanted] = draft.engine.encode(layer.tiles[wanted], bits[wanted])
        changes.append(layer.canvas.join(tiles) * depths[index] * strength)
    change = changes.pop()
    for coarser in changes:
        change += resize(coarser, change.shape[::-1])
    texture = Enlarged(change, page.size, is_cubic=True)
    # Interpolation softens the change a little each way. Put that back, so that depth means RMS.
    kept = cv2.norm(texture.wide, cv2.NORM_L2SQR) / texture.wide.size
    texture.wide *= np.mean(change**2) / kept
    draft.changes.append(Change(texture))


def _depths_by_layer(page: StyledPage) -> list[Floats]:
    """Return the mark's RMS at each cell. The layers share its energy equally."""
    layers = page.layers
    return [_depths(layer.image, layer.canvas) / math.sqrt(len(layers)) for layer in layers]


def _depths(image: Pixels, canvas: Canvas) -> Floats:
    """Map how much change each part of the page can hide, over the whole page so no seam shows."""
    cells = canvas.columns * CELLS, canvas.rows * CELLS
    grey = resize(as_grey(image), (2 * cells[0], 2 * cells[1])).astype(np.float32)
    contrast = resize(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 2)), cells)
    # Opening keeps a lone line or edge from earning the blank paper beside it a deeper mark.
    texture = cv2.GaussianBlur(contrast, (0, 0), 1.5)
    texture = cv2.morphologyEx(texture, cv2.MORPH_OPEN, np.ones((11, 11), np.uint8))
    earned = cv2.GaussianBlur(texture / (texture + HALF_TEXTURE), (0, 0), 2)
    return PAPER_RMS + (TEXTURE_RMS - PAPER_RMS) * earned
