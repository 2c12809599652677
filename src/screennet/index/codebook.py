"""Turning a feature's surroundings into the key that it is filed under, and bits to check it by.

`benchmarks/fit_codebook.py` makes the codebook. It is part of the index's stored format: a new one
needs a migration that sets every segment's generation to 0.
"""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from screennet.imaging import array_files as npy
from screennet.imaging.arrays import Floats, Pixels

FILE = Path(__file__).with_name("codebook.arrays")
# A key has two halves. Each is the nearest of CENTRES directions in a space of its own.
CENTRES, HALF_DIMENSIONS = 1024, 12
KEY_BITS, CHECK_BITS = 20, 28
# So many of each half's nearest directions are combined in a look-up.
NEAR_CENTRES = 4
# Contrast is judged against that of these inner rings. A ring with under FAINT_RING of it is noise.
INNER_RINGS = 5
FAINT_RING = 0.08


@dataclass(frozen=True)
class Codes:
    keys: Pixels
    """(features, probes): the likeliest first."""
    checks: Pixels


@dataclass(frozen=True)
class Codebook:
    mean: Floats
    projection: Floats
    """Onto the directions that differ most between places, and least between photos of one."""
    centres: Floats
    """(2, HALF_DIMENSIONS, CENTRES), each of length 1."""

    def codes(self, surroundings: Floats, probes: int = 1) -> Codes:
        halves, rest = self.projected(surroundings)
        near = min(probes, NEAR_CENTRES)
        (high, high_fit), (low, low_fit) = (
            _largest(half @ centres, near)
            for half, centres in zip(halves, self.centres, strict=True)
        )
        keys = (high[:, :, None] * CENTRES + low[:, None]).reshape(-1, near**2)
        fits = (high_fit[:, :, None] + low_fit[:, None]).reshape(keys.shape)
        return Codes(
            np.take_along_axis(keys, np.argsort(-fits, axis=1)[:, :probes], axis=1),
            (rest > 0) @ (1 << np.arange(CHECK_BITS)),
        )

    def projected(self, surroundings: Floats) -> tuple[Floats, Floats]:
        """Return both halves' directions, and the values whose signs are the check."""
        values = (normalised(surroundings) - self.mean) @ self.projection
        halves = np.stack([values[:, half : 2 * HALF_DIMENSIONS : 2] for half in (0, 1)])
        lengths = np.linalg.norm(halves, axis=2, keepdims=True) + 1e-6
        return halves / lengths, values[:, 2 * HALF_DIMENSIONS :]


@cache
def shipped_codebook() -> Codebook:
    arrays = npy.views(FILE.read_bytes(), len(fields(Codebook)))
    return Codebook(*(array.astype(np.float32) for array in arrays))


def normalised(rings: Floats) -> Floats:
    """Return each ring's pattern, its step from the last and its contrast, whatever the light."""
    tones = rings.mean(axis=2)
    patterns = rings - tones[..., None]
    contrasts = np.sqrt(np.einsum("frs,frs->fr", patterns, patterns) / rings.shape[2])
    spread = np.mean(contrasts[:, :INNER_RINGS] ** 2, axis=1) + tones[:, :INNER_RINGS].var(axis=1)
    scale = np.sqrt(spread)[:, None] + 0.5
    patterns /= (contrasts + FAINT_RING * scale)[..., None]
    steps, depths = 3 * np.tanh(np.diff(tones) / scale), 2 * np.log(contrasts / scale + 0.05)
    return np.hstack([patterns.reshape(-1, rings.shape[1] * rings.shape[2]), steps, depths])


def _largest(values: Floats, count: int) -> tuple[Pixels, Floats]:
    """Return the places of each row's largest few, and those. It is quicker than a partition."""
    rows, places, largest = np.arange(len(values)), [], []
    for _ in range(count):
        places.append(values.argmax(axis=1))
        largest.append(values[rows, places[-1]])
        values[rows, places[-1]] = -np.inf
    return np.column_stack(places), np.column_stack(largest)
