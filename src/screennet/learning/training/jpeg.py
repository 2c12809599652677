"""JPEG compression that passes a gradient."""

import numpy as np
from keras import ops

from screennet.documents.jpeg import Quality
from screennet.learning.nets.filters import RGB_TO_YCC, Tensor, mix_channels

_INDEX = np.arange(8)
_DCT = np.cos((2 * _INDEX + 1) * _INDEX[:, None] * np.pi / 16) / 2
_DCT[0] /= np.sqrt(2)
_DCT_2D = np.kron(_DCT, _DCT).astype(np.float32)
_LUMA_STEPS, _CHROMA_STEPS = Quality.standard(50).tables
_STEPS = np.array([_LUMA_STEPS, _CHROMA_STEPS, _CHROMA_STEPS], np.float32)


def jpeg(images: Tensor, quality: Tensor) -> Tensor:
    """Quantise square RGB images at libjpeg's `quality`, shaped (batch, 1, 1, 1)."""
    side = images.shape[1]
    count = side // 8
    planes = ops.reshape(mix_channels(images - 128, RGB_TO_YCC), (-1, count, 8, count, 8, 3))
    blocks = ops.reshape(ops.transpose(planes, (0, 1, 3, 5, 2, 4)), (-1, count * count, 3, 64))
    scale = ops.where(quality < 50, 50 / quality, 2 - quality / 50)
    steps = ops.maximum(ops.round(scale * _STEPS), 1)
    blocks = ops.matmul(_round(ops.matmul(blocks, _DCT_2D.T) / steps) * steps, _DCT_2D)
    planes = ops.transpose(ops.reshape(blocks, (-1, count, count, 3, 8, 8)), (0, 1, 4, 2, 5, 3))
    to_rgb = np.linalg.inv(RGB_TO_YCC)
    return mix_channels(ops.reshape(planes, (-1, side, side, 3)), to_rgb) + 128


def _round(values: Tensor) -> Tensor:
    """Round for real, with a gradient that tells the encoder that small coefficients are lost."""
    soft = ops.where(ops.abs(values) < 0.5, values**3 + values / 4, values)
    return soft + ops.stop_gradient(ops.round(values) - soft)
