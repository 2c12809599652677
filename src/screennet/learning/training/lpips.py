"""LPIPS, the learned perceptual distance of Zhang, Isola, Efros, Shechtman and Wang (2018)."""

from collections.abc import Mapping

from keras import ops

from screennet.imaging.arrays import Floats
from screennet.learning.nets.filters import Tensor
from screennet.learning.nets.vgg import BLOCKS, Vgg


class Lpips(Vgg):
    def __init__(self, pretrained: Mapping[str, Floats]) -> None:
        super().__init__(sum(map(len, BLOCKS)), "lpips")
        self.load(pretrained)
        self.shares = tuple(pretrained[f"lpips{level}"] for level in range(len(BLOCKS)))

    def distance(self, first: Tensor, second: Tensor) -> Tensor:
        """Return one distance for each pair of RGB images."""
        levels = zip(self(first), self(second), self.shares, strict=True)
        return sum(
            ops.mean(ops.sum(shares * (_unit(a) - _unit(b)) ** 2, axis=-1), axis=(1, 2))
            for a, b, shares in levels
        )


def _unit(features: Tensor) -> Tensor:
    return features / ops.sqrt(ops.sum(features**2, axis=-1, keepdims=True) + 1e-10)
