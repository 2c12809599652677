"""A CMYK image: what it looks like on a screen, and its channels after a change to that."""

import io

import numpy as np
from PIL import Image, ImageCms

from screennet.imaging.arrays import Floats, Pixels

# Under more black than this leaves, no amount of the other colourants makes a difference.
LEAST_LIGHT = 0.25
ROWS_AT_ONCE = 256


class CmykChannels:
    def __init__(self, cmyk: Pixels, profile: bytes | None) -> None:
        self._cmyk = cmyk
        image = Image.frombytes("CMYK", cmyk.shape[1::-1], cmyk.tobytes())
        if profile and profile[16:20] == b"CMYK":
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.buildTransform(io.BytesIO(profile), srgb, "CMYK", "RGB").apply(image)
        self.seen: Pixels = np.asarray(image.convert("RGB"))

    def showing(self, marked: Pixels) -> Pixels:
        cmyk = np.empty_like(self._cmyk)
        for top in range(0, len(cmyk), ROWS_AT_ONCE):
            rows = slice(top, top + ROWS_AT_ONCE)
            change = np.subtract(marked[rows], self.seen[rows], dtype=np.float32)
            cmyk[rows] = _changed(self._cmyk[rows].astype(np.float32), change)
        return cmyk


def _changed(cmyk: Floats, change: Floats) -> Floats:
    """Share a change in RGB among all the channels in use, so that none of them stays unmarked."""
    colours, black = cmyk[..., :3], cmyk[..., 3:]

    def light(colourant: Floats) -> Floats:
        return np.maximum(1 - colourant / 255, LEAST_LIGHT)

    def by_black(wanted: Floats) -> Floats:
        through = light(colours.mean(axis=-1, keepdims=True))
        moved = np.clip(black - wanted.mean(axis=-1, keepdims=True) / through, 0, 255)
        return np.rint(np.where(cmyk[..., 3:] > 0, moved, 0))

    def left(new_colours: Floats, new_black: Floats) -> Floats:
        before = (255 - cmyk[..., :3]) * (1 - cmyk[..., 3:] / 255)
        return np.asarray(before + change - (255 - new_colours) * (1 - new_black / 255))

    black = by_black(change / 2)
    colours = np.rint(np.clip(colours - left(colours, black) / light(black), 0, 255))
    return np.dstack([colours, by_black(left(colours, black))])
