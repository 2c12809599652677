"""Describing a window of ink by a few numbers, whose product with another's is a correlation."""

import string
from functools import cache, lru_cache

import numpy as np

from screennet.documents.pdf.recognised.fitting import HEIGHT, WINDOW, plain_windows, width_of
from screennet.imaging.arrays import Floats

# A window is described by so many numbers. Its weight falls off over so many columns.
FEATURES, TAPER = 64, 3.5
# Patterns that all letters share are weakened, until they have this share of the strongest's power.
WEAKEST_PATTERN = 0.02

COMMON = string.ascii_lowercase + string.digits + "REDACTX*#()"


def best_correlations(shapes: Floats, seen: Floats) -> Floats:
    """Return how well the best of each letter's shapes fits at each of its places."""
    best: Floats = (shapes @ seen.transpose(0, 2, 1)).max(axis=1)
    return best


@lru_cache(1 << 13)
def plain_features(letter: str, width: float) -> Floats:
    return features_of(plain_windows(letter, width))


def features_of(windows: Floats) -> Floats:
    return unit(windows @ _patterns())


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    unit: Floats = vectors / np.maximum(lengths, 1e-3)[..., None]
    return unit


@cache
def _patterns() -> Floats:
    """Return the patterns in which letters differ, weighted so that each counts about equally."""
    plain = np.concatenate([plain_windows(x, width_of(x, False)) for x in COMMON])
    shifted = np.concatenate([np.roll(plain, HEIGHT * n, axis=1) for n in range(-4, 5)])
    taper = np.exp(-0.5 * ((np.arange(WINDOW) + 0.5 - WINDOW / 2) / TAPER) ** 2).repeat(HEIGHT)
    # Even ink, and the rows in which every word is dark, tell nothing.
    shared, _ = np.linalg.qr(np.c_[taper, taper * shifted.mean(axis=0)])
    telling = taper[:, None] * (np.eye(len(taper)) - shared @ shared.T)
    powers, patterns = np.linalg.eigh(telling.T @ (shifted.T @ shifted) @ telling)
    weights = (powers[-FEATURES:] / powers[-1] + WEAKEST_PATTERN) ** -0.5
    found: Floats = (telling @ patterns[:, -FEATURES:] * weights).astype(np.float32)
    return found
