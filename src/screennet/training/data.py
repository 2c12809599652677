"""Batches of random tiles and words."""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import cv2
import keras
import numpy as np

from screennet.arrays import Floats, Pixels
from screennet.documents import open_document
from screennet.errors import DocumentError, UsageError
from screennet.mark.canvas import TILE, as_grey, as_rgb, canvases_for, resize
from screennet.mark.style import stylize
from screennet.storage import LocalLocation, Source, find_sources
from screennet.training.preset import Preset
from screennet.training.white_pages import white_page

Batch = tuple[tuple[Pixels, Floats], dict[str, Floats]]


# A canvas takes about 7 MB. Past this many, pages get fewer variants, and then are sampled.
MOST_SCANS = 600


def load_canvases(paths: Sequence[Path], preset: Preset) -> list[Pixels]:
    """Return styled canvases: several variants of each page, and generated white pages."""
    sources = find_sources([LocalLocation(path) for path in paths])
    random.Random(preset.seed).shuffle(sources)
    pages = list(islice((page for source in sources for page in _canvases(source)), MOST_SCANS))
    scans = min(len(pages) * preset.variants, MOST_SCANS)

    def make(index: int) -> Pixels:
        rng = np.random.default_rng([preset.seed, index])
        return stylize(_vary(pages[index % len(pages)] if index < scans else white_page(rng), rng))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(make, range(scans + preset.white_pages)))


def _canvases(source: Source) -> Iterator[Pixels]:
    try:
        with source.fetch() as path, open_document(path, keep_text=False) as document:
            for page in document.pages():
                yield canvases_for(*page.pixels.shape[1::-1])[0].draw(page.pixels)
    except DocumentError as error:
        raise UsageError(f"{source.name}: {error}") from error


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


class Tiles(keras.utils.PyDataset):
    """One epoch's batches. A batch depends only on the seed, the epoch and its index."""

    def __init__(self, canvases: Sequence[Pixels], preset: Preset) -> None:
        super().__init__(workers=4, max_queue_size=8)
        self.canvases = canvases
        self.preset = preset
        self.epoch = 0

    def __len__(self) -> int:
        return self.preset.epoch_steps

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self.preset.seed, self.epoch, index])
        tiles = np.empty((self.preset.batch, TILE, TILE, 3), np.uint8)
        for tile in tiles:
            canvas = self.canvases[int(rng.integers(len(self.canvases)))]
            top, left = (rng.integers(length - TILE + 1) for length in canvas.shape[:2])
            tile[:] = canvas[top : top + TILE, left : left + TILE]
        words = rng.integers(0, 2, (self.preset.batch, self.preset.bits)).astype(np.float32)
        return (tiles, words), {"informed": words, "blind": words}
