"""What the style network learns from: pages whose white paper is known, and samples of paper."""

from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from screennet.errors import UsageError
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.imaging.tiles import TILE
from screennet.marking.style.paper_samples import SAMPLE, grain, sample_of

KINDS = ("fine", "mottled", "scanned")
CROP = 160
# A scan's paper has a tone of its own below the first level, and is white above the second.
TONED, WHITE = 222, 238


class StyleCrops:
    def __init__(self, scans: Sequence[Pixels], white_pages: Sequence[Pixels]) -> None:
        self._scans = [resize(scan, (TILE, TILE)) for scan in scans]
        self._white_pages = [resize(page, (TILE, TILE)) for page in white_pages]
        self._masks = [_white_paper(scan) for scan in scans]
        self._samples: list[Floats] = []
        for scan in scans:
            with suppress(UsageError):
                if (sample := sample_of(scan)).std(axis=(0, 1)).min() > 0.5:
                    self._samples.append(sample)

    def batch(self, count: int, rng: np.random.Generator) -> tuple[Floats, ...]:
        """Return pages, their masks, samples, the samples' kinds, and noise."""
        rows = [
            (*self._page(rng), *self._sample(rng), rng.integers(0, 256, (CROP, CROP, 1)))
            for _ in range(count)
        ]
        return tuple(np.stack(column).astype(np.float32) for column in zip(*rows, strict=True))

    def _page(self, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        top, left = rng.integers(TILE - CROP + 1, size=2)
        crop = np.s_[top : top + CROP, left : left + CROP]
        index = rng.integers(len(self._scans))
        if self._white_pages and rng.random() < 0.6:
            page = self._white_pages[rng.integers(len(self._white_pages))][crop].copy()
            page = cv2.convertScaleAbs(page, alpha=min(1, rng.uniform(0.94, 1.1)))
            mask = np.ones((CROP, CROP), np.float32)
        else:
            page, mask = self._scans[index][crop].copy(), self._masks[index][crop].copy()
        if rng.random() < 0.5:
            _draw_on(page, rng)
        for _ in range(rng.choice([0, 1, 1, 2])):
            height, width = rng.integers(30, 130, 2)
            y, x = rng.integers(CROP - height + 1), rng.integers(CROP - width + 1)
            page[y : y + height, x : x + width] = _picture(rng)[:height, :width]
            # The mask errs toward the paper: a rim of white around a picture would show.
            mask[y + 2 : y + height - 2, x + 2 : x + width - 2] = 0
        return page, resize(mask, (CROP // 2, CROP // 2))[..., None]

    def _sample(self, rng: np.random.Generator) -> tuple[Floats, int]:
        kind = int(rng.integers(len(KINDS) if self._samples else 2))
        if KINDS[kind] == "scanned":
            sample = self._samples[rng.integers(len(self._samples))]
            return np.rot90(sample, int(rng.integers(4))), kind
        shares = {rng.uniform(0.2, 0.6): 1.0, rng.uniform(1, 2.5): rng.uniform(0, 0.4 + kind)}
        shares[rng.uniform(4, 10)] = kind * rng.uniform(0.5, 3)
        levels = 230 + 3 * grain(shares, rng.bytes(8))
        return np.broadcast_to(levels[..., None], (SAMPLE, SAMPLE, 3)), kind


def _white_paper(scan: Pixels) -> Floats:
    paper = cv2.morphologyEx(scan.min(axis=2), cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8))
    levels = cv2.medianBlur(resize(paper, (TILE, TILE)), 9).astype(np.float32)
    return np.clip((levels - TONED) / (WHITE - TONED), 0, 1)


def _draw_on(page: Pixels, rng: np.random.Generator) -> None:
    """Add the curves of drawings, signatures and stamps, which are ink and not pictures."""
    ink = (rng.uniform(0, 220, 3) * rng.integers(2)).tolist()
    for _ in range(rng.integers(1, 25)):
        centre, axes = rng.integers(CROP, size=2).tolist(), rng.integers(4, 150, 2).tolist()
        angle, arc, width = rng.uniform(0, 360), rng.uniform(40, 360), int(rng.integers(1, 4))
        cv2.ellipse(page, centre, axes, angle, 0, arc, ink, width, cv2.LINE_AA)


def _picture(rng: np.random.Generator) -> Pixels:
    """Paint a stand-in for a photograph: shaded shapes of every size, with white highlights."""
    picture: Floats = np.full((CROP, CROP, 3), rng.uniform(0, 255), np.float32)
    saturation = rng.choice([0, 12, 40])
    for radius in np.sort(3 / rng.uniform(0.04, 1, rng.integers(5, 200)))[::-1]:
        colour = rng.uniform(0, 270) + rng.normal(0, saturation, 3)
        axes = (radius * rng.uniform(0.4, 1.5, 2)).astype(int).tolist()
        centre = rng.integers(CROP, size=2).tolist()
        cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, colour.tolist(), -1)
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 2.5))
    for side in (3, 10, 40, CROP):
        shading = rng.normal(0, rng.uniform(0, 60) / side**0.5, (side, side)).astype(np.float32)
        picture += resize(shading, (CROP, CROP))[..., None]
    return np.clip(picture * rng.uniform(0.7, 1.2) + rng.uniform(-20, 60), 0, 255).astype(np.uint8)
