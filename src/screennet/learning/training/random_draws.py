"""Random draws inside a training step."""

import math

import keras
from keras import ops

from screennet.learning.nets.filters import Tensor

# Values are drawn this many at a time, because XLA takes about a second to compile each draw.
POOL = 128


class RandomDraws:
    """Draws one value for each tile of a batch, shaped (batch, 1, 1, channels)."""

    def __init__(self, batch: Tensor, seeds: keras.random.SeedGenerator) -> None:
        self.count = ops.shape(batch)[0]
        self.seeds = seeds
        self._pool: list[Tensor] = []

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        if len(self._pool) < channels:
            drawn = keras.random.uniform((self.count, 1, 1, POOL), seed=self.seeds)
            self._pool = list(ops.split(drawn, POOL, axis=-1))
        taken = [self._pool.pop() for _ in range(channels)]
        return low + (high - low) * ops.concatenate(taken, axis=-1)

    def log_between(self, low: float, high: float) -> Tensor:
        return ops.exp(self.between(math.log(low), math.log(high)))

    def sometimes(self, share: float, changed: Tensor, otherwise: Tensor) -> Tensor:
        return ops.where(self.between(0, 1) < share, changed, otherwise)

    def field(self, side: int, channels: int = 1) -> Tensor:
        """Return white Gaussian noise."""
        return keras.random.normal((self.count, side, side, channels), seed=self.seeds)

    def row_of(self, table: Tensor) -> Tensor:
        rows = keras.random.randint((self.count,), 0, table.shape[0], seed=self.seeds)
        return ops.take(table, rows, axis=0)
