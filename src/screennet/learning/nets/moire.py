"""The moire network: a tile and random waves in, the tile as a camera would fringe it out."""

from collections.abc import Sequence

import keras
from keras import ops

from screennet.learning.nets.filters import SIDE, Tensor, compress, enlarge, shrink
from screennet.learning.nets.unet import unet

WAVES = 7
"""The planes of the random input: three of fringes, and four of noise."""
FAMILIES = 3
CODE = 5 * FAMILIES + 2
"""How many numbers describe one photo's moire. See `screennet.learning.training.fringes`."""
BANK = 1024


class MoireBase(keras.Layer):
    """A clean tile does not determine its fringes, so they come from a random input.

    `bank` holds the codes of the photos that it was trained on, from which that input is drawn.
    """

    def __init__(self) -> None:
        super().__init__(name="moire", dtype="float32")
        self.bank = self.add_weight((BANK, CODE), "zeros", trainable=False, name="bank")
        self.built = True


class Moire(MoireBase):
    """A U-Net at half size says, for each place, how each wave shows in each colour.

    The waves themselves are never shrunk, so the finest fringes survive.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = unet(SIDE // 2, 3 + WAVES, widths, 3 * WAVES, context=1, name="moire")
        # With no wave showing, a loss on spectra would have no gradient.
        self.mix = self.add_weight(
            (3 * WAVES,), keras.initializers.RandomNormal(0.3, 0.3), name="mix"
        )

    def call(self, tiles: Tensor, waves: Tensor) -> Tensor:
        """Take (batch, 200, 200, 3) tiles and (batch, 200, 200, 7) waves, both in levels."""
        seen = shrink(ops.concatenate([tiles / 128 - 1, compress(waves / 4) / 2], axis=-1), 2)
        gains = enlarge(ops.cast(self.unet(seen), "float32") + self.mix, 2)
        gains = ops.reshape(gains, (-1, SIDE, SIDE, 3, WAVES))
        return tiles + ops.sum(gains * waves[..., None, :], axis=-1)
