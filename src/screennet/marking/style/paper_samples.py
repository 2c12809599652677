"""Samples of paper, from which the style network takes a tone and a grain."""

import hashlib
from collections.abc import Mapping
from functools import cache

import cv2
import numpy as np

from screennet.errors import UsageError
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, as_rgb, resize
from screennet.imaging.tiles import TILE

SAMPLE = 96
"""The side of a sample, at the scale of a whole page drawn as one tile."""

# Paper is kept below this, so that the mark has over three standard deviations of room.
LIGHTEST = 252
# On paper darker than this in any channel, pale ink would come out lighter than the paper.
DARKEST = 140

# The colour, each channel's grain in levels, and the share of that grain at each blur.
_NAMED: dict[str, tuple[tuple[float, ...], tuple[float, ...], dict[float, float]]] = {
    "paper": ((252, 251, 249), (0.45, 0.45, 0.45), {0.3: 1.0}),
    "aged": ((240, 229, 204), (2.0, 2.5, 3.6), {0.3: 0.5, 1.5: 0.4, 7.0: 0.8}),
}


@cache
def named_sample(name: str) -> Floats | None:
    if name == "none":
        return None
    tone, depth, shares = _NAMED[name]
    return np.add(tone, grain(shares, name.encode())[..., None] * depth, dtype=np.float32)


def noise_from(seed: bytes, side: int) -> Pixels:
    """Return random levels that no library's version can change."""
    return np.frombuffer(hashlib.shake_256(seed).digest(side * side), np.uint8).reshape(side, side)


def grain(shares: Mapping[float, float], seed: bytes) -> Floats:
    """Mix noise of several blurs, to a mean of 0 and an RMS of 1."""
    mixed = np.zeros((SAMPLE, SAMPLE), np.float32)
    for index, (sigma, share) in enumerate(shares.items()):
        noise = noise_from(seed + bytes([index]), SAMPLE).astype(np.float32)
        blurred = cv2.GaussianBlur(noise, (0, 0), sigma)
        mixed += share * (blurred - blurred.mean()) / blurred.std()
    mixed /= mixed.std()
    return mixed


def sample_of(image: Pixels) -> Floats:
    """Return the barest part of a picture of paper, with any ink on it painted out."""
    sheet = as_rgb(resize(image, (3 * TILE, 3 * TILE)))
    grey = as_grey(sheet)
    is_ink = (grey < 0.88 * np.percentile(grey, 75)).astype(np.uint8)
    bare = 1 - cv2.dilate(is_ink, np.ones((3, 3), np.uint8)).astype(np.float32)
    colours = resize(sheet * bare[..., None], (TILE, TILE))
    weights = resize(bare, (TILE, TILE))
    top, left = np.unravel_index(_scores(weights).argmax(), (TILE - SAMPLE,) * 2)
    colours, weights = (x[top : top + SAMPLE, left : left + SAMPLE] for x in (colours, weights))
    if weights.mean() < 0.2:
        raise UsageError("it shows too little bare paper; use a picture with a blank area")
    nearby = cv2.GaussianBlur(colours, (0, 0), 4) + 1e-4 * colours.mean(axis=(0, 1))
    nearby /= cv2.GaussianBlur(weights, (0, 0), 4)[..., None] + 1e-4 * weights.mean()
    sample: Floats = colours + (1 - weights[..., None]) * nearby
    return sample - max(0, sample.mean(axis=(0, 1)).max() - LIGHTEST)


def _scores(weights: Floats) -> Floats:
    """Rate each place for a sample. The middle wins a tie, since the rim may not be paper."""
    first, last = SAMPLE // 2, TILE - SAMPLE // 2
    offsets = np.linspace(-1, 1, TILE - SAMPLE) ** 2
    bareness = cv2.blur(weights, (SAMPLE, SAMPLE))[first:last, first:last]
    return np.subtract(bareness, 0.2 * np.add.outer(offsets, offsets))
