"""Which points of a page's outlines show: those that are open to view, and have an edge."""

import cv2
import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.pdf.typeset.paints import Content
from screennet.documents.pdf.typeset.pictures.boxes import around, boxes_of, overlap, padded, shared
from screennet.documents.pdf.typeset.pictures.covers import (
    LEAST_COVER,
    fine_grid,
    is_plain_path,
    last_covers,
)
from screennet.documents.pdf.typeset.pictures.grid import square, strongest
from screennet.documents.pdf.typeset.pictures.inks import SAME_EDGE, Inks
from screennet.documents.pdf.typeset.pictures.outlines import Outlines
from screennet.imaging.arrays import Floats, Pixels

# In levels. The palest tint that people give a table's cell is about 5 from white.
FAINTEST = 3
# In pixels. An edge that stays under the middle of a stroke for so long does not merely cross it.
ALONG = 4


class Showing:
    """Pixels tell where a shape may show, and `Inks` then rules out what is just under a cover."""

    def __init__(self, content: Content, page: Box, outlines: Outlines, is_vector: Pixels) -> None:
        paints, self._outlines = content.paints, outlines
        self.boxes = boxes_of(paints)
        reach = shared(padded(around(self.boxes[is_vector]), 2 * LEAST_COVER), page)
        self.grid = fine_grid(reach, page)
        self.pixel = float(1 / self.grid.scales.min())
        """In points."""
        is_plain = is_vector & list(map(is_plain_path, paints))
        self.last, by_others = last_covers(content, self.grid, outlines, is_vector, is_plain)
        self.last_nearby = cv2.erode(self.last, square(3))
        self._others_nearby = cv2.dilate(by_others, square(3))
        self._inks = Inks(paints, outlines, is_plain)
        self._letterless = self.grid.draw(content, [x for x in paints if x.kind != "text"])
        self._edges = self._contrasts(content, is_vector)
        self._is_dashed = np.array([x.strokes and bool(x.state.dash[0]) for x in paints])
        self._strokes = np.array([paint.strokes for paint in paints])
        self._middles: Pixels = np.zeros(self.last.shape, np.uint8)
        points, directions, owners = outlines.points.copy(), outlines.directions, outlines.owners
        for ends, way in ((outlines.curve_starts, 1), (outlines.curve_starts - 1, -1)):
            points[ends] += way * SAME_EDGE * directions[ends]
        self.plainly, shows = self._judge(points, directions, owners)
        """For each point of the outlines, whether its own ink makes an edge there."""
        self._note_middles()
        self.everywhere = shows | self._are_framed(points, directions, owners, ~shows)
        """What `at` says of each. The end of a rule also shows, in the middle of one it meets."""
        tips = np.r_[outlines.starts, outlines.starts - 1]
        tips = tips[~shows[tips] & self._strokes[outlines.paints[owners[tips]]]]
        tips = tips[self._at_middles(points[tips], directions[tips])[0]]
        here, before, after = (
            self._inks.are_on_a_middle(outlines.points[tips] + step, owners[tips])
            for step in np.multiply.outer((0, -1, 1), ALONG * self.pixel * directions[tips])
        )
        self.everywhere[tips] |= here & ~before & ~after

    def at(self, points: Floats, directions: Floats, owners: Pixels) -> Pixels:
        """Say which points of some subpaths show, or can be inferred.

        Those are between dashes, or where a shape's edge is under the middle of its frame.
        """
        _, shows = self._judge(points, directions, owners)
        return shows | self._are_framed(points, directions, owners, ~shows)

    def would_be_open(self, points: Floats, directions: Floats, owners: Pixels) -> Pixels:
        """Say where no other paint would hide a subpath, if it ran on to there."""
        is_open = self._inks.leave_open(points, directions, owners)
        others = self._others_nearby[self.grid.pixels_at(points)]
        return np.asarray(is_open & (others <= self._outlines.paints[owners]))

    def _judge(self, points: Floats, directions: Floats, owners: Pixels) -> tuple[Pixels, Pixels]:
        """Say which points are open and have an edge, and which are open and need none."""
        numbers, reaches = self._outlines.paints[owners], self._outlines.reaches[owners]
        limits = padded(self.boxes[numbers], SAME_EDGE)
        has_edge, is_open = np.zeros((2, len(points)), bool)
        across = directions[:, ::-1] * [1, -1] * reaches[:, None]
        for side in (0, 1, -1) if reaches.any() else (0,):  # a stroke's edges are to either side
            beside = points + side * across
            pixels = self.grid.pixels_at(beside)
            is_within = ((beside >= limits[:, :2]) & (beside <= limits[:, 2:])).all(axis=1)
            is_open |= is_within & (self._others_nearby[pixels] <= numbers)
            has_edge |= self._edges[pixels] >= FAINTEST
        shows = is_open & (has_edge | self._is_dashed[numbers])
        shows[shows] = self._inks.leave_open(points[shows], directions[shows], owners[shows])
        return shows & has_edge, shows

    def _are_framed(
        self, points: Floats, directions: Floats, owners: Pixels, among: Pixels
    ) -> Pixels:
        if (found := among & self._outlines.is_closed[owners]).any():
            found[found] = self._at_middles(points[found], directions[found])[1]
        found[found] = self._inks.are_on_a_middle(points[found], owners[found])
        return np.asarray(found)

    def _at_middles(self, points: Floats, directions: Floats) -> tuple[Pixels, Pixels]:
        """Say which points are near the middle of a stroke that shows, and which run along it."""
        step = ALONG * self.pixel * directions
        here, before, after = (
            self._middles[self.grid.pixels_at(points + n * step)] > 0 for n in (0, -1, 1)
        )
        return here, here & (before | after)

    def _note_middles(self) -> None:
        outlines = self._outlines
        is_used = self.plainly & self._strokes[outlines.paints[outlines.owners]]
        firsts = np.flatnonzero(is_used[:-1] & is_used[1:] & (np.diff(outlines.owners) == 0))
        ends = self.grid.in_pixels(outlines.points[np.column_stack([firsts, firsts + 1])])
        if len(ends):
            cv2.polylines(self._middles, list(np.floor(ends).astype(np.int32)), False, (1,))
            self._middles = cv2.dilate(self._middles, square(3))

    def _contrasts(self, content: Content, is_vector: Pixels) -> Pixels:
        """Return the contrast near each pixel, where it is not simply that of a picture."""
        edges = strongest(cv2.morphologyEx(self._letterless, cv2.MORPH_GRADIENT, square(3)))
        paths = self.boxes[is_vector]
        pictures = [
            paint
            for paint, is_path in zip(content.paints, is_vector, strict=True)
            if paint.kind != "text" and not is_path and overlap(paths, paint.box).any()
        ]
        if not pictures:
            return edges
        by_paths = strongest(cv2.absdiff(self._letterless, self.grid.draw(content, pictures)))
        return cv2.min(edges, cv2.dilate(by_paths, square(3)))
