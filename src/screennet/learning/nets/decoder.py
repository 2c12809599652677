"""The decoder: a rectified tile in, a logit for each bit out."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from screennet.imaging.tiles import CELLS, TILE
from screennet.learning.nets.filters import (
    RGB_TO_YCC,
    SIDE,
    Tensor,
    compress,
    enlarge,
    mix_channels,
    sample,
    shrink,
    shrink_tiles,
    smooth,
    unit_grid,
    weighted_mean,
)
from screennet.learning.nets.fringe_filter import without_fringes
from screennet.learning.nets.message import MessagePlane
from screennet.learning.nets.unet import unet

# Sigmas are in the pixels of a half-size tile.
SHADING_SIGMA = 4.0
# In levels. Further than this from the paper's own level, a pixel is ink and its mark is lost.
INK_CONTRAST = 8.0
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
        x, y = unit_grid(images.shape[1])
        return sample(images, x + a * x + b * y + c, y + d * x + e * y + f)


class Decoder(keras.Layer):
    """Reads a word blind or, if `informed`, with the unmarked tile as a second input."""

    def __init__(self, message: MessagePlane, widths: Sequence[int], *, informed: bool) -> None:
        name = "decoder" if informed else "blind_decoder"
        super().__init__(name=name, dtype="float32")
        self.message = message
        self.transformer = SpatialTransformer(2 if informed else 1, f"{name}_stn")
        self.stem = layers.Conv2D(widths[0], 4, 2, "same", activation="relu", name=f"{name}_stem")
        self.stem.build((None, SIDE, SIDE, 8 if informed else 6))
        self.unet = unet(CELLS, widths[0], widths, 3, context=3, name=name)
        self.built = True

    def call(self, tiles: Tensor, references: Tensor | None = None) -> Tensor:
        """Take (batch, 400, 400, 3) tiles from 0 to 255, and return (batch, bits) logits."""
        return self.message.gather(self.evidence(tiles, references))

    def evidence(self, tiles: Tensor, references: Tensor | None = None) -> Tensor:
        """Return the mark as it is seen in each cell, weighed by how far that can be trusted."""
        leak = _centred_ycc(tiles)
        known = [] if references is None else [_centred_ycc(references)[..., :1]]
        leak = self.transformer(
            leak, guide_of(shrink(ops.concatenate([leak[..., :1], *known], -1), 2))
        )
        planes, plain = _against_reference(leak, known[0]) if known else _against_paper(leak)
        found = self.unet(self.stem(ops.concatenate(planes, axis=-1)))
        offset, gate, trust = ops.split(ops.cast(found, "float32"), 3, axis=-1)
        return (ops.sigmoid(gate) * shrink(plain, 2) * 2 + offset) * ops.softplus(trust)


def guide_of(brightness: Tensor) -> Tensor:
    """Return what the spatial transformer looks at, from brightness at 100x100."""
    return compress((brightness - smooth(brightness, 2.0)) / 8) / 2


def _against_reference(leak: Tensor, reference: Tensor) -> tuple[list[Tensor], Tensor]:
    """Return the U-Net's planes, and a plain estimate of the mark for it to weigh and correct."""
    detail = leak - smooth(leak, SHADING_SIGMA)
    ink = reference - smooth(reference, SHADING_SIGMA)
    edges = reference - smooth(reference, 0.8)
    trace = _unexplained(detail[..., :1], ink, edges)
    planes = [_squash(detail), leak[..., :1] / 128, *map(_squash, (trace, ink, edges))]
    return [*planes, reference / 128], ops.tanh(trace / 4)


def _against_paper(leak: Tensor) -> tuple[list[Tensor], Tensor]:
    """Do the same blind, by comparing each pixel of paper with the paper around it."""
    luma, paper = without_fringes(leak[..., :1])
    leak = ops.concatenate([luma, leak[..., 1:]], axis=-1)
    paper = weighted_mean(luma, _is_paper(luma - paper), 3.0)
    is_paper = _is_paper(luma - paper)
    trace = is_paper * (luma - weighted_mean(luma, is_paper, 2.5))
    noise = ops.stop_gradient(weighted_mean(trace**2 / is_paper, is_paper, SHADING_SIGMA))
    planes = [_squash(leak - smooth(leak, SHADING_SIGMA)), luma / 128, _squash(trace), is_paper]
    return planes, 1.5 * trace / (noise + 1)


def _is_paper(contrast: Tensor) -> Tensor:
    return ops.stop_gradient(1 / (1 + (contrast / INK_CONTRAST) ** 4) + 0.001)


def _squash(levels: Tensor) -> Tensor:
    return compress(levels / 2) / 2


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
