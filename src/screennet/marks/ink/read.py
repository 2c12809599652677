"""Reading the ink mark: how much bolder or lighter each cell's strokes are than expected."""

import cv2
import numpy as np

from screennet.engines import Engine
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import Likeness, blur
from screennet.imaging.pixels import as_grey, resize
from screennet.marks.canvas import Canvas
from screennet.marks.ink.embed import INK_CELLS, Edges
from screennet.marks.local_fit import Sums
from screennet.marks.rectified import Rectified
from screennet.marks.soft_bits import SoftBits

# In cells. Over this reach, what neighbours have in common is the camera's doing, not the mark's.
COMMON_SIGMA = 1.2
NOISE_SIGMA = 1.0
# In pixels of half the canvas. Printers and lenses reshape strokes at a finer scale than the cells.
MISFIT_SIGMA = 0.8
_TINY = 1e-12


def read_strokes(view: Rectified, engine: Engine) -> SoftBits:
    if view.own_pixels is None:
        values = _stroke_weights(view.seen, view.unmarked, view.in_view, view.canvas)
    else:
        # On the page's own grid, the reference tells which pixels a black-and-white threshold
        # keeps. That halves the noise.
        size = view.own_pixels.shape[::-1]
        page = cv2.resize(as_grey(view.unmarked), size, interpolation=cv2.INTER_LANCZOS4)
        values = _stroke_weights(view.own_pixels, page, np.ones_like(page), view.canvas)
    return SoftBits(values, view.canvas.tile_centres)


def _stroke_weights(seen: Pixels, reference: Pixels, in_view: Pixels, canvas: Canvas) -> Floats:
    """Return (tiles, 1600) soft bits from a rectified leak."""
    likeness = Likeness.of(seen, reference, in_view)
    effect = likeness.effect_of(Edges.of(reference, canvas).levels)

    def halved(image: Floats) -> Floats:
        return resize(image, (canvas.size[0] // 2, canvas.size[1] // 2))

    def by_cell(image: Floats) -> Floats:
        return resize(image, (canvas.columns * INK_CELLS, canvas.rows * INK_CELLS))

    expected, usable = halved(likeness.expected), halved(likeness.usable.astype(np.float32))
    rest = (halved(likeness.seen) - expected) * usable
    # Fit locally: light, contrast, focus, a shift each way, and the strokes' common weight.
    causes = [np.ones_like(rest), expected, cv2.Laplacian(expected, -1)]
    causes += [cv2.Sobel(expected, -1, 1, 0), cv2.Sobel(expected, -1, 0, 1), halved(effect)]
    rest, *causes = (blur(one, MISFIT_SIGMA) for one in (rest, *causes))
    causes = [cause * usable for cause in causes]
    sums = Sums.of(causes, rest, by_cell)
    terms = sums.local_amounts(COMMON_SIGMA, ridge=1e-4)
    left = sums.pull - (sums.gram @ terms[..., None])[..., 0]
    noise = np.maximum(by_cell(rest * rest) - np.sum(terms * (sums.pull + left), axis=-1), 0)

    power = sums.gram[..., -1, -1].astype(float)

    def typical(values: Floats) -> float:
        return float(np.sum(values * power) / (power.sum() + _TINY))

    noise = blur(noise * power, NOISE_SIGMA) / (blur(power, NOISE_SIGMA) + _TINY)
    bits = left[..., -1] / (noise + typical(noise) + _TINY)
    bits = np.tanh(bits / (np.sqrt(typical(bits**2)) + _TINY))
    grid = bits.reshape(canvas.rows, INK_CELLS, canvas.columns, INK_CELLS)
    return np.asarray(grid.swapaxes(1, 2).reshape(canvas.tiles, -1))
