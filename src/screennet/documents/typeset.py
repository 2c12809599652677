"""A typeset page, as marking sees it: letters that can be moved, and pictures that can be changed.

All places are in the pixels of the upright page, `Page.pixels`, measured from its top left corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from screennet.documents.stamp import Stamp
from screennet.imaging.arrays import Floats, Pixels

LEAST_LETTERS = 200
"""Fewer letters that can move do not name a copy from a photo. Such a page needs a picture too."""
LEAST_LETTERS_IN_PRINT = 100
"""Fewer do not name a copy from a printout or a fax, which loses the marked paper."""
MOST_SHIFT = 0.03
"""No letter is moved by more than this many ems, either way."""
MOST_STRETCH = 0.05
"""No letter is made wider or narrower by more than this share."""


@dataclass(frozen=True)
class Letters:
    """What can be moved on a page. In a joined script, a run of joined letters counts as one."""

    boxes: Floats
    """(n, 4): the left, top, right and bottom of each one's ink."""
    ems: Floats
    """(n, 2): the x and y of one em along its line, in the direction of a positive shift."""
    most_shifts: Floats
    """(n,): how many ems each may move, up to `MOST_SHIFT`. More would change the page's words."""
    most_stretches: Floats
    """(n,): the share by which each may also be stretched, up to `MOST_STRETCH`. It is often 0."""
    glyphs: Floats
    """(m, 3): each inked glyph's letter, its origin's x (or y, if its line runs up or down), and a
    number that it shares with the glyphs of the same shape."""

    def __len__(self) -> int:
        return len(self.boxes)


@dataclass(frozen=True)
class Moves:
    """What one copy does to each of a page's `Letters`."""

    shifts: Floats
    """(n,): in ems along the line. Each is from the letter's own place, so they do not add up."""
    stretches: Floats | None = None
    """(n,): how much wider each becomes along the line, as a share, about the middle of its ink."""


@dataclass(frozen=True)
class Picture:
    """A picture or chart that a copy stores as pixels. It holds nothing that the page hides."""

    pixels: Pixels
    to_page: Floats
    """(2, 3): from the picture's pixels, measured from its top left corner, to the page's."""


class WritePage(Protocol):
    def __call__(
        self, moves: Moves, pictures: Sequence[Pixels], path: Path, stamp: Stamp | None = None
    ) -> None:
        """Pack one copy's page into a file, given a marked version of each picture.

        It runs outside the reader process, and threads may share it.
        """


@dataclass(frozen=True)
class Typeset:
    """A page whose copies keep their text as text."""

    letters: Letters
    pictures: Sequence[Picture]
    write: WritePage
