"""One page, prepared once, and the draft of it that the marks change for each copy."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast

import cv2
import numpy as np

from screennet.documents.typeset import Moves, Picture
from screennet.engines import Engine
from screennet.errors import UsageError
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.enlarge import Enlarged, bands_of
from screennet.imaging.pixels import as_rgb, resize
from screennet.imaging.tiles import CELLS
from screennet.marks.canvas import Canvas, canvases_for
from screennet.marks.pictures import changed
from screennet.marks.typesetting import Typesetting

T = TypeVar("T")
Scale = Callable[[Pixels, tuple[int, int]], Pixels]

# Weaker marks stop surviving photos; stronger ones are plain to see.
LEAST_STRENGTH, MOST_STRENGTH = 0.75, 3.0


@dataclass(frozen=True)
class Layer:
    """A styled page on one of its canvases."""

    canvas: Canvas
    pixels: Pixels
    """At any size."""
    scale: Scale = resize

    @cached_property
    def image(self) -> Pixels:
        return self.scale(self.pixels, self.canvas.size)

    @cached_property
    def tiles(self) -> Pixels:
        return self.canvas.cut(as_rgb(self.image))


@dataclass(frozen=True)
class StyledPage:
    """All of a page's marking that does not depend on the recipient."""

    pixels: Pixels
    layers: tuple[Layer, ...]
    typesetting: Typesetting | None = None
    """If the page stays text. Its pixels are then only its pictures, on white."""
    _computed: dict[object, object] = field(default_factory=dict)
    _computing: threading.Lock = field(default_factory=threading.Lock)

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def cell_px(self) -> float:
        """The side of the mark's smallest cell, in page pixels."""
        finest = self.layers[-1].canvas
        return min(self.size[0] / finest.columns, self.size[1] / finest.rows) / CELLS

    def marked_tiles(self, layer: Layer) -> Pixels:
        """Say which of a layer's tiles a copy holds any pixels of."""
        if not self.typesetting:
            return np.ones(layer.canvas.tiles, bool)
        rows, columns = layer.canvas.rows, layer.canvas.columns
        cells = self.typesetting.picture_mask((columns * CELLS, rows * CELLS))
        return np.asarray(cells.reshape(rows, CELLS, columns, CELLS).any(axis=(1, 3)).ravel())

    def computed_once(self, compute: Callable[["StyledPage"], T]) -> T:
        """Return `compute(self)`. It runs for the first copy that asks, and the others share it."""
        if compute not in self._computed:
            with self._computing:
                if compute not in self._computed:
                    self._computed[compute] = compute(self)
        return cast(T, self._computed[compute])


def check_strength(strength: float) -> None:
    if not LEAST_STRENGTH <= strength <= MOST_STRENGTH:
        raise UsageError(f"the strength must be from {LEAST_STRENGTH} to {MOST_STRENGTH}")


def prepare(
    styled: Pixels, typesetting: Typesetting | None = None, scale: Scale = resize
) -> StyledPage:
    canvases = canvases_for(styled.shape[1], styled.shape[0])
    layers = tuple(Layer(canvas, styled, scale) for canvas in canvases)
    return StyledPage(styled, layers, typesetting)


@dataclass(frozen=True)
class Change:
    """How much lighter a mark makes each pixel, in levels: `pattern`, times any `weights`.

    Only the pattern is scaled to the page's size, so the page itself is never resampled.
    """

    pattern: Enlarged
    weights: Pixels | None = None

    def in_band(self, rows: slice) -> Floats:
        band = self.pattern[rows]
        return band if self.weights is None else band * self.weights[rows]

    def add_to(self, band: Floats, rows: slice) -> None:
        if self.weights is None:
            band += self.pattern[rows]
        else:
            cv2.accumulateProduct(self.pattern[rows], self.weights[rows].astype(np.float32), band)


@dataclass(frozen=True)
class Draft:
    """One page of one copy, while its marks are being embedded."""

    page: StyledPage
    engine: Engine
    strength: float
    is_ink_deep: bool = False
    paper_depth: float = 1
    """As a share of the paper mark's full depth."""
    changes: list[Change] = field(default_factory=list)
    moves: list[Moves] = field(default_factory=list)
    """Of a typeset page's letters."""

    def change_in(self, rows: slice) -> Floats:
        """Sum the changes to a band of rows, so that they are rounded only once."""
        first, *others = self.changes
        band = first.in_band(rows)
        for change in others:
            change.add_to(band, rows)
        return band

    def pictures(self, unmarked: Sequence[Picture]) -> list[Pixels]:
        """Return a typeset page's pictures with all the changes."""
        if not unmarked:
            return []
        change = np.vstack([self.change_in(rows) for rows in bands_of(len(self.page.pixels))])
        return [changed(picture, change) for picture in unmarked]

    def pixels(self, *, as_rgbx: bool = False) -> Pixels:
        """Return the page with all the changes. `as_rgbx` pads a colour page to four channels."""
        page = self.page.pixels
        pads = as_rgbx and page.ndim == 3
        marked = np.empty((*page.shape[:2], 4), np.uint8) if pads else np.empty_like(page)
        for rows in bands_of(len(marked)):
            levels = cv2.convertScaleAbs(self.change_in(rows), beta=128)
            levels = levels if page.ndim == 2 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)
            band = cv2.addWeighted(page[rows], 1, levels, 1, -128, levels if pads else marked[rows])
            if pads:
                cv2.cvtColor(band, cv2.COLOR_RGB2RGBA, marked[rows])
        return marked
