"""The encoder: a tile and a word in, a change of brightness out."""

from collections.abc import Sequence
from itertools import product

import keras
import numpy as np
from keras import ops

from screennet.imaging.tiles import CELLS, TILE
from screennet.learning.nets.filters import (
    RGB_TO_YCC,
    Tensor,
    compress,
    smooth,
    unit_rms,
)
from screennet.learning.nets.message import MessagePlane
from screennet.learning.nets.unet import unet

# In cells. Anything coarser than this reads as a blotch on blank paper.
BLOTCH_SIGMA = 2.0
# In cells. Energy is evened out over this reach, so no tile or patch is louder than the next.
EVEN_SIGMA = 4.0
# In standard deviations. Rarer peaks would show as specks, and clip on white paper.
PEAK = 2.5
BLOCK = (2, 4)


class Encoder(keras.Layer):
    """Gives a (batch, 100, 100, 1) change with an RMS of 1, to add to all three channels alike.

    A change of brightness alone casts no colour, and survives grey scans and grey photos.
    """

    def __init__(self, message: MessagePlane, widths: Sequence[int]) -> None:
        super().__init__(name="encoder", dtype="float32")
        self.message = message
        self.unet = unet(CELLS, 3, widths, 2, context=1, name="encoder")
        self._body = keras.Model(self.unet.input, self.unet.layers[-1].input, name="encoder_body")
        self.built = True

    def call(self, tiles: Tensor, words: Tensor) -> Tensor:
        """Take (batch, 400, 400, 3) tiles from 0 to 255, and (batch, bits) words."""
        # These are (batch, 100, 100). With a last axis of 1, ONNX Runtime takes a value at a time.
        luma = _luma_of_cells(tiles)
        detail = compress((luma - smooth(luma, BLOTCH_SIGMA)) / 4) / 2
        pattern = ops.reshape(self.message.spread(words), (-1, CELLS, CELLS))
        seen = ops.stack([pattern, detail, luma / 128 - 1], axis=1)
        offset, gate = self._head(self._body(ops.transpose(seen, (0, 2, 3, 1))))
        return evened(2 * ops.sigmoid(gate) * pattern + offset)[..., None]

    def _head(self, features: Tensor) -> list[Tensor]:
        """Apply the U-Net's last convolution to a block of cells at a time.

        A CPU works on 16 channels at once, so two outputs would cost as much as a block's 16.
        """
        head, (down, across) = self.unet.layers[-1], BLOCK
        kernel, bias = (ops.cast(weight, features.dtype) for weight in (head.kernel, head.bias))
        shifted = [
            ops.pad(kernel[..., output], ((y, down - 1 - y), (x, across - 1 - x), (0, 0)))
            for output, y, x in product(range(2), range(down), range(across))
        ]
        padded = ops.pad(features, ((0, 0), (1, 1), (1, 1), (0, 0)))
        blocks = ops.conv(padded, ops.stack(shifted, -1), BLOCK) + ops.repeat(bias, down * across)
        blocks = ops.reshape(blocks, (-1, CELLS // down, CELLS // across, 2 * down, across))
        cells = ops.transpose(ops.cast(blocks, "float32"), (0, 1, 3, 2, 4))
        return [ops.reshape(half, (-1, CELLS, CELLS)) for half in ops.split(cells, 2, axis=2)]


def _luma_of_cells(tiles: Tensor) -> Tensor:
    """Average each cell, down and then across. The sums are whole, and so exact on a GPU too."""
    side = TILE // CELLS
    columns = ops.sum(ops.reshape(tiles, (-1, side, 3 * TILE)), axis=1)
    adding = np.tile(np.eye(3, dtype=np.float32), side)
    sums = ops.matmul(adding, ops.transpose(ops.reshape(columns, (-1, 3 * side))))
    luma = sum(sums[channel] * (RGB_TO_YCC[channel, 0] / side**2) for channel in range(3))
    return ops.reshape(luma, (-1, CELLS, CELLS))


def evened(change: Tensor) -> Tensor:
    """Take a change's blotches and peaks away, and give it an RMS of 1 everywhere."""
    change = change - smooth(change, BLOTCH_SIGMA)
    change = change / ops.sqrt(smooth(ops.square(change), EVEN_SIGMA) + 1e-6)
    return unit_rms(ops.tanh(change / PEAK))
