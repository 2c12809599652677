"""Styling a page: white paper gets a tone and a grain, and with them room for a mark."""

import threading
from collections.abc import Callable

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_rgb, halved, is_neutral, resize
from screennet.imaging.tiles import TILE
from screennet.marking.style.paper_samples import LIGHTEST, noise_from
from screennet.runtime.digests import digest

Styler = Callable[[Pixels, Floats, Pixels], tuple[Floats, Floats]]
"""The style network, as `Engine.stylize` runs it."""

# A page whose median is this bright is white.
WHITE_MEDIAN = 250
# Any other page gets no more of a faint style than this mean squared error. With the mark, it then
# stays above 40 dB.
TONED_PAGE_BUDGET = 2.5
FAINT_DROP = 8
# Levels further below white than this many times the paper's are ink, and stay as they are.
KNEE = 3
# A page with less white than this share of it does not need the network.
LEAST_WHITE = 0.002
# In the 200ths of a page that the mask has. A narrower gap in it would show as a white smudge.
LEAST_PICTURE = 11

# A screen gives off next to no light below this level, so a camera sees no mark there. A page with
# this share of it, such as a black slide, has too little else to be traced by.
BLACK_LIFT = 7
BLACK_PAGE_SHARE = 0.75
BLACK_KNEE = 24

_LEVELS = np.arange(256)
_LIFTED = np.rint(_LEVELS + BLACK_LIFT * np.maximum(1 - _LEVELS / BLACK_KNEE, 0) ** 2)
_LUMA = np.array([[0.299, 0.587, 0.114]], np.float32)


class Stylist:
    """Styles one document's pages."""

    def __init__(self, sample: Floats | None, styler: Styler) -> None:
        self._sample, self._styler = sample, styler
        self._sheet: Floats | None = None
        self._drawing = threading.Lock()

    def style(self, page: Pixels, *, has_images: bool = True) -> Pixels:
        is_faint = self._sample is not None and _depth_of(self._sample) <= FAINT_DROP
        styler = self._one_sheet if is_faint and not has_images else self._styler
        return stylize(page, self._sample, styler)

    def _one_sheet(self, tiles: Pixels, samples: Floats, noise: Pixels) -> tuple[Floats, Floats]:
        """Type has no picture to spare, so its pages share a blank sheet, each shifted its way."""
        with self._drawing:
            if self._sheet is None:
                blank = np.full_like(tiles, 255)
                self._sheet, _ = self._styler(blank, samples, noise_from(b"blank", TILE)[None])
        paper = np.roll(self._sheet, noise[0, 0, :2].tolist(), axis=(1, 2))
        return paper, np.ones((1, TILE // 2, TILE // 2), np.float32)


def stylize(page: Pixels, sample: Floats | None, styler: Styler) -> Pixels:
    """Return the page on paper like `sample`. A black page has its black raised, even with none."""
    thinned = cv2.resize(page, (TILE, TILE), interpolation=cv2.INTER_NEAREST)
    if np.mean(thinned < BLACK_LIFT) > BLACK_PAGE_SHARE:
        page = cv2.LUT(page, _LIFTED.astype(np.uint8))
    if sample is None:
        return page
    deepest = _depth_of(sample)
    reach = min(KNEE * deepest, 255)
    ramp = np.rint(255 * np.maximum(1 - (255 - _LEVELS) / reach, 0) ** 2).astype(np.uint8)
    channels = cv2.split(page)
    darkest = channels[0] if page.ndim == 2 else cv2.min(cv2.min(*channels[:2]), channels[2])
    whiteness = cv2.LUT(darkest, ramp)
    if cv2.mean(whiteness)[0] < 255 * LEAST_WHITE:
        return page

    drop = _drop(page, sample, styler)
    if deepest <= FAINT_DROP and page.ndim == 3 and is_neutral(thinned):  # grey stays grey
        drop = np.repeat(drop @ _LUMA.T, 3, axis=2)
    if deepest <= FAINT_DROP and np.median(thinned) < WHITE_MEDIAN:
        seen = cv2.resize(whiteness, (TILE, TILE), interpolation=cv2.INTER_NEAREST) / 255
        error = np.mean((drop * seen[..., None]) ** 2)
        drop *= min(1, np.sqrt(TONED_PAGE_BUDGET / (error + 1e-9)))
    styled = []
    for channel, levels in zip(channels, cv2.split(drop), strict=True):
        # Sixteen bits keep the grain's fractions of a level, at half the memory of floats.
        fixed = cv2.resize(np.rint(levels * 256).astype(np.uint16), page.shape[1::-1])
        lowered = cv2.multiply(fixed, whiteness, scale=1 / 256 / 255, dtype=cv2.CV_8U)
        styled.append(cv2.subtract(channel, lowered))
    return cv2.merge(styled)


def _depth_of(sample: Floats) -> float:
    return float(255 - sample.mean(axis=(0, 1)).min())


def _drop(page: Pixels, sample: Floats, styler: Styler) -> Floats:
    """Return how far to lower white in each channel, with the whole page drawn as one tile."""
    tile = as_rgb(resize(halved(page, (TILE, TILE)), (TILE, TILE)))
    noise = noise_from(digest(tile.tobytes()).encode(), TILE)
    [paper], [mask] = styler(tile[None], sample[None], noise[None])
    if page.ndim == 2:
        paper = paper @ _LUMA.T
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((LEAST_PICTURE,) * 2, np.uint8))
    mask = cv2.resize(cv2.dilate(mask, np.ones((3, 3), np.uint8)), (TILE, TILE))
    drop: Floats = (255 - np.clip(paper, 0, LIGHTEST)) * mask[..., None]
    return drop
