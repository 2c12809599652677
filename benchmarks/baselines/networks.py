"""HiDDeN (Zhu and others, 2018) and StegaStamp (Tancik and others, 2020), sized for a CPU.

Both have half their papers' channels. Like ScreenNet's encoder, they work on a tile shrunk to
100x100, and their change is scaled up to it. Neither has a filter against fringes.
"""

from collections.abc import Sequence

import keras
from keras import layers, ops

from screennet.imaging.tiles import BITS, CELLS, TILE
from screennet.learning.nets.decoder import SpatialTransformer
from screennet.learning.nets.filters import Tensor, enlarge, shrink_tiles, smooth, to_tile
from screennet.learning.nets.message import PLANE, PLANE_SIZE
from screennet.learning.nets.paper import stegastamp_unet
from screennet.learning.nets.unet import convolution
from screennet.learning.training.noise import distort, edit
from screennet.learning.training.random_draws import RandomDraws

HIDDEN_WIDTH = 32
STEGASTAMP_ENCODER = 32, 64, 128
STEGASTAMP_DECODER = (32, 1), (32, 2), (64, 2), (64, 2)  # each convolution's width and stride
STEGASTAMP_DENSE = 256


class Baseline(keras.Layer):
    def __init__(self, encoder: keras.Model, decoder: keras.Model) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder
        self.built = True

    def change(self, tiles: Tensor, words: Tensor, *, training: bool = False) -> Tensor:
        """Return a change to each tile, in colour, with an RMS of 1."""
        return to_tile(self.encoder([_small(tiles), words - 0.5], training=training))

    def read(self, tiles: Tensor, *, training: bool = False) -> Tensor:
        return self.decoder(_small(tiles), training=training)

    def noise(self, marked: Tensor, cover: Tensor, draws: RandomDraws) -> Tensor:
        raise NotImplementedError


class Hidden(Baseline):
    """Every place gets the whole word, and the decoder averages over the tile."""

    def __init__(self) -> None:
        tile, word = keras.Input((CELLS, CELLS, 3)), keras.Input((BITS,))
        everywhere = layers.UpSampling2D(CELLS)(layers.Reshape((1, 1, BITS))(word))
        joined = layers.Concatenate()([everywhere, _blocks(tile, [HIDDEN_WIDTH] * 4), tile])
        change = layers.Conv2D(3, 1)(_blocks(joined, [HIDDEN_WIDTH]))
        pooled = layers.GlobalAveragePooling2D()(_blocks(tile, [HIDDEN_WIDTH] * 7 + [BITS]))
        decoder = keras.Model(tile, layers.Dense(BITS)(pooled))
        super().__init__(keras.Model([tile, word], change), decoder)

    def noise(self, marked: Tensor, cover: Tensor, draws: RandomDraws) -> Tensor:
        """Dropout, crops, JPEG and blur. It knows nothing of cameras."""
        edited = edit(marked, cover, draws)
        return draws.sometimes(0.2, smooth(edited, 2.0), edited)


class StegaStamp(Baseline):
    """A dense layer spreads the word, a U-Net hides it, and convolutions with strides read it."""

    def __init__(self) -> None:
        tile, word = keras.Input((CELLS, CELLS, 3)), keras.Input((BITS,))
        spread = layers.Dense(PLANE_SIZE, "relu", kernel_initializer="lecun_normal")(word)
        plane = enlarge(layers.Reshape(PLANE)(spread), CELLS // PLANE[0])
        unet = stegastamp_unet(CELLS, 6, STEGASTAMP_ENCODER, pooling=False, name="encoder")
        seen = SpatialTransformer(3, "transformer")(tile, tile)
        for index, (width, stride) in enumerate(STEGASTAMP_DECODER):
            seen = convolution(width, f"decoder{index}", strides=stride)(seen)
        logits = layers.Dense(BITS)(layers.Dense(STEGASTAMP_DENSE, "relu")(layers.Flatten()(seen)))
        change = unet(layers.Concatenate()([plane, tile]))
        super().__init__(keras.Model([tile, word], change), keras.Model(tile, logits))

    def noise(self, marked: Tensor, cover: Tensor, draws: RandomDraws) -> Tensor:
        """ScreenNet's noise layer, as in its paper, but with no moire network."""
        return distort(marked, cover, draws, None, printed_share=0)


def _small(tiles: Tensor) -> Tensor:
    return shrink_tiles(ops.cast(tiles, "float32"), TILE // CELLS) / 255 - 0.5


def _blocks(images: Tensor, widths: Sequence[int]) -> Tensor:
    for width in widths:
        images = layers.Conv2D(width, 3, padding="same", use_bias=False)(images)
        images = layers.ReLU()(layers.BatchNormalization(momentum=0.95)(images))
    return images
