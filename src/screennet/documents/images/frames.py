"""One frame of an image file: from its stored form to what a reader sees, and back."""

import hashlib
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.documents.images.cmyk import CmykChannels
from screennet.documents.images.transparency import Transparency
from screennet.imaging.arrays import Pixels

# For each EXIF orientation: whether to transpose the stored image, and then OpenCV's flip.
_TURNS = {2: (0, 1), 3: (0, -1), 4: (0, 0), 5: (1, None), 6: (1, 1), 7: (1, -1), 8: (1, 0)}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_DEEP = 257
"""One 8-bit level, in 16 bits."""


@dataclass(frozen=True)
class Samples:
    """An image as a file holds it, 8 or 16 bits deep."""

    values: Pixels
    mode: str
    """L, LA, RGB, RGBA or CMYK."""

    @classmethod
    def of(cls, values: Pixels, *, is_cmyk: bool = False) -> "Samples":
        return cls(values, "CMYK" if is_cmyk else _MODES[np.atleast_3d(values).shape[2]])

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def is_deep(self) -> bool:
        return self.values.itemsize > 1


class Frame:
    def __init__(self, stored: Samples, orientation: int, profile: bytes | None) -> None:
        self.mode, self._orientation = stored.mode, orientation
        self.profile = profile
        values = upright(stored.values, orientation)
        self._fractions: Pixels | None = None
        self._deep_alpha = values[..., -1].copy() if self._has_alpha and stored.is_deep else None
        if stored.is_deep:
            levels = cv2.convertScaleAbs(values, alpha=1 / _DEEP)
            self._fractions, values = _fractions(values, levels, self._has_alpha), levels
        self._layers: CmykChannels | Transparency | None = None
        if self.mode == "CMYK":
            self._layers = CmykChannels(values, profile)
        elif self._has_alpha:
            self._layers = Transparency(values)
        self.pixels = self._layers.seen if self._layers else values

    @property
    def is_veiled(self) -> bool:
        return isinstance(self._layers, Transparency) and self._layers.is_veiled

    def showing(self, marked: Pixels) -> Samples:
        """Return the frame in its stored form, with `marked` for its pixels."""
        values = self._layers.showing(marked) if self._layers else marked
        if self._fractions is not None:
            values = cv2.addWeighted(values, _DEEP, self._fractions, 1, 0, dtype=cv2.CV_16U)
            if self._deep_alpha is not None and not self.is_veiled:
                values[..., -1] = self._deep_alpha
        return Samples(as_stored(values, self._orientation), self.mode)

    @property
    def _has_alpha(self) -> bool:
        return self.mode.endswith("A")


def upright(stored: Pixels, orientation: int) -> Pixels:
    is_transposed, flip = _TURNS.get(orientation, (0, None))
    turned = cv2.transpose(stored) if is_transposed else stored
    return turned if flip is None else cv2.flip(turned, flip)


def as_stored(seen: Pixels, orientation: int) -> Pixels:
    is_transposed, flip = _TURNS.get(orientation, (0, None))
    turned = seen if flip is None else cv2.flip(seen, flip)
    return cv2.transpose(turned) if is_transposed else turned


def _fractions(deep: Pixels, levels: Pixels, has_alpha: bool) -> Pixels:
    """Return what 16 bits hold beyond 8, with half a level of noise that takes the source to undo.

    Most deep files use only some of their values. Without the noise, the gaps between those would
    show how far the mark moved each pixel.
    """
    seed = int.from_bytes(hashlib.sha256(np.ascontiguousarray(deep).data).digest())
    shape = deep.shape[:2] + (1,) * (deep.ndim - 2)
    noise = np.random.default_rng(seed).integers(-128, 129, shape, np.int16)
    fractions: Pixels = cv2.addWeighted(deep, 1, levels, -_DEEP, 0, dtype=cv2.CV_16S) + noise
    if has_alpha:
        fractions[levels[..., -1] < 255] = fractions[..., -1] = 0
    return fractions
