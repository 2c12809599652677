"""Where a typeset page has its letters and pictures. It is stored beside the page's reference."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.documents.typeset import Letters, Typeset
from screennet.imaging import array_files
from screennet.imaging.arrays import Floats, Pixels

# A glyph's origin is stored in so many steps a pixel, since viewers round it to parts of one.
GLYPH_STEPS = 256
_UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


@dataclass(frozen=True)
class Typesetting:
    size: tuple[int, int]
    """The page's width and height, in the pixels that the letters and pictures are placed in."""
    letters: Letters
    pictures: Floats
    """(pictures, 4, 2): the corners of each."""

    @classmethod
    def of(cls, typeset: Typeset, size: tuple[int, int]) -> "Typesetting":
        corners = [
            cv2.transform((_UNIT_SQUARE * one.pixels.shape[1::-1])[None] * 1.0, one.to_page)[0]
            for one in typeset.pictures
        ]
        return cls(size, typeset.letters, np.reshape(corners, (-1, 4, 2)))

    def to_bytes(self) -> bytes:
        letters = self.letters
        # Quarters of a pixel, stored column by column, compress to a few bytes a letter.
        boxes, limits = (
            np.rint(4 * letters.boxes) / 4,
            (letters.most_shifts, letters.most_stretches),
        )
        glyphs = np.rint(GLYPH_STEPS * letters.glyphs) / GLYPH_STEPS
        arrays = (np.array(self.size), self.pictures, boxes.T, letters.ems.T, *limits, glyphs.T)
        return zlib.compress(array_files.to_bytes(x.astype(np.float32, "C") for x in arrays))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Typesetting":
        size, pictures, *columns = array_files.views(zlib.decompress(content), 7)
        return cls((int(size[0]), int(size[1])), Letters(*(one.T for one in columns)), pictures)

    def picture_mask(self, size: tuple[int, int]) -> Pixels:
        """Return the page at `size`, with 1 inside its pictures and 0 elsewhere."""
        mask = np.zeros(size[::-1], np.uint8)
        for corners in self.pictures * np.divide(size, self.size) - 0.5:
            cv2.fillConvexPoly(mask, np.rint(corners).astype(np.int32), 1)
        return mask
