"""GIF files, whose 256 colours must also hold the mark."""

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from screennet.documents.base import Note
from screennet.documents.images.animations import AnimatedFile
from screennet.documents.images.frames import Samples
from screennet.documents.images.image_file import Write
from screennet.documents.images.metadata import Metadata, is_description
from screennet.documents.images.transparency import Transparency

# A palette this close to the page, in decibels, keeps nine tenths of the mark. A coarser one rounds
# it away, unless the page is dithered.
CLOSE_PSNR = 48
CLEAR = 255
"""The palette's entry for transparency."""
WHITENED = Note(None, "mostly transparent, so its copies have a white ground to hold the mark")


class GifFile(AnimatedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path.read_bytes(), "GIF")
        comment = self.image.info.get("comment", b"")
        self._comment = comment if is_description(comment) else b""

    def decode(self) -> Samples:
        stored = super().decode()
        if not stored.mode.endswith("A") or not (layers := Transparency(stored.values)).is_veiled:
            return stored
        if WHITENED not in self.notes:  # a GIF has no faint alpha to make a veil of
            self.notes.append(WHITENED)
        return Samples.of(layers.seen)

    def writer(self, about: Metadata) -> Write:
        return partial(_write, self._comment)

    def animate(self, frames: list[Image.Image], copy: Path, options: dict[str, Any]) -> None:
        first, *rest = map(_with_palette, frames)
        # Each frame is whole, so the one before must not show through its clear parts.
        options = options | {"disposal": 2, "optimize": False, "comment": self._comment}
        first.save(copy, "GIF", save_all=True, append_images=rest, **options)


def _write(comment: bytes, samples: Samples, path: Path) -> None:
    _with_palette(Image.fromarray(samples.values)).save(path, "GIF", comment=comment)


def _with_palette(image: Image.Image) -> Image.Image:
    if image.mode == "L":
        return image
    colours = image.convert("RGB")
    indexed = colours.quantize(CLEAR, Image.Quantize.MEDIANCUT)
    if cv2.PSNR(np.asarray(indexed.convert("RGB")), np.asarray(colours)) < CLOSE_PSNR:
        indexed = colours.quantize(palette=indexed, dither=Image.Dither.FLOYDSTEINBERG)
    if image.mode.endswith("A"):
        indexed.putpalette(bytes(indexed.getpalette() or ()).ljust(3 * 256, b"\xff"))
        indexed.paste(CLEAR, mask=Image.fromarray(np.asarray(image.getchannel("A")) == 0))
        indexed.info["transparency"] = CLEAR
    return indexed
