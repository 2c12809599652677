"""Drawing a part of a page with some shapes changed, to see whether it looks different."""

from collections.abc import Collection, Mapping

import cv2
import numpy as np

from screennet.documents.pdf.painting import edges_smoothed
from screennet.documents.pdf.typeset.paints import Content, Paint
from screennet.documents.pdf.typeset.pictures.grid import Grid, square, strongest
from screennet.documents.pdf.typeset.pictures.showing import FAINTEST
from screennet.imaging.arrays import Pixels

# A slanting edge that ends elsewhere is rounded differently, by up to this share of its contrast.
ROUNDING_AT_EDGES = 0.2


class Trial:
    def __init__(
        self,
        content: Content,
        grid: Grid,
        part: tuple[slice, slice],
        letters: Collection[int],
        paints: Mapping[int, Paint],
    ) -> None:
        """`paints` are by their places. Of the text, only those among `letters` are drawn."""
        self._content, self._grid, self._part, self._letters = content, grid, part, letters
        self._paints, self._before = paints, self._draw(paints)

    def differences(self, paints: Mapping[int, Paint]) -> Pixels:
        differs = np.zeros(self._grid.size[::-1], bool)
        if not self._before.size:
            return differs
        change = cv2.absdiff(self._before, self._draw(paints))
        if cv2.norm(change, cv2.NORM_INF) >= FAINTEST:
            edges = strongest(cv2.morphologyEx(self._before, cv2.MORPH_GRADIENT, square(3)))
            least = cv2.convertScaleAbs(edges, None, ROUNDING_AT_EDGES, FAINTEST)
            found = (strongest(change) >= least).view(np.uint8)
            # A lone pixel is where two covers meet, and let a little of what is under them through.
            differs[self._part] = found * cv2.boxFilter(found, -1, (3, 3), normalize=False) > 1
        return differs

    def sharp_differences(self, paints: Mapping[int, Paint]) -> Pixels:
        """Leave out those that are only in the smoothing of edges."""
        if (differs := self.differences(paints)).any():
            with edges_smoothed(False):
                change = cv2.absdiff(self._draw(self._paints), self._draw(paints))
            differs[self._part] &= cv2.dilate(strongest(change), square(3)) >= FAINTEST
        return differs

    def _draw(self, paints: Mapping[int, Paint]) -> Pixels:
        grid = self._grid.part(*self._part)
        drawn = [x for n, x in sorted(paints.items()) if x.kind != "text" or n in self._letters]
        return grid.draw(self._content, drawn if min(grid.size) else ())
