"""The other places where what a leak shows occurs, as boilerplate and table rows do."""

from collections.abc import Iterator

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import Leak, Warp
from screennet.tracing.locate.align import edges

SHRINK = 4
# A leak that shows more of its page than this seldom fits anywhere else on it.
MOST_IN_VIEW = 0.8
# A repeat resembles the leak at least this nearly as well as the place where it was found.
LIKENESS = 0.85


class Repeats:
    """Slides a located leak over canvases of the same size as its own."""

    def __init__(self, leak: Leak, warp: Warp, reference: Pixels) -> None:
        self._warp = warp
        self._size = reference.shape[1] // SHRINK, reference.shape[0] // SHRINK
        seen, in_view = leak.rectify(warp, self._size, colour=False)
        self.are_possible = bool(in_view.mean() < MOST_IN_VIEW)
        self._seen = edges(seen) * in_view
        self._found = float(np.vdot(self._seen, self._edges_of(reference)))

    def on(self, reference: Pixels) -> Iterator[tuple[float, Warp]]:
        """Yield the likeness and a first warp for each place."""
        width, height = self._size
        padded = np.pad(self._edges_of(reference), ((height, height), (width, width)))
        likeness: Floats = cv2.matchTemplate(padded, self._seen, cv2.TM_CCORR) / self._found
        is_peak = likeness == cv2.dilate(likeness, np.ones((7, 7), np.uint8))
        for row, column in np.argwhere(is_peak & (likeness >= LIKENESS)):
            yield float(likeness[row, column]), self._shifted(1 - column / width, 1 - row / height)

    def _shifted(self, right: float, down: float) -> Warp:
        shift = np.array([[1, 0, right], [0, 1, down], [0, 0, 1]])
        return self._warp.after(Warp(shift), Warp(self._warp.homography @ shift))

    def _edges_of(self, reference: Pixels) -> Floats:
        return edges(resize(as_grey(reference), self._size))
