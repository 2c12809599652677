"""The batches of joint training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from screennet.engines import Engine
from screennet.imaging.arrays import Bits, Floats, Pixels
from screennet.imaging.tiles import TILE
from screennet.learning.captures.store import CapturedTile
from screennet.learning.training.preset import Preset
from screennet.learning.training.replays import Replays
from screennet.learning.training.screen_pairs import PairCrops
from screennet.marks.canvas import Canvas
from screennet.marks.compose import Draft, Layer, StyledPage
from screennet.marks.ink import INK


@dataclass(frozen=True)
class JointBatches:
    preset: Preset
    canvases: Sequence[Pixels]
    replays: Replays | None
    moire_pairs: PairCrops | None
    captured: Sequence[CapturedTile]
    engine: Engine

    def __call__(self, rng: np.random.Generator) -> dict[str, Any]:
        """Return `tiles`, with their `words` and `inks`, and whichever of these the run has:

        - `replays`: the photos of the last tiles, and their gains.
        - `pairs`: crops for the moire network to imitate.
        - `captures`: half as many tiles again, as leaks showed them, with references and words.
        """
        preset, batch = self.preset, dict[str, Any]()
        replayed = preset.replayed_tiles
        tiles = [random_tile(self.canvases, rng) for _ in range(preset.batch - replayed)]
        if self.replays:
            shown, *others = zip(*(self.replays.draw(rng) for _ in range(replayed)), strict=True)
            tiles += shown
            batch["replays"] = tuple(map(np.stack, others))
        if self.moire_pairs:
            batch["pairs"] = self.moire_pairs.batch(max(1, preset.batch // 4), rng)
        if self.captured:
            chosen = rng.integers(len(self.captured), size=max(1, preset.batch // 2))
            drawn = [self.captured[number] for number in chosen]
            batch["captures"] = tuple(map(np.stack, zip(*drawn, strict=True)))
        return batch | {
            "tiles": np.stack(tiles),
            "words": rng.integers(0, 2, (preset.batch, preset.bits)).astype(np.float32),
            "inks": np.stack([self._ink_mark(tile, rng) for tile in tiles]),
        }

    def _ink_mark(self, tile: Pixels, rng: np.random.Generator) -> Floats:
        """Return an ink mark's change to a tile. To the decoders it is noise."""

        def words(layer: int, count: int) -> Bits:
            return rng.integers(0, 2, (count, INK.word_bits), np.uint8)

        if rng.random() >= self.preset.inked_share:
            return np.zeros((TILE, TILE, 1), np.float32)
        page = StyledPage(tile, (Layer(Canvas(1, 1), tile),))
        draft = Draft(page, self.engine, strength=1, is_ink_deep=True)
        INK.embed(draft, words)
        return draft.pixels()[..., 1:2].astype(np.float32) - tile[..., 1:2]


def random_tile(canvases: Sequence[Pixels], rng: np.random.Generator) -> Pixels:
    canvas = canvases[int(rng.integers(len(canvases)))]
    top, left = (rng.integers(length - TILE + 1) for length in canvas.shape[:2])
    return canvas[top : top + TILE, left : left + TILE].copy()
