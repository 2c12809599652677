"""Finding each tenth of a page that has drawings, and too little else to be traced by.

That is a chart with a long note in one corner, or drawings that stand too far apart to be one.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.pictures.boxes import as_array
from screennet.documents.pdf.typeset.pictures.grid import Grid, square
from screennet.documents.typeset import LEAST_LETTERS
from screennet.imaging.arrays import Floats, Pixels

# The page is so many cells each way, and a window of so many is a tenth of it.
CELLS, WINDOW = 41, 13
# A window has content if drawings are in this many of its cells. One line across it is not enough.
LEAST_DRAWN = 20
# It may be traced by this many letters, or by marked pictures over this share of it.
ENOUGH_LETTERS, ENOUGH_MARKED = LEAST_LETTERS // 2, 0.25


def in_unmarked_tenths(
    points: Floats, letters: Floats, marked: Floats, page: Box
) -> Iterator[Pixels]:
    """For each run of such windows, say which of the drawings' `points` are in it.

    `letters` and `marked` are the boxes of the letters and the pictures that carry a mark.
    """
    grid = Grid(as_array((page[2] / CELLS, 0, 0, page[3] / CELLS, 0, 0)), (CELLS, CELLS))
    drawn, lettered, pictured = np.zeros((3, CELLS, CELLS), np.float32)
    drawn[grid.pixels_at(points)] = 1
    np.add.at(lettered, grid.pixels_at((letters[:, :2] + letters[:, 2:]) / 2), 1)
    for box in marked:
        pictured[grid.area_of(box)] = 1
    # What is drawn beside letters, as a table's cells and a paragraph's frame are, goes with them.
    drawn *= (1 - pictured) * (cv2.dilate(lettered, square(3)) == 0)
    is_unmarked = (_sums(drawn) >= LEAST_DRAWN) & (_sums(lettered) < ENOUGH_LETTERS)
    is_unmarked &= _sums(pictured) < ENOUGH_MARKED * WINDOW**2
    middles = np.pad(is_unmarked, WINDOW // 2).view(np.uint8)
    count, runs = cv2.connectedComponents(cv2.dilate(middles, square(WINDOW)))
    found = (runs * drawn)[grid.pixels_at(points)]
    yield from (found == run for run in range(1, count))


def _sums(cells: Floats) -> Floats:
    """Add up each window that is wholly on the page."""
    sums = cv2.boxFilter(cells, -1, (WINDOW, WINDOW), normalize=False)
    return sums[WINDOW // 2 : -(WINDOW // 2), WINDOW // 2 : -(WINDOW // 2)]
