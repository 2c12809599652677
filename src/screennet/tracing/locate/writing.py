"""Where a leak has too much writing to show a plain page."""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats
from screennet.imaging.pixels import halved, resize
from screennet.imaging.warps import Leak
from screennet.index.features import size_for
from screennet.index.thumbnails import PLAIN_FEATURES
from screennet.tracing.locate.views import Views

# The leak is cut into this many cells. A cell has writing if a square of WINDOW cells around it has
# LEAST_FEATURES, and is paper if it has PAPER_TONE of the tone of the lightest ones.
CELLS = 96 * 72
WINDOW = 5
LEAST_FEATURES = 3
PAPER_TONE = 0.6
# A plain page has a bare square at least this large, against all the writing in a viewer's window.
LEAST_BARE_SHARE = 0.5
# A leak can show more features than its page has, being finer.
MOST_FEATURES = 2 * PLAIN_FEATURES
# Grain has features too. Those of writing lie by ink, which at INK_AREA pixels is darker by this
# share than the paper within INK_WINDOW.
INK_AREA = 0.3e6
INK_WINDOW = 15
INK_CONTRAST = 0.12


class Writing:
    def __init__(self, leak: Leak, views: Views) -> None:
        self._views, view = views, views.first
        size = size_for(INK_AREA, leak.width / leak.height)
        grey = resize(halved(leak.grey, size), size)
        paper = cv2.medianBlur(grey, INK_WINDOW)
        ink = cv2.dilate(cv2.subtract(paper, grey), np.ones((5, 5), np.uint8))
        x, y = (view.points * size).astype(int).T
        points = view.points[ink[y, x] > INK_CONTRAST * paper[y, x]]
        width, height = self._size = size_for(CELLS, leak.width / leak.height)
        self._counts = np.zeros((height, width), np.float32)
        np.add.at(self._counts, tuple((points * self._size).astype(int).T[::-1]), 1)
        around = cv2.boxFilter(self._counts, -1, (WINDOW, WINDOW), normalize=False)
        self._is_written = around >= LEAST_FEATURES
        tones = resize(grey, self._size)
        self._is_paper = tones >= PAPER_TONE * np.percentile(tones, 99)

    @property
    def leaves_room(self) -> bool:
        """Whether any bare paper is not dwarfed by the paper that has writing on it."""
        if self._counts[self._is_paper].sum() < MOST_FEATURES:
            return True
        outline, flat = self._views.outline, self._views.flat
        # A wide outline may be a whole screen. An upright one is a page, bare parts and all.
        if outline is not None and flat and flat.size[1] > flat.size[0] and self.fills(outline):
            return not self._views.is_outlined
        bare = np.pad(self._is_paper & ~self._is_written, 1).astype(np.uint8)
        side = 2 * float(cv2.distanceTransform(bare, cv2.DIST_C, 3).max()) + WINDOW
        return bool(side**2 >= LEAST_BARE_SHARE * np.sum(self._is_paper & self._is_written))

    def fills(self, corners: Floats) -> bool:
        """Say whether the part with these corners, which are from 0 to 1, is no plain page."""
        mask = np.zeros(self._counts.shape, np.uint8)
        cv2.fillConvexPoly(mask, np.rint(corners.clip(-9, 9) * self._size).astype(np.int32), [1])
        return bool(self._counts[mask > 0].sum() >= MOST_FEATURES)
