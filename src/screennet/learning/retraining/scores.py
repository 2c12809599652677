"""How unseen a release's mark is, and how well it is read, on the held-out pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from screennet import camera
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.release import Release
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.tiles import TILE
from screennet.installation.private_store import PrivateStore
from screennet.learning.captures.store import load_tiles
from screennet.learning.evaluation.attacks import jpeg
from screennet.learning.evaluation.measure import joined
from screennet.learning.evaluation.quality import psnr, ssim
from screennet.learning.evaluation.tiles import Sheet, as_a_copy
from screennet.marking.style.paper_samples import named_sample
from screennet.runtime.threads import in_parallel
from screennet.simulation.white_pages import white_page
from screennet.tracing.read.moire import remove_moire

# The middle of each page is judged, this many tiles a side.
TILES_ACROSS = 2
# A page that is fitted to a 1080p screen has this many screen pixels across a tile.
TILE_ON_SCREEN = 250
# The reading is made hard on purpose. In an easy photo, every release reads every bit.
FAINT_STRENGTH = 0.5
SHOTS = (
    (camera.Shot(1270, (3, -2, 1), 0.5, seed=1), 85),  # where moire peaks
    (camera.Shot(3000, (25, 10, 2), 0.8, seed=2), 55),  # far, tilted, and through a chat app
)
# In canvas pixels. What survives this blur is seen as mottling.
MOTTLE_SIGMA = 4.0
SEAM_PX = 8


@dataclass(frozen=True)
class Scores:
    """Each has a value for every page."""

    psnr: Floats
    """Against the original, so that the style counts too."""
    ssim: Floats
    mottle: Floats
    """The RMS of the mark's coarse part, in levels."""
    seam: Floats
    """The share by which the mark's RMS along the tiles' edges differs from that of the whole."""
    score: Floats
    """The mean of what one tile adds to a trace, from 0 to 10."""
    blind_accuracy: Floats
    captures: Floats = field(default_factory=lambda: np.empty(0))
    """The paper mark's score in photos of copies. This has a value for each captured page."""


def score(release: Release, held_out: Sequence[Pixels]) -> Scores:
    """Every release meets the same words, photos and noise. A generated white page is added."""
    engine, pages = EmbeddedEngine(release), [*held_out, white_page(np.random.default_rng(0))]

    def row(seed: int) -> list[float]:
        sheet = Sheet.of(_middle(pages[seed]), named_sample("paper"), engine, release.bits, seed)
        marked = joined(as_a_copy(sheet, engine, 1.0), sheet.canvas)
        quality = psnr(marked, sheet.original), ssim(marked, sheet.original)
        faint = joined(as_a_copy(sheet, engine, FAINT_STRENGTH), sheet.canvas)
        read = np.mean(list(_readings(faint, sheet, engine)), axis=0)
        return [*quality, *_flaws(marked, sheet.image), *read]

    return Scores(*np.transpose(in_parallel(row, range(len(pages)))))


def score_captures(release: Release, pages: Sequence[Sequence[str]], store: PrivateStore) -> Floats:
    """Return the mean score of each page's captures, which are given by their ids."""
    engine = EmbeddedEngine(release)

    def score_of(capture: str) -> float:
        seen, unmarked, words = map(np.stack, zip(*load_tiles(store, capture), strict=True))
        soft = np.tanh(engine.decode(seen, unmarked) / 2)
        return float(np.sum(soft * (words * 2.0 - 1)) / (np.linalg.norm(soft) + 1e-9))

    return np.array([np.mean(list(map(score_of, captures))) for captures in pages])


def _middle(page: Pixels) -> Pixels:
    height, width = (min(length // TILE, TILES_ACROSS) * TILE for length in page.shape[:2])
    top, left = (page.shape[0] - height) // 2, (page.shape[1] - width) // 2
    return page[top : top + height, left : left + width].copy()


def _flaws(marked: Pixels, styled: Pixels) -> tuple[float, float]:
    change: Floats = as_grey(marked).astype(np.float32) - as_grey(styled)
    mottle = float(np.sqrt(np.mean(cv2.GaussianBlur(change, (0, 0), MOTTLE_SIGMA) ** 2)))
    down, across = ((np.arange(length) + SEAM_PX) % TILE < 2 * SEAM_PX for length in change.shape)
    at_seams = np.mean(change[down[:, None] | across] ** 2) / (np.mean(change**2) + 1e-9)
    return mottle, abs(float(at_seams) ** 0.5 - 1)


def _readings(
    marked: Pixels, sheet: Sheet, engine: EmbeddedEngine
) -> Iterator[tuple[float, float]]:
    canvas, signs = sheet.canvas, sheet.words * 2.0 - 1
    screen = resize(marked, (canvas.columns * TILE_ON_SCREEN, canvas.rows * TILE_ON_SCREEN))
    for shot, quality in SHOTS:
        seen = resize(jpeg(camera.rectified(screen, shot), quality), canvas.size)
        cleaned = remove_moire(seen, sheet.image, np.ones(seen.shape[:2], np.uint8))
        soft = np.tanh(engine.decode(canvas.cut(cleaned), sheet.tiles) / 2)
        scores = np.sum(soft * signs, axis=1) / (np.linalg.norm(soft, axis=1) + 1e-9)
        yield float(scores.mean()), float(np.mean(engine.decode(canvas.cut(seen)) * signs > 0))
