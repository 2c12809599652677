"""Styling a page: white paper gets a tint, or a tone and a grain, and so room for a mark."""

import threading
from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_rgb, halved, is_neutral, resize
from screennet.imaging.tiles import TILE
from screennet.marking.style.paper_samples import LIGHTEST, noise_from
from screennet.runtime.digests import digest

Styler = Callable[[Pixels, Floats, Pixels], tuple[Floats, Floats]]
"""The style network, as `Engine.stylize` runs it."""

TINTED_WHITE = 254
# A page with under this share of ink keeps the paper mark's full depth, which needs a second level.
BLANK_WHITE, BLANK_INK = 253, 0.001
# A page whose median is this bright is white.
WHITE_MEDIAN = 250
# On a page that is not white, a faint style may add at most this mean squared error. The copy,
# with its mark, then stays above 40 dB.
TONED_PAGE_BUDGET = 2.5
# A style is faint if its paper is at most this many levels below white.
FAINT_DROP = 8
# A pixel that is this many times as far below white as the style's paper counts as ink, and stays.
KNEE = 3
# If less than this share of a page is white, it is left unstyled and the network is not run.
LEAST_WHITE = 0.002
# Gaps in the paper mask that are narrower than this are filled, or they would show as white
# smudges. The unit is the mask's pixel, a 200th of the page.
LEAST_PICTURE = 11

# A screen gives off next to no light below this level, so a camera sees no mark there. A page with
# this share of it, such as a black slide, has too little else to be traced by.
BLACK_LIFT = 7
BLACK_PAGE_SHARE = 0.75
BLACK_KNEE = 24

_LEVELS = np.arange(256)
_LIFTED = np.rint(_LEVELS + BLACK_LIFT * np.maximum(1 - _LEVELS / BLACK_KNEE, 0) ** 2)
_LUMA = np.array([[0.299, 0.587, 0.114]], np.float32)


class Stylist(Protocol):
    """Styles one document's pages."""

    def style(self, page: Pixels, *, has_images: bool = True) -> Pixels: ...


class EvenTint:
    """Lowers white by as little as the paper mark needs to go lighter as well as darker."""

    def style(self, page: Pixels, *, has_images: bool = True) -> Pixels:
        is_blank = np.mean(_thinned(page) < WHITE_MEDIAN) < BLANK_INK
        page = with_black_lifted(page) if is_mostly_black(page) else page
        white = BLANK_WHITE if is_blank else TINTED_WHITE
        return cv2.threshold(page, white, white, cv2.THRESH_TRUNC)[1]


class NetworkStylist:
    """Puts pages on paper like a sample, which the style network draws."""

    def __init__(self, sample: Floats | None, styler: Styler) -> None:
        self._sample, self._styler = sample, styler
        self._sheet: Floats | None = None
        self._drawing = threading.Lock()

    def style(self, page: Pixels, *, has_images: bool = True) -> Pixels:
        is_faint = self._sample is not None and _depth_of(self._sample) <= FAINT_DROP
        styler = self._shared_texture if is_faint and not has_images else self._styler
        return stylize(page, self._sample, styler)

    def _shared_texture(
        self, tiles: Pixels, samples: Floats, noise: Pixels
    ) -> tuple[Floats, Floats]:
        """Stand in for the network on a typeset page, which has no picture that needs a mask.

        To save time, such pages reuse one paper texture. Each offsets it by a different amount.
        """
        with self._drawing:
            if self._sheet is None:
                blank = np.full_like(tiles, 255)
                self._sheet, _ = self._styler(blank, samples, noise_from(b"blank", TILE)[None])
        paper = np.roll(self._sheet, noise[0, 0, :2].tolist(), axis=(1, 2))
        return paper, np.ones((1, TILE // 2, TILE // 2), np.float32)


def stylize(page: Pixels, sample: Floats | None, styler: Styler) -> Pixels:
    """Return the page on paper like `sample`.

    A mostly black page has its black raised a little, even when there is no sample.
    """
    thinned = _thinned(page)
    if is_mostly_black(page):
        page = with_black_lifted(page)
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


def is_mostly_black(page: Pixels) -> bool:
    return bool(np.mean(_thinned(page) < BLACK_LIFT) > BLACK_PAGE_SHARE)


def with_black_lifted(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.LUT(pixels, _LIFTED.astype(np.uint8)))


def _thinned(page: Pixels) -> Pixels:
    return cv2.resize(page, (TILE, TILE), interpolation=cv2.INTER_NEAREST)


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
