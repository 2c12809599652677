"""One page, prepared once, and its marked version for each copy."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from screennet.engines import Engine
from screennet.errors import UsageError
from screennet.imaging.arrays import Bits, Floats, Pixels
from screennet.imaging.enlarge import Enlarged, bands_of
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.tiles import CELLS, PAPER_RMS
from screennet.marks.canvas import Canvas, canvases_for
from screennet.marks.ink.embed import Edges, ink_pattern

# A retry must give the same copy, so a change to these depths needs a new scheme version.
# The mark's RMS in grey levels at strength 1. On blank paper, PAPER_RMS is 50 dB, which
# is barely seen as grain.
# Ink and texture hide more: 44.8 dB, which rounding to whole levels takes to 44.6.
TEXTURE_RMS = 1.46
# Mean local contrast, in levels, at which texture earns half of its extra depth.
HALF_TEXTURE = 3.0

# Weaker marks stop surviving photos; stronger ones are plain to see.
LEAST_STRENGTH, MOST_STRENGTH = 0.75, 3.0


@dataclass(frozen=True)
class Layer:
    """A styled page on one of its canvases."""

    canvas: Canvas
    image: Pixels
    tiles: Pixels
    depth: Floats
    """The mark's RMS at each cell."""


@dataclass(frozen=True)
class StyledPage:
    """All of a page's marking that does not depend on the recipient."""

    pixels: Pixels
    layers: tuple[Layer, ...]
    _edges: list[Edges] = field(default_factory=list)
    _finding_edges: threading.Lock = field(default_factory=threading.Lock)

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def cell_px(self) -> float:
        """The side of the mark's smallest cell, in page pixels."""
        finest = self.layers[-1].canvas
        return min(self.size[0] / finest.columns, self.size[1] / finest.rows) / CELLS

    @property
    def edges(self) -> Edges:
        with self._finding_edges:
            if not self._edges:
                self._edges.append(Edges.of(self.pixels, self.layers[-1].canvas))
        return self._edges[0]


def check_strength(strength: float) -> None:
    if not LEAST_STRENGTH <= strength <= MOST_STRENGTH:
        raise UsageError(f"the strength must be from {LEAST_STRENGTH} to {MOST_STRENGTH}")


def prepare(styled: Pixels) -> StyledPage:
    canvases = canvases_for(styled.shape[1], styled.shape[0])
    layers = []
    for canvas in canvases:
        image = canvas.draw(styled)
        depth = depth_of(image, canvas) / math.sqrt(len(canvases))
        layers.append(Layer(canvas, image, canvas.cut(image), depth))
    return StyledPage(styled, tuple(layers))


def compose(
    page: StyledPage,
    words: Sequence[Bits],
    engine: Engine,
    strength: float,
    ink_words: Sequence[Bits] = (),
) -> Pixels:
    """Return the page marked with one set of words for each layer, of each kind.

    Only the change is scaled to the page's size, so the page itself is never resampled.
    """
    changes = [
        layer.canvas.join(engine.encode(layer.tiles, bits)) * layer.depth * np.float32(strength)
        for layer, bits in zip(page.layers, words, strict=True)
    ]
    change = changes.pop()
    for coarser in changes:
        change += resize(coarser, change.shape[::-1])
    paper = Enlarged(change, page.size, is_cubic=True)
    # Interpolation softens the change a little each way. Put that back, so that depth means RMS.
    paper.wide *= np.mean(change**2) / (cv2.norm(paper.wide, cv2.NORM_L2SQR) / paper.wide.size)
    canvases = [layer.canvas for layer in page.layers]
    ink = ink_pattern(canvases, ink_words, page.size, strength) if ink_words else None
    marked, steps = np.empty_like(page.pixels), page.edges.steps if ink else page.pixels
    for rows in bands_of(len(marked)):
        band = paper[rows]
        if ink:
            cv2.accumulateProduct(ink[rows], steps[rows].astype(np.float32), band)
        levels = cv2.convertScaleAbs(band, beta=128)
        levels = levels if marked.ndim == 2 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)
        cv2.addWeighted(page.pixels[rows], 1, levels, 1, -128, marked[rows])
    return marked


def depth_of(image: Pixels, canvas: Canvas) -> Floats:
    """Map how much change each part of the page can hide, over the whole page so no seam shows."""
    cells = canvas.columns * CELLS, canvas.rows * CELLS
    grey = resize(as_grey(image), (2 * cells[0], 2 * cells[1])).astype(np.float32)
    contrast = resize(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 2)), cells)
    # Opening keeps a lone line or edge from earning the blank paper beside it a deeper mark.
    texture = cv2.GaussianBlur(contrast, (0, 0), 1.5)
    texture = cv2.morphologyEx(texture, cv2.MORPH_OPEN, np.ones((11, 11), np.uint8))
    earned = cv2.GaussianBlur(texture / (texture + HALF_TEXTURE), (0, 0), 2)
    return PAPER_RMS + (TEXTURE_RMS - PAPER_RMS) * earned
