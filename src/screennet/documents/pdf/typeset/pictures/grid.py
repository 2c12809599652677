"""Rows and columns of pixels laid over a part of a page, and drawing paints on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pymupdf import mupdf

from screennet.documents.pdf.painting import Box, Matrix, lines_at_least
from screennet.documents.pdf.typeset.geometry import UNMOVED
from screennet.documents.pdf.typeset.paints import Clip, Colour, Content, Paint, PathPaint, State
from screennet.documents.pdf.typeset.pictures.boxes import (
    around,
    as_array,
    as_matrix,
    corners_of,
    moved,
    sides,
)
from screennet.imaging.arrays import Floats, Pixels

# In pixels. MuPDF stretches an image outward to whole pixels, so the least error of rounding would
# add a row and blur all the others. So each is put on whole pixels, this far inside them.
INSET = 0.03


@dataclass(frozen=True, eq=False)
class Grid:
    to_page: Floats
    """(3, 3): from its pixels to the page's points."""
    size: tuple[int, int]
    least_line: float = 1
    """In pixels. No stroke is drawn thinner."""

    @classmethod
    def upright(cls, box: ArrayLike, scale: float) -> "Grid":
        """Fill a box with about `scale` pixels a point."""
        (width, height), (left, top, _, _) = sides(box), np.asarray(box)
        columns, rows = max(1, round(width * scale)), max(1, round(height * scale))
        return cls(as_array((width / columns, 0, 0, height / rows, left, top)), (columns, rows))

    @classmethod
    def over(cls, box: ArrayLike, scale: float) -> "Grid":
        """Cover a box with pixels whose places tell nothing of its edges, which may be hidden."""
        page = cls(as_array((1 / scale, 0, 0, 1 / scale, 0, 0)), (1, 1))
        return page.fitted_to(box)

    @classmethod
    def of_image(cls, matrix: Matrix, size: tuple[int, int]) -> "Grid":
        return cls(as_array(matrix) @ as_array((1 / size[0], 0, 0, -1 / size[1], 0, 1)), size)

    @property
    def image_matrix(self) -> Matrix:
        """That which paints an image of these pixels in their place."""
        width, height = self.size
        return as_matrix(self.to_page @ as_array((width, 0, 0, -height, 0, height)))

    @property
    def scales(self) -> Floats:
        """Pixels a point, along its rows and along its columns."""
        return np.asarray(1 / np.hypot(*self.to_page[:2, :2]))

    @property
    def is_upright(self) -> bool:
        return int(np.count_nonzero(np.abs(self.to_page[:2, :2]) * max(self.size) > 0.01)) <= 2

    @property
    def box(self) -> Box:
        return around(moved(corners_of((0, 0, *self.size)), self.to_page))

    def in_pixels(self, points: ArrayLike) -> Floats:
        return moved(points, self._from_page)

    @cached_property
    def _from_page(self) -> Floats:
        return np.linalg.inv(self.to_page)

    def pixels_at(self, points: ArrayLike) -> tuple[Pixels, Pixels]:
        """Return the row and the column of the pixel nearest to each point of the page."""
        columns, rows = self.in_pixels(points).clip(0, np.array(self.size) - 1).astype(int).T
        return rows, columns

    def pixels_over(self, box: ArrayLike) -> Pixels:
        """Return the box of whole pixels over a box of the page. It may reach past the grid."""
        edges = np.array(around(self.in_pixels(corners_of(box))))
        first = np.floor(edges[:2] + 2 * INSET)
        return np.array([first, np.maximum(np.ceil(edges[2:] - 2 * INSET), first + 1)], int).ravel()

    def area_of(self, box: ArrayLike) -> tuple[slice, slice]:
        """Return its rows and columns over a box of the page."""
        left, top, right, bottom = np.clip(self.pixels_over(box), 0, self.size * 2).tolist()
        return slice(top, bottom), slice(left, right)

    def area_of_part(self, part: "Grid") -> tuple[slice, slice]:
        left, top = np.rint(self.in_pixels(part.to_page[:2, 2])).astype(int).tolist()
        return slice(top, top + part.size[1]), slice(left, left + part.size[0])

    def fitted_to(self, box: ArrayLike) -> "Grid":
        left, top, right, bottom = self.pixels_over(box).tolist()
        return self.part(slice(top, bottom), slice(left, right))

    def part(self, rows: slice, columns: slice) -> "Grid":
        shift = as_array((1, 0, 0, 1, columns.start, rows.start))
        size = int(columns.stop - columns.start), int(rows.stop - rows.start)
        return replace(self, to_page=self.to_page @ shift, size=size)

    def draw_clear(self, content: Content, paints: Sequence[Paint]) -> Pixels:
        """Draw paints on nothing. Their colours come multiplied by the fourth channel, alpha."""
        return self._draw(content, paints, np.zeros((*self.size[::-1], 4), np.uint8))

    def draw(self, content: Content, paints: Sequence[Paint]) -> Pixels:
        """Draw paints on white paper."""
        return self._draw(content, paints, np.full((*self.size[::-1], 3), 255, np.uint8))

    def _on_whole_pixels(self, paint: Paint) -> Paint:
        if paint.kind not in ("image", "stencil"):
            return paint
        own = self._from_page @ as_array(paint.state.matrix)
        edges = np.rint(own[:2, 2]), np.rint(own[:2].sum(axis=1))
        lengths = edges[1] - edges[0]
        if max(abs(own[0, 1]), abs(own[1, 0])) > INSET or not lengths.all():
            return paint
        inward = INSET * np.sign(lengths)
        (width, height), (x, y) = lengths - 2 * inward, edges[0] + inward
        matrix = as_matrix(self.to_page @ as_array((width, 0, 0, height, x, y)))
        return replace(paint, state=paint.state._replace(matrix=matrix))

    def _draw(self, content: Content, paints: Sequence[Paint], pixels: Pixels) -> Pixels:
        if not paints:
            return pixels
        (width, height), painting = (
            self.size,
            content.painting_of(list(map(self._on_whole_pixels, paints))),
        )
        matrix = mupdf.FzMatrix(*as_matrix(self._from_page))
        pixmap = mupdf.fz_new_pixmap_with_bbox_and_data(
            mupdf.fz_device_rgb(),
            mupdf.FzIrect(0, 0, width, height),
            mupdf.FzSeparations(),
            pixels.shape[2] - 3,
            mupdf.python_mutable_buffer_data(pixels),
        )
        with lines_at_least(self.least_line):
            device, reach = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap), (0, 0, *self.size)
            mupdf.fz_run_display_list(
                painting.display_list, device, matrix, mupdf.FzRect(*reach), mupdf.FzCookie()
            )
            mupdf.fz_close_device(device)
        return pixels


def filled_box(box: ArrayLike, grey: float, clips: tuple[Clip, ...] = ()) -> PathPaint:
    left, top, _, _ = edges = around(box)
    state = State(UNMOVED, clips, Colour(values=(grey,)))
    segments = [("re", (left, top, *sides(box).tolist()))]
    return PathPaint(kind="path", state=state, box=edges, fills=True, segments=segments)


def clip_to_box(box: Box) -> Clip:
    return Clip(filled_box(box, 0).segments, False, box, True)


def area_around(is_chosen: Pixels) -> tuple[slice, slice] | None:
    left, top, width, height = cv2.boundingRect(is_chosen.view(np.uint8))
    return (slice(top, top + height), slice(left, left + width)) if width else None


def strongest(colours: Pixels) -> Pixels:
    """Return the greatest of each pixel's three channels."""
    red, green, blue = cv2.split(colours)
    return cv2.max(cv2.max(red, green), blue)


def square(side: float) -> Pixels:
    """Return a kernel that has a middle, and about this many pixels a side."""
    return np.ones((int(side) // 2 * 2 + 1,) * 2, np.uint8)
