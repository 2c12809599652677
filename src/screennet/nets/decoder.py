"""The decoder: a rectified tile in, a logit for each bit out."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from screennet.mark.canvas import CELLS, TILE
from screennet.nets.filters import (
    RGB_TO_YCC,
    Tensor,
    compress,
    enlarge,
    mix_channels,
    sample,
    shrink,
    shrink_tiles,
    smooth,
    unit_grid,
)
from screennet.nets.message import MessagePlane
from screennet.nets.unet import unet

SIDE = 2 * CELLS
"""The decoder works at half the tile's resolution. The sigmas below are in those pixels."""

SHADING_SIGMA = 4.0
# Tiles arrive rectified, so the transformer only takes up what is left: 4 canvas pixels a term.
REACH = 4 / (TILE / 2)


class SpatialTransformer(keras.Layer):
    """Predicts a small affine correction from `guide`, and applies it to `images`."""

    def __init__(self, channels: int, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        steps = [
            layers.Conv2D(width, 3, 2, "same", activation="relu", name=f"{name}_conv{index}")
            for index, width in enumerate((16, 16))
        ]
        self.locate = keras.Sequential(
            [
                keras.Input((CELLS, CELLS, channels)),
                *steps,
                layers.AveragePooling2D(5),
                layers.Flatten(),
                layers.Dense(6, kernel_initializer="zeros", name=f"{name}_affine"),
            ],
            name=f"{name}_locate",
        )
        self.built = True

    def call(self, images: Tensor, guide: Tensor) -> Tensor:
        terms = ops.softsign(ops.cast(self.locate(guide), "float32") / 8) * REACH
        a, b, c, d, e, f = ops.split(ops.reshape(terms, (-1, 1, 1, 6)), 6, axis=-1)
        x, y = unit_grid(SIDE)
        return sample(images, x + a * x + b * y + c, y + d * x + e * y + f)


class Decoder(keras.Layer):
    """Reads a word blind or, if `informed`, with the unmarked tile as a second input."""

    def __init__(self, message: MessagePlane, widths: Sequence[int], *, informed: bool) -> None:
        name = "decoder" if informed else "blind_decoder"
        super().__init__(name=name, dtype="float32")
        self.message = message
        self.transformer = SpatialTransformer(2 if informed else 1, f"{name}_stn")
        self.stem = layers.Conv2D(widths[0], 4, 2, "same", activation="relu", name=f"{name}_stem")
        self.stem.build((None, SIDE, SIDE, 8 if informed else 4))
        self.unet = unet(CELLS, widths[0], widths, 3, context=3, name=name)
        self.built = True

    def call(self, tiles: Tensor, references: Tensor | None = None) -> Tensor:
        """Take (batch, 400, 400, 3) tiles from 0 to 255, and return (batch, bits) logits."""
        leak = _centred_ycc(tiles)
        known = [] if references is None else [_centred_ycc(references)[..., :1]]
        guide = shrink(ops.concatenate([leak[..., :1], *known], axis=-1), 2)
        leak = self.transformer(leak, compress((guide - smooth(guide, 2.0)) / 8) / 2)

        detail = leak - smooth(leak, SHADING_SIGMA)
        trace = detail[..., :1]
        planes = [compress(detail / 2) / 2, leak[..., :1] / 128]
        for reference in known:
            ink = reference - smooth(reference, SHADING_SIGMA)
            edges = reference - smooth(reference, 0.8)
            trace = _unexplained(trace, ink, edges)
            planes += [compress(plane / 2) / 2 for plane in (trace, ink, edges)] + [reference / 128]

        found = self.unet(self.stem(ops.concatenate(planes, axis=-1)))
        offset, gate, trust = ops.split(ops.cast(found, "float32"), 3, axis=-1)
        plain = shrink(ops.tanh(trace / 4), 2)
        evidence = (ops.sigmoid(gate) * plain * 2 + offset) * ops.softplus(trust)
        return self.message.gather(evidence)


def _centred_ycc(tiles: Tensor) -> Tensor:
    return mix_channels(shrink_tiles(tiles, TILE // SIDE) - 128, RGB_TO_YCC)


def _unexplained(detail: Tensor, ink: Tensor, edges: Tensor) -> Tensor:
    """Subtract a local least-squares fit of the page's own ink, at any contrast and sharpness."""
    products = [ink * ink, ink * edges, edges * edges, ink * detail, edges * detail]
    means = smooth(shrink(ops.concatenate(products, axis=-1), 4), 4.0)
    ii, ie, ee, id_, ed = ops.split(means, 5, axis=-1)
    ii, ee = ii * 1.01 + 0.5, ee * 1.01 + 0.5  # a ridge, for blank paper
    gains = ops.concatenate([ee * id_ - ie * ed, ii * ed - ie * id_], axis=-1) / (ii * ee - ie * ie)
    ink_gain, edge_gain = ops.split(enlarge(ops.stop_gradient(gains), 4), 2, axis=-1)
    return detail - ink_gain * ink - edge_gain * edges
