"""A leak laid over one canvas of a page, which is all that a mark's reader sees."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import TILE
from screennet.marks.canvas import Canvas
from screennet.marks.typesetting import Typesetting

A = TypeVar("A")
T = TypeVar("T")

# A sliver of a tile gives more noise than mark.
LEAST_IN_VIEW = 0.03


@dataclass(frozen=True)
class Rectified:
    canvas: Canvas
    layer: int
    straightened: Pixels
    seen: Pixels
    """Without its moire. What the leak does not show is filled in from `unmarked`."""
    unmarked: Pixels
    in_view: Pixels
    scale: float
    """Leak pixels for each canvas pixel."""
    own_pixels: Pixels | None = None
    """The leak itself, if it is a file with the page's own grid of pixels."""
    typesetting: Typesetting | None = None
    """If the page that is being read stays text in its copies."""
    _computed: dict[object, object] = field(default_factory=dict)

    def computed_once(self, compute: Callable[["Rectified", A], T], given: A) -> T:
        """Return `compute(self, given)`. Look-alike pages share it, so it ignores `typesetting`."""
        if (compute, given) not in self._computed:
            self._computed[compute, given] = compute(self, given)
        return cast(T, self._computed[compute, given])

    def pixels_of_copy(self) -> "Rectified | None":
        """Return the part in which a copy has pixels to change: on a typeset page, its pictures."""
        if not self.typesetting:
            return self
        if not len(self.typesetting.pictures):
            return None
        in_view = self.in_view & self.typesetting.picture_mask(self.canvas.size)
        seen = np.where(in_view[..., None], self.seen, self.unmarked)
        view = replace(self, seen=seen, in_view=in_view, own_pixels=None, _computed={})
        return view if view.tiles_in_view.any() else None

    @property
    def tiles_in_view(self) -> Pixels:
        grid = self.in_view.reshape(self.canvas.rows, TILE, self.canvas.columns, TILE)
        return np.asarray(grid.mean(axis=(1, 3)).ravel() >= LEAST_IN_VIEW)
