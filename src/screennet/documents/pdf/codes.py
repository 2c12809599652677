"""Noticing a bar code, a QR code or the like that is too fine for its page's resolution."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from screennet.documents.pdf.painting import Painting, Picture
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, halved

# Codes are looked for in windows of some blocks, of this side in pixels.
BLOCK = 8
# A code is about half dark. If it also changes by enough levels from pixel to pixel, then its bars
# or squares are under three pixels wide.
DARKEST = 70


class Window(NamedTuple):
    blocks: tuple[int, int]
    lightest: int
    least_change: int


# A flat window would fit a line of type too, so it asks for more.
SQUARES = Window((3, 3), 175, 40), Window((8, 1), 150, 60), Window((1, 8), 150, 60)
UPRIGHT_BARS, LYING_BARS = Window((9, 3), 175, 40), Window((3, 9), 175, 40)
# Along its bars, a code changes by less than this share of what it does across them.
ALONG_BARS = 1 / 12
# In points. A drawing that is larger both ways is a background.
LARGEST_CODE = 150
# A picture over this share of the page asks for its own resolution.
LARGEST_PICTURE = 0.05


def has_fine_code(painting: Painting, scans: Sequence[Picture], grey: Pixels) -> bool:
    """Say whether the page, drawn as `grey`, has one that is not simply a part of its scan."""
    blocks, size = _Blocks(grey), (grey.shape[1], len(grey))
    if not blocks.levels.size:
        return False
    is_drawn, is_typed = _painted_blocks(painting, scans, blocks.levels.shape)
    if blocks.bars(is_drawn | is_typed).any():  # some bar codes are set in a font
        return True
    rows, columns = np.nonzero(blocks.squares(is_drawn))
    if not len(rows):
        return False
    # Bold or dense type passes for squares.
    first, last = np.min([columns, rows], axis=1), np.max([columns, rows], axis=1)
    part = np.clip(BLOCK * np.r_[first - 5, last + 6], 0, size * 2).tolist()
    return bool(_Blocks(as_grey(painting.draw(size, part, with_text=False))).squares(True).any())


class _Blocks:
    """The mean level in each block of an image, and its mean change across and down."""

    def __init__(self, grey: Pixels) -> None:
        self._grey = grey
        self._size = (grey.shape[1] - 1) // BLOCK, (len(grey) - 1) // BLOCK
        self.levels = halved(self._part(), self._size) if min(self._size) else np.empty((0, 0))

    def squares(self, where: Pixels | bool) -> Pixels:
        found = np.zeros(self.levels.shape, bool)
        for window in SQUARES if found.size else ():
            if (is_half_dark := self._is_half_dark(window) & where).any():
                change = np.minimum(*(cv2.blur(x, window.blocks) for x in self._changes))
                found |= is_half_dark & (change > window.least_change)
        return found

    def bars(self, where: Pixels) -> Pixels:
        found = np.zeros(self.levels.shape, bool)
        for window, order in ((UPRIGHT_BARS, 1), (LYING_BARS, -1)):
            if (is_half_dark := self._is_half_dark(window) & where).any():
                across, along = (cv2.blur(x, window.blocks) for x in self._changes[::order])
                is_striped = (across > window.least_change) & (along < ALONG_BARS * across)
                found |= is_half_dark & is_striped
        return found

    @cached_property
    def _changes(self) -> list[Pixels]:
        moved = self._part(across=1), self._part(down=1)
        return [halved(cv2.absdiff(self._part(), other), self._size) for other in moved]

    def _part(self, across: int = 0, down: int = 0) -> Pixels:
        columns, rows = self._size
        return self._grey[down : down + rows * BLOCK, across : across + columns * BLOCK]

    def _is_half_dark(self, window: Window) -> Pixels:
        levels = cv2.blur(self.levels, window.blocks)
        is_between: Pixels = (levels > DARKEST) & (levels < window.lightest)
        return is_between


def _painted_blocks(
    painting: Painting, scans: Sequence[Picture], shape: tuple[int, ...]
) -> tuple[Pixels, Pixels]:
    """Say which blocks have small drawings or pictures, and which have type."""
    is_drawn, is_typed = np.zeros((2, *shape), bool)
    scales = np.tile(np.divide(shape[::-1], tuple(painting.bounds.br)), 2)
    boxes = np.reshape([box for _, box in painting.steps], (-1, 4))
    is_small = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) <= LARGEST_CODE
    large = [x for x in painting.pictures if painting.share_of(x) > LARGEST_PICTURE]
    is_small[[picture.step for picture in (*scans, *large)]] = False
    places = np.clip(boxes * scales, 0, max(shape)).astype(int).tolist()
    for (kind, _), (left, top, right, bottom), small in zip(
        painting.steps, places, is_small.tolist(), strict=True
    ):
        if kind == "text" or small:
            (is_typed if kind == "text" else is_drawn)[top : bottom + 1, left : right + 1] = True
    return is_drawn, is_typed
