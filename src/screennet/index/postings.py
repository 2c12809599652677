"""What the index keeps of one reference: under 4 kB, most of it postings.

A posting stands for one feature. It is filed under the feature's key, and holds its check bits and
where it lies. The widths of its fields are a stored format.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.index.codebook import CHECK_BITS, shipped_codebook
from screennet.index.features import Features, size_for
from screennet.index.surroundings import surroundings_of
from screennet.index.thumbnails import PLAIN_FEATURES, thumbnail_of
from screennet.marks.canvas import TILES_PER_PAGE, Canvas

POSTINGS_PER_PAGE = 420
LAYOUT_CELLS = 64
# Small features are single letters, and are lost in a poor photo. Above this size, as a log2, one
# is no likelier to be found again. The weakest of a page's count as this much smaller.
AMPLE_OCTAVE = 2.6
WEAKEST_OCTAVES = 0.5

OWNER_BITS = 16
"""The lowest bits of a posting are left for its segment's use."""
CHECK_SHIFT = 64 - CHECK_BITS
# In between: x and y as shares of the page, the log2 of the size, and the direction in turns.
_BITS = np.array([6, 6, 3, 5])
_LOWEST, _SPAN = np.array([0, 0, 1.2, 0]), np.array([1, 1, 3.2, 1])
_SHIFTS = (OWNER_BITS + np.cumsum(_BITS) - _BITS).astype(np.uint64)


@dataclass(frozen=True)
class Summary:
    size: Floats
    """The width and height at which the features were found, in the page's exact shape."""
    layout: Pixels
    keys: Pixels
    postings: Pixels
    thumbnail: Pixels | None
    """Only a plain page has one."""

    @classmethod
    def of(cls, features: Features, grey: Pixels, canvas: Canvas, aspect: float) -> "Summary":
        """`grey` is the reference's image, at about the size of its features' or larger."""
        count = POSTINGS_PER_PAGE * max(1, canvas.tiles // TILES_PER_PAGE)
        chosen, area = worth_indexing(features, count), float(features.size.prod())
        size = size_for(area, aspect)
        is_close = grey.shape[1] < 1.5 * size[0] and grey.shape[0] < 1.5 * size[1]
        shaped = cv2.resize(grey, size) if is_close else resize(grey, size)
        octaves, turns = chosen.shapes.T
        codes = shipped_codebook().codes(surroundings_of(shaped, chosen.points, 2**octaves, turns))
        shares = (np.column_stack([chosen.points, octaves, turns % 1]) - _LOWEST) / _SPAN
        steps = np.clip(shares * 2**_BITS, 0, 2**_BITS - 1).astype(np.uint64)
        return cls(
            np.sqrt(area * np.array([aspect, 1 / aspect])),
            layout_of(features),
            codes.keys[:, 0],
            (steps << _SHIFTS).sum(axis=1) | codes.checks.astype(np.uint64) << CHECK_SHIFT,
            thumbnail_of(grey) if len(features) < PLAIN_FEATURES else None,
        )


def worth_indexing(features: Features, count: int) -> Features:
    """Return the large and strong ones among features that come the strongest first."""
    weakness = np.linspace(0, WEAKEST_OCTAVES, len(features))
    worth = np.minimum(features.shapes[:, 0], AMPLE_OCTAVE) - weakness
    return features.only(np.argsort(-worth, kind="stable")[:count])


def places_of(postings: Pixels) -> tuple[Floats, Floats]:
    """Return postings' points and shapes, as `Features` has them."""
    steps = postings[:, None] >> _SHIFTS & (2**_BITS - 1).astype(np.uint64)
    values = ((steps + 0.5) * (_SPAN / 2**_BITS) + _LOWEST).astype(np.float32)
    return values[:, :2], values[:, 2:]


def layout_of(features: Features) -> Pixels:
    """Return a bit for each cell of the page: whether a feature lies in it."""
    cells = np.zeros((LAYOUT_CELLS, LAYOUT_CELLS), bool)
    cells[*np.clip(features.points * LAYOUT_CELLS, 0, LAYOUT_CELLS - 1).astype(int).T] = True
    return np.packbits(cells).view(np.uint64)
