"""The dense message plane, which the encoder and the decoders share."""

import keras
import numpy as np
from keras import ops

from screennet.imaging.tiles import CELLS
from screennet.learning.nets.filters import Tensor

PLANE = (CELLS // 2, CELLS // 2, 3)
PLANE_SIZE = int(np.prod(PLANE))


class MessagePlane(keras.Layer):
    """Spreads every bit over the whole tile, and gathers it back with the same weights.

    Sharing the weights makes the untrained pair a working spread-spectrum watermark. With separate
    ones, training often never leaves 50% accuracy.
    """

    def __init__(self, bits: int) -> None:
        super().__init__(name="message", dtype="float32")
        self.bits = bits
        rows = keras.initializers.Orthogonal(gain=PLANE_SIZE**0.5)
        self.matrix = self.add_weight(shape=(bits, PLANE_SIZE), initializer=rows, name="matrix")
        # The plane's three channels start as the three Haar details of a 2x2 block of cells.
        haar = np.zeros((6, 6, 1, 3), np.float32)
        haar[2:4, 2:4, 0] = np.array([[[1, 1, 1], [-1, 1, -1]], [[1, -1, -1], [-1, -1, 1]]]) / 2
        start = keras.initializers.Constant(haar)
        self.kernel = self.add_weight(shape=haar.shape, initializer=start, name="kernel")
        self.built = True

    def spread(self, words: Tensor) -> Tensor:
        """Turn (batch, bits) of 0 and 1 into a (batch, 100, 100, 1) pattern."""
        plane = ops.matmul(2 * words - 1, self.matrix) / self.bits**0.5
        plane = ops.reshape(plane, (-1, *PLANE))
        return ops.conv_transpose(plane, self.kernel, strides=2, padding="same")

    def gather(self, evidence: Tensor) -> Tensor:
        """Turn a (batch, 100, 100, 1) map into (batch, bits) logits."""
        plane = ops.conv(evidence, self.kernel, strides=2, padding="same")
        flat = ops.reshape(plane, (-1, PLANE_SIZE))
        # This way round, an export holds the matrix once.
        return ops.transpose(ops.matmul(self.matrix, ops.transpose(flat))) / PLANE_SIZE**0.5
