"""VGG-16's convolutions, which are never trained here."""

from collections.abc import Mapping

import keras
import numpy as np
from keras import ops

from screennet.imaging.arrays import Floats
from screennet.learning.nets.filters import Tensor

BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
# Up to this many pixels, XLA on a CPU multiplies matrices several times faster than it convolves.
SMALL_AREA = 64
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Vgg(keras.Layer):
    """Runs the first `depth` convolutions on RGB levels, and returns where each block ends."""

    def __init__(self, depth: int, name: str) -> None:
        super().__init__(name=name, dtype="float32", trainable=False)
        layers = [(block, width) for block, widths in enumerate(BLOCKS) for width in widths][:depth]
        self.blocks = tuple(block for block, _ in layers)
        self.kernels, self.biases, channels = [], [], 3
        for index, (_, width) in enumerate(layers):
            self.kernels.append(self._fixed((3, 3, channels, width), f"kernel{index}"))
            self.biases.append(self._fixed((width,), f"bias{index}"))
            channels = width
        self.built = True

    def load(self, pretrained: Mapping[str, Floats]) -> None:
        for weight in self.weights:
            weight.assign(pretrained[weight.name])

    def call(self, images: Tensor) -> list[Tensor]:
        ends = [(images - _MEAN) / _DEVIATION]
        for block, kernel, bias in zip(self.blocks, self.kernels, self.biases, strict=True):
            if block == len(ends):
                ends.append(ops.max_pool(ends[-1], 2, 2))
            ends[-1] = ops.relu(_convolve(ends[-1], kernel) + bias)
        return ends

    def _fixed(self, shape: tuple[int, ...], name: str) -> keras.Variable:
        return self.add_weight(shape, "zeros", trainable=False, name=name)


def _convolve(images: Tensor, kernel: Tensor) -> Tensor:
    _, height, width, channels = images.shape
    if height * width > SMALL_AREA:
        return ops.conv(images, kernel, padding="same")
    padded = ops.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    shifts = [padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3)]
    patches = ops.reshape(ops.concatenate(shifts, axis=-1), (-1, 9 * channels))
    flat = ops.matmul(patches, ops.reshape(kernel, (9 * channels, -1)))
    return ops.reshape(flat, (-1, height, width, kernel.shape[-1]))
