"""The style network: a page and a sample of paper in, new paper and where it belongs out."""

import keras
from keras import layers, ops

from screennet.learning.nets.filters import (
    RGB_TO_YCC,
    Tensor,
    enlarge,
    mix_channels,
    shrink,
    shrink_tiles,
    smooth,
)
from screennet.learning.nets.vgg import Vgg

# Up to conv2_1. Paper has no objects in it for deeper layers to find.
VGG_DEPTH = 3
WIDTH = 16
# In levels. Real grain is far too faint for VGG, so it is shown at this contrast.
CONTRAST = 32
# In half-size pixels. The noise comes at these scales, from which the decoder picks.
NOISE_SIGMAS = (0.8, 2.0, 5.0)
# The mask runs from 0 to 1 between these chances that a place is white paper. A doubt is settled
# for paper, since a patch left white would show.
NOT_PAPER, PAPER = 0.15, 0.45


class Style(keras.Layer):
    """VGG encoder, AdaIN at two levels, a decoder with a skip connection, and the spatial mask.

    The page comes whole, shrunk to one tile, so every statistic is the page's. The decoder draws
    only the grain. Its colour and depth are then set to the sample's, which is AdaIN on pixels.
    """

    def __init__(self) -> None:
        super().__init__(name="style", dtype="float32")
        self.vgg = Vgg(VGG_DEPTH, "style_vgg")
        self.from_noise = [
            _convolution(4 + len(NOISE_SIGMAS), width, 1, f"noise{level}", None)
            for level, width in enumerate((64, 128))
        ]
        self.narrow = [
            _convolution(width, WIDTH * (level + 1), 1, f"narrow{level}", None)
            for level, width in enumerate((64, 128))
        ]
        self.deep = _convolution(2 * WIDTH, WIDTH, 3, "deep")
        self.merge = _convolution(2 * WIDTH, WIDTH, 3, "merge")
        self.grain = _convolution(2 * WIDTH, 4, 3, "grain", None)
        self.mask_in = _convolution(128 + 3, WIDTH, 1, "mask_in")
        self.mask_context = [
            _convolution(WIDTH, WIDTH, 3, f"mask_context{step}", dilation=2**step)
            for step in range(4)
        ]
        self.mask_merge = _convolution(WIDTH + 3, 8, 3, "mask_merge")
        self.mask_out = _convolution(8, 1, 3, "mask_out", None)
        self.built = True

    def call(self, pages: Tensor, samples: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Take RGB pages and samples, and (batch, side, side) noise, all from 0 to 255.

        Return RGB paper of the pages' size, and at half that size a mask from 0 to 1.
        """
        grain, logits = self.draw(pages, samples, noise[..., None])
        tone = ops.mean(samples, axis=(1, 2), keepdims=True)
        depth = ops.mean((samples - tone) * grain_of(samples), axis=(1, 2), keepdims=True)
        mask = ops.clip((ops.sigmoid(logits[..., 0]) - NOT_PAPER) / (PAPER - NOT_PAPER), 0, 1)
        return tone + depth * grain, mask

    def draw(self, pages: Tensor, samples: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return grain with a mean of 0 and an RMS of 1, and the mask's logits."""
        half = shrink_tiles(pages, 2)
        content, style = self.vgg(half), self.features_of(grain_of(samples))
        planes = _noise_planes(noise)
        skip, deep = (
            narrow(_adain(content[level] / 8 + lift(shrink(planes, level + 1)), style[level]))
            for level, (lift, narrow) in enumerate(zip(self.from_noise, self.narrow, strict=True))
        )
        merged = self.merge(ops.concatenate([skip, enlarge(self.deep(deep), 2)], axis=-1))
        blocks = self.grain(ops.concatenate([skip, merged], axis=-1))
        side = blocks.shape[1]
        grain = ops.transpose(ops.reshape(blocks, (-1, side, side, 2, 2)), (0, 1, 3, 2, 4))
        grain = _standard(ops.reshape(grain, (-1, 2 * side, 2 * side, 1)))
        return grain, self._mask(half, content[1])

    def features_of(self, grain: Tensor) -> list[Tensor]:
        features: list[Tensor] = self.vgg(ops.tile(128 + CONTRAST * grain, (1, 1, 1, 3)))
        return features

    def _mask(self, pages: Tensor, features: Tensor) -> Tensor:
        whiteness = ops.exp((pages - 255) / 24)
        x = self.mask_in(ops.concatenate([features / 4, shrink(whiteness, 2)], axis=-1))
        for convolution in self.mask_context:
            x = x + 0.5 * convolution(x)
        return self.mask_out(self.mask_merge(ops.concatenate([enlarge(x, 2), whiteness], axis=-1)))


def discriminator(kinds: int) -> keras.Model:
    """Build the network that scores grain as real or drawn, and then as each kind of paper."""
    steps = [
        layers.Conv2D(width, 4, 2, activation="leaky_relu", name=f"discriminator{index}")
        for index, width in enumerate((16, 24, 32))
    ]
    head = [layers.GlobalAveragePooling2D(), layers.Dense(1 + kinds, name="discriminator_out")]
    return keras.Sequential([keras.Input((None, None, 1)), *steps, *head], name="discriminator")


def grain_of(samples: Tensor) -> Tensor:
    return _standard(mix_channels(samples, RGB_TO_YCC[:, :1]))


def moments(features: Tensor) -> tuple[Tensor, Tensor]:
    mean = ops.mean(features, axis=(1, 2), keepdims=True)
    return mean, ops.sqrt(ops.mean(ops.square(features - mean), axis=(1, 2), keepdims=True) + 1e-4)


def _standard(features: Tensor) -> Tensor:
    mean, deviation = moments(features)
    return (features - mean) / deviation


def _adain(content: Tensor, style: Tensor) -> Tensor:
    mean, deviation = moments(style)
    return _standard(content) * deviation + mean


def _noise_planes(noise: Tensor) -> Tensor:
    """AdaIN makes no grain from a flat page, so this is added to the page's features."""
    side = noise.shape[1] // 2
    blocks = ops.transpose(ops.reshape(noise / 74 - 1.72, (-1, side, 2, side, 2)), (0, 1, 3, 2, 4))
    fine = ops.reshape(blocks, (-1, side, side, 4))
    coarse = [smooth(fine[..., i : i + 1], x) * 3.5 * x for i, x in enumerate(NOISE_SIGMAS)]
    return 4 * ops.concatenate([fine, *coarse], axis=-1)


def _convolution(
    channels: int,
    width: int,
    size: int,
    name: str,
    activation: str | None = "relu",
    dilation: int = 1,
) -> layers.Layer:
    layer = layers.Conv2D(
        width, size, 1, "same", dilation_rate=dilation, activation=activation, name=f"style_{name}"
    )
    layer.build((None, None, None, channels))
    return layer
