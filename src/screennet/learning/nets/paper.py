"""The networks at the paper's size. Where it gives no widths, its preset has StegaStamp's."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from screennet.imaging.tiles import CELLS, TILE
from screennet.learning.nets.decoder import SpatialTransformer, guide_of
from screennet.learning.nets.encoder import evened
from screennet.learning.nets.filters import (
    RGB_TO_YCC,
    SIDE,
    Tensor,
    enlarge,
    mix_channels,
    shrink_tiles,
)
from screennet.learning.nets.message import PLANE, PLANE_SIZE
from screennet.learning.nets.moire import WAVES, MoireBase
from screennet.learning.nets.unet import convolution

DECODER_STRIDES = (2, 1, 2, 1, 2, 2, 2)


class PaperEncoder(keras.Layer):
    """Section 3.2. Its RGB output is reduced to the change of brightness that a release gives."""

    def __init__(self, bits: int, widths: Sequence[int]) -> None:
        super().__init__(name="encoder", dtype="float32")
        self.dense = layers.Dense(PLANE_SIZE, "relu", name="encoder_message")
        self.dense.build((None, bits))
        self.unet = stegastamp_unet(TILE, 6, widths, pooling=False, name="encoder")
        self.built = True

    def call(self, tiles: Tensor, words: Tensor) -> Tensor:
        plane = ops.reshape(ops.cast(self.dense(words - 0.5), "float32"), (-1, *PLANE))
        seen = ops.concatenate([enlarge(plane, TILE // PLANE[0]), tiles / 255 - 0.5], axis=-1)
        return evened(_brightness(ops.cast(self.unet(seen), "float32")))


class PaperDecoder(keras.Layer):
    """Section 3.5. `widths` are those of its seven convolutions, and of the first dense layer."""

    def __init__(self, bits: int, widths: Sequence[int], *, informed: bool) -> None:
        name = "decoder" if informed else "blind_decoder"
        super().__init__(name=name, dtype="float32")
        self.transformer = SpatialTransformer(1, f"{name}_stn")
        *convolved, dense = widths
        steps = [
            convolution(width, f"{name}_conv{index}", strides=stride)
            for index, (width, stride) in enumerate(zip(convolved, DECODER_STRIDES, strict=True))
        ]
        head = [
            layers.Flatten(),
            layers.Dense(dense, "relu", name=f"{name}_dense"),
            layers.Dense(bits, name=f"{name}_bits"),
        ]
        source = keras.Input((TILE, TILE, 6 if informed else 3))
        self.read = keras.Sequential([source, *steps, *head], name=f"{name}_read")
        self.built = True

    def call(self, tiles: Tensor, references: Tensor | None = None) -> Tensor:
        tiles = self.transformer(tiles, guide_of(_brightness(tiles)))
        seen = tiles if references is None else ops.concatenate([tiles, references], axis=-1)
        return ops.cast(self.read(seen / 255 - 0.5), "float32")


class PaperMoire(MoireBase):
    """Section 3.4, with the random input beside the tile."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = stegastamp_unet(SIDE, 3 + WAVES, widths, pooling=True, name="moire")

    def call(self, tiles: Tensor, waves: Tensor) -> Tensor:
        seen = ops.concatenate([tiles / 255 - 0.5, waves / 32], axis=-1)
        return 255 * ops.sigmoid(ops.cast(self.unet(seen), "float32"))


def _brightness(tiles: Tensor) -> Tensor:
    return mix_channels(shrink_tiles(tiles, TILE // CELLS), RGB_TO_YCC[:, :1])


def stegastamp_unet(
    side: int, channels: int, widths: Sequence[int], *, pooling: bool, name: str
) -> keras.Model:
    """Build a U-Net that goes up by 2x2 convolutions, concatenates, and ends in a 1x1 to RGB."""
    source = keras.Input((side, side, channels))
    x = convolution(widths[0], f"{name}_in")(source)
    skips = []
    for level, width in enumerate(widths[1:]):
        skips.append(x)
        x = layers.MaxPooling2D()(x) if pooling else x
        x = convolution(width, f"{name}_down{level}", strides=1 if pooling else 2)(x)
    for level, skip in reversed(list(enumerate(skips))):
        up = convolution(widths[level], f"{name}_up{level}", size=2)(layers.UpSampling2D()(x))
        x = convolution(widths[level], f"{name}_merge{level}")(layers.Concatenate()([skip, up]))
    x = convolution(widths[0], f"{name}_last")(x)
    return keras.Model(source, layers.Conv2D(3, 1, name=f"{name}_out")(x), name=name)
