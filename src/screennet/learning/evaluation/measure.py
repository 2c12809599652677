"""The share of bits that the blind decoder reads right, after each attack and in each scene."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screennet.engines import Engine
from screennet.imaging.arrays import Bits, Pixels
from screennet.imaging.tiles import TILE
from screennet.imaging.warps import Leak
from screennet.learning.evaluation.attacks import Attack
from screennet.learning.evaluation.cameras import Camera
from screennet.learning.evaluation.tiles import Marked, Sheet
from screennet.marks.canvas import Canvas
from screennet.tracing.locate.known_page import place_of

CHANCE = 0.5


@dataclass(frozen=True)
class Accuracy:
    mean: float
    lowest_page: float
    tiles: int
    pages_not_found: int = 0
    """Their tiles count as read by chance."""

    @classmethod
    def of(cls, pages: Sequence[Sequence[float]], not_found: int = 0) -> "Accuracy":
        tiles = [share for page in pages for share in page] or [CHANCE]
        lowest = min((float(np.mean(page)) for page in pages if page), default=CHANCE)
        return cls(float(np.mean(tiles)), lowest, sum(map(len, pages)), not_found)


def after_attack(
    sheets: Sequence[Sheet], marked: Marked, engine: Engine, attack: Attack
) -> Accuracy:
    rng, pages = np.random.default_rng(0), []
    for sheet, tiles in zip(sheets, marked.tiles, strict=True):
        edited = np.stack([attack(*pair, rng) for pair in zip(tiles, sheet.tiles, strict=True)])
        pages.append(shares_right(edited, sheet.words, engine))
    return Accuracy.of(pages)


def in_scene(
    sheets: Sequence[Sheet], marked: Marked, engine: Engine, camera: Camera, scene: str
) -> Accuracy:
    """Photograph each whole page, rectify it, and read alone each tile that is wholly in view."""
    pages, not_found = [], 0
    for number, (sheet, tiles) in enumerate(zip(sheets, marked.tiles, strict=True)):
        canvas, seed = sheet.canvas, zlib.crc32(f"{scene} {number}".encode())
        leak = Leak(camera(joined(tiles, canvas), scene, seed))
        fit = place_of(leak, sheet.image, canvas, canvas.columns / canvas.rows)
        if fit is None:
            pages.append([CHANCE] * canvas.tiles)
            not_found += 1
            continue
        seen, in_view = leak.rectify(fit.warp, canvas.size, colour=True)
        whole = in_view.reshape(canvas.rows, TILE, canvas.columns, TILE).all(axis=(1, 3)).ravel()
        pages.append(shares_right(canvas.cut(seen)[whole], sheet.words[whole], engine))
    return Accuracy.of(pages, not_found)


def shares_right(tiles: Pixels, words: Bits, engine: Engine) -> list[float]:
    if not len(tiles):
        return []
    return [float(share) for share in np.mean((engine.decode(tiles) > 0) == words, axis=1)]


def joined(tiles: Pixels, canvas: Canvas) -> Pixels:
    return np.dstack([canvas.join(tiles[..., channel]) for channel in range(3)])
