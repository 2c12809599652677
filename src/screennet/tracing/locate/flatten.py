"""Following a bent page's print to a fraction of a pixel, from a warp that is roughly right.

The page is cut into cells. Each pass measures how far the leak is out in each cell, and how surely
in each direction, since a rule fixes only one. The shifts are then smoothed over several letters.
So they cannot follow a mark that moves single letters, and cells under a finger or a pen's stroke
go with their neighbours.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import blur
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import Leak, Warp
from screennet.tracing.locate.align import Alignment, correlation_of, edges

# Lengths are in canvas pixels, where a letter of ordinary type is about 11 wide.
CELL = 16
# Shifts are smoothed by each of these in turn, the widest first. The wide ones carry them over
# blank paper. The last is the finest bend that is followed.
SMOOTHING = (190, 56, 22)
# Where the print has less than this share of its usual weight, the wider smoothing decides.
LEAST_WEIGHT = 0.01
# A cell that correlates this little with the page shows something else, and has no say.
UNRELATED = 0.2
# A shift that is this far from its neighbours' counts for half.
ODD_SHIFT = 8.0
# The cost, in correlation, of a shift that takes a search's whole reach.
FAR_SHIFT_COST = 0.1
# A fit this poor after the searches is another page.
HOPELESS_CORRELATION = 0.3


@dataclass(frozen=True)
class _Pass:
    shrink: int
    """How many times smaller than the canvas it works."""
    reach: int = 0
    """How far it searches, in its own pixels. With none, it follows the slopes of the print."""
    window: float = 20
    """The standard deviation of the area that is compared."""


SEARCHES = (_Pass(4, 6, 40), _Pass(4, 3, 22), _Pass(2, 2, 18))
REFINEMENTS = (_Pass(2), _Pass(2))


def flatten(
    leak: Leak, reference: Pixels, warp: Warp, *, is_close: bool = False
) -> Alignment | None:
    """Fit a bent leak to a canvas image, or return None if it does not show that page.

    A warp that `is_close` is within a stroke's width, and saves the search.
    """
    height, width = reference.shape[:2]
    cells, grey = (width // CELL, height // CELL), as_grey(reference)
    passes = REFINEMENTS if is_close else SEARCHES + REFINEMENTS
    pages = {n: _Page(grey, n, cells) for n in {one.shrink for one in passes}}
    # What the passes add is smoothed as a whole: smooth steps could add up to a rough sum.
    start = np.zeros((*cells[::-1], 2), np.float32)
    if warp.shifts is not None:
        start = cv2.resize(warp.shifts, cells)
    added, units = np.zeros_like(start), np.array([width, height], np.float32)
    for one in passes:
        page = pages[one.shrink]
        seen, usable = page.seen_in(leak, warp)
        if not one.reach and correlation_of(page.edges, seen, usable) < HOPELESS_CORRELATION:
            return None
        measure = page.searched if one.reach else page.followed
        shifts, likeness = measure(seen * usable, one)
        say = np.maximum(likeness - UNRELATED, 0) ** 2 * page.by_cell(usable.astype(np.float32))
        added = _smoothed(added + shifts * one.shrink, page.firmness * say[..., None])
        warp = replace(warp, shifts=start + added / units)
    return Alignment(warp, correlation_of(page.edges, *page.seen_in(leak, warp)))


class _Page:
    """The reference's edges at one size. Shifts are in its pixels."""

    def __init__(self, grey: Pixels, shrink: int, cells: tuple[int, int]) -> None:
        self._size, self._cells = (grey.shape[1] // shrink, grey.shape[0] // shrink), cells
        self.edges = edges(resize(grey, self._size))
        self._slopes = x, y = np.gradient(self.edges)[::-1]
        self._power = self.by_cell(self.edges**2)
        self.firmness = np.dstack([self.by_cell(one) for one in (x * x, x * y, y * y)])
        """The symmetric 2x2 matrix that says how well each cell's print fixes each direction."""

    def by_cell(self, image: Floats) -> Floats:
        return cv2.resize(image, self._cells, interpolation=cv2.INTER_AREA)

    def seen_in(self, leak: Leak, warp: Warp) -> tuple[Floats, Pixels]:
        """Return the leak's edges, and where they are clear of its border and the page's rim."""
        seen, in_view = leak.rectify(warp, self._size, colour=False)
        return edges(seen), cv2.erode(in_view, np.ones((7, 7), np.uint8), borderValue=0)

    def searched(self, seen: Floats, how: _Pass) -> tuple[Floats, Floats]:
        """Try every whole shift. Return each cell's best, and its correlation there."""
        (width, height), side = self._size, 2 * how.reach + 1
        padded, sigma = np.pad(seen, how.reach), how.window / CELL
        products = [
            blur(self.by_cell(self.edges * padded[y : y + height, x : x + width]), sigma)
            for y, x in np.ndindex(side, side)
        ]
        likeness = np.array(products) / self._norm(seen, sigma)
        steps = np.indices((side, side), np.float32)[::-1].reshape(2, -1).T - how.reach
        costs = FAR_SHIFT_COST * np.sum((steps / how.reach) ** 2, axis=1)
        likeness -= costs[:, None, None]
        best = likeness.max(axis=0)
        # The mean of the shifts that come close to the best is finer than a whole pixel.
        closeness = np.maximum(likeness - best + 0.08, 0)
        return np.tensordot(closeness / closeness.sum(axis=0), steps, (0, 0)), best

    def followed(self, seen: Floats, how: _Pass) -> tuple[Floats, Floats]:
        """Take one step of Lucas and Kanade's method in each cell."""
        sigma, shared = how.window / CELL, self.by_cell(self.edges * seen)
        contrast = blur(shared, sigma) / (blur(self._power, sigma) + 1e-3)
        # Only the leak's part of the usual difference is taken, since an edge has no net slope.
        own = [self.by_cell(self.edges * slope) for slope in self._slopes]
        other = [self.by_cell(seen * slope) for slope in self._slopes]
        pull = np.dstack(own) - np.dstack(other) / np.maximum(contrast, 0.3)[..., None]
        shifts = _solved(self.firmness, pull, 1e-3).clip(-2, 2)
        return shifts, blur(shared, sigma) / self._norm(seen, sigma)

    def _norm(self, seen: Floats, sigma: float) -> Floats:
        power = blur(self._power, sigma) * blur(self.by_cell(seen * seen), sigma)
        return np.asarray(np.sqrt(power) + 0.01)


def _smoothed(shifts: Floats, firmness: Floats) -> Floats:
    """Return a smooth field near the shifts, in the directions in which each is firm."""
    strength = firmness[..., 0] + firmness[..., 2]
    floor = LEAST_WEIGHT * float(np.vdot(strength, strength) / (strength.sum() + 1e-9)) / 2 + 1e-9
    weights = firmness
    for _ in range(2):
        field = np.zeros_like(shifts)
        for length in SMOOTHING:
            pull = blur(_times(weights, shifts - field), length / CELL)
            ridge = floor * SMOOTHING[-1] / length
            field += _solved(blur(weights, length / CELL), pull, ridge)
        misses = shifts - field
        oddness = np.sum(misses * _times(firmness, misses), axis=-1) / (strength + 1e-9)
        weights = firmness / (1 + oddness / ODD_SHIFT**2)[..., None] ** 2
    return field


def _times(matrices: Floats, vectors: Floats) -> Floats:
    (xx, xy, yy), (x, y) = cv2.split(matrices), cv2.split(vectors)
    return np.dstack([xx * x + xy * y, xy * x + yy * y])


def _solved(matrices: Floats, vectors: Floats, ridge: float) -> Floats:
    (xx, xy, yy), (x, y) = cv2.split(matrices), cv2.split(vectors)
    xx, yy = xx + ridge, yy + ridge
    determinant = np.maximum(xx * yy - xy * xy, ridge**2)
    return np.dstack([(yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant])
