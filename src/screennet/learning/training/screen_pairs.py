"""What the moire network learns from: crops of real pairs, and of simulated ones."""

from collections.abc import Sequence

import numpy as np

from screennet import camera
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.learning.nets.filters import SIDE
from screennet.learning.pairs import Pair, flatness
from screennet.learning.training.fringes import code_of

SIMULATED_SIDE = 480
# Crops are scaled by a factor in this range. A pair at canvas scale meets the decoder at 0.5.
LEAST_SCALE, MOST_SCALE = 0.4, 1.1


def simulated_pair(canvas: Pixels, rng: np.random.Generator) -> Pair:
    """Photograph part of a page with `screennet.camera`, at a random distance and angle."""
    side = int(min(*canvas.shape[:2], SIMULATED_SIDE * rng.uniform(1, 2)))
    top, left = (rng.integers(length - side + 1) for length in canvas.shape[:2])
    screen = resize(canvas[top : top + side, left : left + side], (SIMULATED_SIDE,) * 2)
    # Fringes are widest and deepest where a screen pixel spans a whole number of sensor pixels.
    pitch = rng.choice([1, 2, 2, 2, 3]) * np.exp(rng.normal(0, 0.12))
    tilt = rng.normal(0, (14, 14, 3))
    shot = camera.Shot(
        camera.FOCAL_PX / pitch, tuple(tilt), rng.uniform(0.45, 0.8), int(rng.integers(2**31))
    )
    seen = camera.rectified(screen, shot)
    return Pair(screen[8:-8, 8:-8], seen[8:-8, 8:-8])


class PairCrops:
    """Half of the crops are real and half simulated, if there are both."""

    def __init__(self, real: Sequence[Pair], simulated: Sequence[Pair]) -> None:
        self._kinds = [[pair.toned() for pair in kind] for kind in (real, simulated) if kind]

    def batch(self, count: int, rng: np.random.Generator) -> tuple[Floats, ...]:
        """Return clean crops, their photos, their flatness and their codes."""
        crops = [self._crop(rng) for _ in range(count)]
        return tuple(np.stack(column, dtype=np.float32) for column in zip(*crops, strict=True))

    def _crop(self, rng: np.random.Generator) -> tuple[Floats, ...]:
        kind = self._kinds[rng.integers(len(self._kinds))]
        pair = kind[rng.integers(len(kind))]
        side = min(*pair.clean.shape[:2], int(SIDE / rng.uniform(LEAST_SCALE, MOST_SCALE)))
        top, left = (rng.integers(length - side + 1) for length in pair.clean.shape[:2])
        down, across = rng.choice([-1, 1], 2)
        clean, photo = (
            resize(x[top : top + side, left : left + side], (SIDE, SIDE))[::down, ::across].copy()
            for x in (pair.clean, pair.photo)
        )
        flat = flatness(clean)
        return clean, photo, flat, code_of(photo.astype(np.float32) - clean, flat)
