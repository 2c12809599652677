"""Test pages as tiles with words, and those tiles marked at the strength that the tables use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from screennet.engines.embedded import EmbeddedEngine
from screennet.imaging.arrays import Bits, Floats, Pixels
from screennet.imaging.tiles import TILE
from screennet.learning.evaluation.quality import psnr, ssim
from screennet.marking.style.stylist import stylize
from screennet.marks.canvas import Canvas
from screennet.marks.compose import MOST_STRENGTH, Draft, Layer, StyledPage
from screennet.marks.paper import PAPER

LEAST_PSNR = 38.0
LEAST_SSIM = 0.97
FIRST_STRENGTH = 2.4
# A step is aimed this much short of the limit, since the figures do not quite follow the strength.
SHORTFALL = 0.995


@dataclass(frozen=True)
class Sheet:
    """A styled page on its canvas, with a word for each tile."""

    original: Pixels
    canvas: Canvas
    image: Pixels
    words: Bits

    @classmethod
    def of(
        cls, page: Pixels, sample: Floats | None, engine: EmbeddedEngine, bits: int, seed: int
    ) -> "Sheet":
        canvas = Canvas(page.shape[1] // TILE, page.shape[0] // TILE)
        words = np.random.default_rng(seed).integers(0, 2, (canvas.tiles, bits), np.uint8)
        return cls(page, canvas, stylize(page, sample, engine.stylize), words)

    @property
    def tiles(self) -> Pixels:
        return self.canvas.cut(self.image)


Marking = Callable[[Sheet, EmbeddedEngine, float], Pixels]
"""Returns a sheet's tiles, marked at a strength."""


def as_tiles(sheet: Sheet, engine: EmbeddedEngine, strength: float) -> Pixels:
    return engine.watermark(sheet.tiles, sheet.words, strength)


def as_a_copy(sheet: Sheet, engine: EmbeddedEngine, strength: float) -> Pixels:
    page = StyledPage(sheet.image, (Layer(sheet.canvas, sheet.image),))
    draft = Draft(page, engine, strength)
    PAPER.embed(draft, lambda layer, count: sheet.words)
    return sheet.canvas.cut(draft.pixels())


@dataclass(frozen=True)
class Marked:
    tiles: Sequence[Pixels]
    """Those of each sheet."""
    strength: float
    psnr: float
    """The tiles' mean, against the styled tiles, as in the paper."""
    ssim: float
    psnr_with_style: float
    """The same against the original tiles."""


def mark_all(
    sheets: Sequence[Sheet], engine: EmbeddedEngine, marking: Marking, strength: float
) -> Marked:
    marked = [marking(sheet, engine, strength) for sheet in sheets]
    figures = [
        (psnr(tile, cover), ssim(tile, cover), psnr(tile, original))
        for sheet, tiles in zip(sheets, marked, strict=True)
        for tile, cover, original in zip(
            tiles, sheet.tiles, sheet.canvas.cut(sheet.original), strict=True
        )
    ]
    return Marked(marked, strength, *np.mean(figures, axis=0).tolist())


def mark_to_the_limit(sheets: Sequence[Sheet], engine: EmbeddedEngine, marking: Marking) -> Marked:
    """Mark about as deeply as leaves the tiles' mean PSNR and SSIM at their least."""
    marked = mark_all(sheets, engine, marking, FIRST_STRENGTH)
    is_first = True
    while is_first or marked.psnr < LEAST_PSNR or marked.ssim < LEAST_SSIM:
        room = min(
            10 ** ((marked.psnr - LEAST_PSNR) / 10), (1 - LEAST_SSIM) / (1 - marked.ssim + 1e-9)
        )
        strength = min(MOST_STRENGTH, int(100 * marked.strength * room**0.5 * SHORTFALL) / 100)
        marked, is_first = mark_all(sheets, engine, marking, strength), False
    return marked
