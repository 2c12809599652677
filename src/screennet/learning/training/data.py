"""The pages and pairs of a run, with those that are generated for it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, as_rgb, resize
from screennet.imaging.tiles import TILE
from screennet.learning.pairs import Pair
from screennet.learning.training.examples import Examples
from screennet.learning.training.preset import Preset
from screennet.learning.training.replays import Replays
from screennet.learning.training.screen_pairs import PairCrops, simulated_pair
from screennet.simulation.white_pages import white_page

# A canvas takes about 7 MB. Past this many, pages get fewer variants.
MOST_VARIANTS = 600

Made = TypeVar("Made")


class Data:
    """What the stages learn from. Each part is made when a stage first needs it."""

    def __init__(self, examples: Examples, preset: Preset) -> None:
        self._preset = preset
        self._real_pairs = examples.pairs
        self.scans = examples.pages
        self.captured = examples.captured

    @cached_property
    def white_pages(self) -> list[Pixels]:
        return self._each(self._preset.white_pages, lambda _, rng: white_page(rng))

    @cached_property
    def pairs(self) -> PairCrops:
        screens = [pair for pair in self._real_pairs if not pair.is_printed]
        return PairCrops(screens, self._simulated_pairs)

    def replays(self) -> Replays:
        return Replays(self._real_pairs, self._simulated_pairs)

    @cached_property
    def _simulated_pairs(self) -> list[Pair]:
        def page(index: int, rng: np.random.Generator) -> Pixels:
            return self.scans[index % len(self.scans)] if index % 3 else white_page(rng)

        count = self._preset.simulated_pairs
        return self._each(count, lambda index, rng: simulated_pair(page(index, rng), rng))

    def varied(self) -> list[Pixels]:
        """Return several variants of each scan, and one of each generated white page."""
        count = min(len(self.scans) * self._preset.variants, MOST_VARIANTS)
        pages = [self.scans[index % len(self.scans)] for index in range(count)] + self.white_pages
        return self._each(len(pages), lambda index, rng: _vary(pages[index], rng))

    def _each(self, count: int, make: Callable[[int, np.random.Generator], Made]) -> list[Made]:
        rngs = (np.random.default_rng([self._preset.seed, index]) for index in range(count))
        with ThreadPoolExecutor() as pool:
            return list(pool.map(make, range(count), rngs))


def _vary(canvas: Pixels, rng: np.random.Generator) -> Pixels:
    """Change scale, direction and tone, so that a few dozen scans stand for many."""
    scale = np.exp(rng.uniform(-0.4, 0.5) + rng.uniform(-0.12, 0.12, 2))
    width, height = np.maximum(canvas.shape[1::-1] * scale, TILE).astype(int).tolist()
    canvas = resize(canvas, (width, height))
    if rng.random() < 0.25:
        canvas = cv2.transpose(canvas)
    if rng.random() < 0.5:
        canvas = cv2.flip(canvas, int(rng.integers(-1, 2)))
    if rng.random() < 0.2:
        canvas = as_rgb(as_grey(canvas))
    if rng.random() < 0.5:
        gain = rng.uniform(0.8, 1.25) * rng.uniform(0.95, 1.05, 3)
        curve = 255 * gain * np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.7, 1.4)
        canvas = cv2.LUT(canvas, np.clip(curve, 0, 255).astype(np.uint8))
    return 255 - canvas if rng.random() < 0.04 else canvas
