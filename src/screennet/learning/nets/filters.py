"""Fixed, differentiable image operations on (batch, height, width, channels) tensors."""

from typing import Any

import cv2
import numpy as np
from keras import ops

from screennet.imaging.tiles import CELLS, TILE

Tensor = Any

SIDE = TILE // 2
"""The decoders, and so the camera and the moire in training, work at half a tile's resolution."""

RGB_TO_YCC = np.array(
    [[0.299, -0.168736, 0.5], [0.587, -0.331264, -0.418688], [0.114, 0.5, -0.081312]], np.float32
)


def mix_channels(images: Tensor, matrix: Tensor) -> Tensor:
    """Multiply each pixel by a 3xN matrix, in full precision on GPUs too."""
    return sum(images[..., channel : channel + 1] * matrix[channel] for channel in range(3))


def shrink(images: Tensor, factor: int) -> Tensor:
    """Average square blocks of pixels."""
    return ops.average_pool(images, factor, factor)


def shrink_tiles(tiles: Tensor, factor: int) -> Tensor:
    """Do as `shrink` does to RGB tiles. Pooling three channels took half of TensorFlow's time."""
    kernel = np.tile(np.eye(3, dtype=np.float32), (factor, factor, 1, 1)) / factor**2
    return ops.conv(tiles, kernel, strides=factor)


def enlarge(images: Tensor, factor: int) -> Tensor:
    """Repeat each pixel over a square block."""
    _, height, width, channels = images.shape
    blocks = ops.reshape(images, (-1, height, 1, width, 1, channels))
    blocks = ops.tile(blocks, (1, 1, factor, 1, factor, 1))
    return ops.reshape(blocks, (-1, height * factor, width * factor, channels))


def smooth(images: Tensor, sigma: float) -> Tensor:
    """Blur square images with a Gaussian that is renormalised at the edges, so tiles get no rim."""
    positions = np.arange(images.shape[1])
    weights = np.exp(-0.5 * ((positions[:, None] - positions) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # denormal numbers slow CPUs down
    return _on_both_axes(images, (weights / weights.sum(0)).astype(np.float32))


def to_tile(changes: Tensor) -> Tensor:
    """Scale (batch, 100, 100, 1) changes up to tiles, as marking does, and keep their RMS at 1."""
    cells = np.eye(CELLS, dtype=np.float32)
    matrix = cv2.resize(cells, (TILE, CELLS), interpolation=cv2.INTER_CUBIC)
    return unit_rms(_on_both_axes(changes, matrix))


def unit_rms(images: Tensor) -> Tensor:
    axes = tuple(range(1, len(images.shape)))
    return images / ops.sqrt(ops.mean(ops.square(images), axis=axes, keepdims=True))


def _on_both_axes(images: Tensor, matrix: Tensor) -> Tensor:
    if len(images.shape) == 3:  # planes, with no axis for channels
        return ops.matmul(matrix.T, ops.matmul(images, matrix))
    planes = ops.transpose(images, (0, 3, 1, 2))
    across = ops.transpose(ops.matmul(planes, matrix), (0, 1, 3, 2))
    return ops.transpose(ops.matmul(across, matrix), (0, 3, 2, 1))


def weighted_mean(images: Tensor, weights: Tensor, sigma: float) -> Tensor:
    """Blur one channel, with each pixel counting as much as its weight."""
    sums = smooth(ops.concatenate([images * weights, weights], axis=-1), sigma)
    return sums[..., :1] / sums[..., 1:]


def compress(values: Tensor) -> Tensor:
    """Keep small values and squash large ones, so that a net sees both the mark and the ink."""
    return values / ops.sqrt(1 + ops.abs(values))


def unit_grid(side: int) -> tuple[Tensor, Tensor]:
    """Return x and y from -1 to 1, shaped (1, 1, side, 1) and (1, side, 1, 1)."""
    line = ops.convert_to_tensor(np.linspace(-1, 1, side, dtype=np.float32))
    return ops.reshape(line, (1, 1, side, 1)), ops.reshape(line, (1, side, 1, 1))


def sample(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Read square images bilinearly at `unit_grid` positions, with a gradient to the positions.

    `map_coordinates` would also interpolate across the batch and the channels, at 4x the cost.
    """
    _, side, _, channels = images.shape
    x, y = (ops.clip((axis + 1) * (side - 1) / 2, 0, side - 1.001) for axis in (x, y))
    left, top = ops.floor(x), ops.floor(y)
    first = ops.reshape(ops.arange(ops.shape(images)[0], dtype="int32"), (-1, 1, 1)) * side * side
    corner = first + ops.cast(top * side + left, "int32")[..., 0]
    flat = ops.reshape(images, (-1, channels))
    a, b, c, d = (ops.take(flat, corner + step, axis=0) for step in (0, 1, side, side + 1))
    upper, lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
    return ops.reshape(upper + (lower - upper) * (y - top), (-1, side, side, channels))
