"""The encoder: a tile and a word in, a change of brightness out."""

from collections.abc import Sequence

import keras
from keras import ops

from screennet.mark.canvas import CELLS, TILE
from screennet.nets.filters import (
    RGB_TO_YCC,
    Tensor,
    compress,
    mix_channels,
    shrink_tiles,
    smooth,
    unit_rms,
)
from screennet.nets.message import MessagePlane
from screennet.nets.unet import unet

# In cells. Anything coarser than this reads as a blotch on blank paper.
BLOTCH_SIGMA = 2.0
# In cells. Energy is evened out over this reach, so no tile or patch is louder than the next.
EVEN_SIGMA = 4.0
# In standard deviations. Rarer peaks would show as specks, and clip on white paper.
PEAK = 2.5


class Encoder(keras.Layer):
    """Gives a (batch, 100, 100, 1) change with an RMS of 1, to add to all three channels alike.

    A change of brightness alone casts no colour, and survives grey scans and grey photos.
    """

    def __init__(self, message: MessagePlane, widths: Sequence[int]) -> None:
        super().__init__(name="encoder", dtype="float32")
        self.message = message
        self.unet = unet(CELLS, 3, widths, 2, context=1, name="encoder")
        self.built = True

    def call(self, tiles: Tensor, words: Tensor) -> Tensor:
        """Take (batch, 400, 400, 3) tiles from 0 to 255, and (batch, bits) words."""
        luma = mix_channels(shrink_tiles(tiles, TILE // CELLS), RGB_TO_YCC[:, :1])
        detail = compress((luma - smooth(luma, BLOTCH_SIGMA)) / 4) / 2
        pattern = self.message.spread(words)
        seen = ops.concatenate([pattern, detail, luma / 128 - 1], axis=-1)
        offset, gate = ops.split(ops.cast(self.unet(seen), "float32"), 2, axis=-1)
        return evened(2 * ops.sigmoid(gate) * pattern + offset)


def evened(change: Tensor) -> Tensor:
    """Take a change's blotches and peaks away, and give it an RMS of 1 everywhere."""
    change = change - smooth(change, BLOTCH_SIGMA)
    change = change / ops.sqrt(smooth(ops.square(change), EVEN_SIGMA) + 1e-6)
    return unit_rms(ops.tanh(change / PEAK))
