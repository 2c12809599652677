"""Finding a figure that is too small or too thin to have landmarks, by sliding it over a page.

Two lines of a copy, quoted at half their size, are enough to name it. This search is far slower
than the one by landmarks, so it tries only the sizes that those miss, and only quarter turns.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.index.features import size_for
from screennet.installation.ledger.lineage import GRID
from screennet.tracing.lineage.cells import centres
from screennet.tracing.lineage.proposals import Proposal

# In the later reference's pixels: landmarks find a figure with this area and this shorter side.
LANDMARKS_FROM_AREA, LANDMARKS_FROM_SIDE = 9_000, 60
THINNEST_PX = 6
# A piece this long still fits when its size is off by half a step, or its angle by 3 degrees.
PIECE_PX, SIZE_STEP = 44, 1.07
# The page is shrunk for as long as the figure keeps this area and this shorter side.
ENOUGH_AREA, ENOUGH_SIDE = 1_000, 10
PIECES_CHECKED = 16
FINE_SIZES = SIZE_STEP ** np.linspace(-0.6, 0.6, 9)
FINE_TURNS = (0, -1, 1, -2, 2)
# The fewer a figure's pixels, the better other type can fit it by chance. So the correlation must
# reach this number over the root of their count, within these limits. Large figures gave 0.69 or
# more, and other type up to 0.56.
CHANCE_FIT, LEAST_CORRELATIONS = 27, (0.6, 0.8)
MOST_SQUEEZE = 0.8
HOPELESS_CORRELATION = 0.2
POLISHING = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3
NOISE_LEVELS = 0.3


@dataclass(frozen=True)
class _Hit:
    likeness: float
    scale: float
    shrink: float
    turn: int
    middle: Floats
    """Of the whole part, in the shrunk page's pixels."""


class Sliver:
    """Some cells of an earlier page. Its scale is the later reference's pixels for each one."""

    def __init__(self, image: Pixels, aspect: float, cells: Pixels) -> None:
        grey = resize(as_grey(image), size_for(image.shape[0] * image.shape[1], aspect))
        mask = cv2.resize(cells.astype(np.uint8), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
        left, top, width, height = cv2.boundingRect(mask)
        # The outermost cells may be only half in the leak.
        across = min(grey.shape[1] // GRID // 2, width // 10)
        down = min(grey.shape[0] // GRID // 2, height // 10)
        left, top, width, height = left + across, top + down, width - 2 * across, height - 2 * down
        self._part, self._points = grey[top : top + height, left : left + width], centres(cells)
        self._middle = np.array([left + width / 2, top + height / 2])
        self._size, self._is_wide = grey.shape[::-1], width >= height
        self.shorter, self.longer = sorted(self._part.shape)
        self.landmarks_from = max(
            math.sqrt(LANDMARKS_FROM_AREA / self._part.size), LANDMARKS_FROM_SIDE / self.shorter
        )
        """The least scale at which this search is not needed."""

    def proposals(self, later: Pixels, aspect: float, least_scale: float) -> list[Proposal]:
        """Return the places on a canvas image that show the part at `least_scale` or more."""
        least_scale = max(least_scale, THINNEST_PX / self.shorter)
        if least_scale >= self.landmarks_from:
            return []
        grey = as_grey(later)

        @cache
        def page_at(shrink: float) -> Pixels:
            return resize(grey, size_for(grey.size * shrink**2, aspect))

        @cache
        def detail_at(shrink: float, is_across: bool) -> Floats:
            return _along(page_at(shrink), is_across)

        hits: list[_Hit] = []
        steps = math.ceil(math.log(self.landmarks_from / least_scale, SIZE_STEP)) + 1
        for scale in (least_scale * SIZE_STEP**step for step in range(steps)):
            needed = max(math.sqrt(ENOUGH_AREA / self._part.size), ENOUGH_SIDE / self.shorter)
            shrink = min(1, 2 ** (math.ceil(2 * math.log2(needed / scale)) / 2))
            hits += self._hits(partial(detail_at, shrink), scale, shrink)
        best = sorted(hits, key=lambda hit: -hit.likeness)[:PIECES_CHECKED]
        checked = [self._checked(hit, page_at(hit.shrink)) for hit in map(_finer, best)]
        return [
            Proposal(0, homography, self._points, is_checked=True)
            for margin, homography in sorted(checked, key=lambda one: -one[0])
            if margin > 0
        ]

    def _drawn(self, scale: float) -> Floats:
        """Return the part's detail at a scale, without the rim, which blends with its surround."""
        height, width = (max(4, round(side * scale)) for side in self._part.shape)
        return _along(resize(self._part, (width, height)), self._is_wide)[1:-1, 1:-1]

    def _hits(self, page: Callable[[bool], Floats], scale: float, shrink: float) -> Iterator[_Hit]:
        """Yield the best place, at each quarter turn, for the part's most inked piece."""
        for turn in range(4):
            drawn = np.ascontiguousarray(np.rot90(self._drawn(scale * shrink), turn))
            height, width = (min(side, PIECE_PX) for side in drawn.shape)
            box = np.ones((height, width), np.float32)
            left, top = cv2.minMaxLoc(cv2.matchTemplate(np.abs(drawn), box, cv2.TM_CCORR))[3]
            piece = drawn[top : top + height, left : left + width]
            detail = page(self._is_wide != turn % 2)
            if min(detail.shape) > PIECE_PX:
                _, likeness, _, place = cv2.minMaxLoc(_correlations(detail, piece))
                middle = np.subtract(place, (left, top)) + np.divide(drawn.shape[::-1], 2)
                yield _Hit(likeness * piece.size**0.25, scale, shrink, turn, middle)

    def _checked(self, hit: _Hit, page: Pixels) -> tuple[float, Floats]:
        """Return by how much the whole part beats chance near a hit, and the homography there."""
        scale = hit.scale * hit.shrink
        size = np.rint(np.add(self._part.shape[::-1], 0.14 * self.longer) * scale).astype(int) + 8
        drawings, fits = [self._drawn(scale * factor) for factor in FINE_SIZES], []
        for degrees in FINE_TURNS:
            # From the page to a cutting of it, in which the part is upright.
            turn = cv2.getRotationMatrix2D((0, 0), degrees - 90 * hit.turn, 1)[:, :2]
            cut = _affine(turn, np.rint(size / 2 - turn @ hit.middle))
            cutting = cv2.warpAffine(page, cut[:2], size.tolist(), borderMode=cv2.BORDER_REPLICATE)
            detail = _along(cutting, self._is_wide)
            for drawn in drawings:
                _, correlation, _, place = cv2.minMaxLoc(_correlations(detail, drawn))
                fits.append((correlation, drawn, place, cut, detail))
            if max(fit[0] for fit in fits) < HOPELESS_CORRELATION:
                return 0, np.eye(3)
        _, drawn, place, cut, detail = max(fits, key=lambda fit: fit[0])
        correlation, onto_cutting = _polished(drawn, detail, _affine(np.eye(2), np.array(place)))
        stretch = np.add(drawn.shape[::-1], 2) / self._part.shape[::-1]
        shift = np.subtract(drawn.shape[::-1], 1) / 2 - stretch * self._middle
        onto_page = (
            np.linalg.inv(cut) @ onto_cutting @ _affine(np.diag(stretch * self._size), shift)
        )
        to_units = 1 / np.array(page.shape[::-1])
        margin = correlation - np.clip(CHANCE_FIT / math.sqrt(drawn.size), *LEAST_CORRELATIONS)
        return margin, _affine(np.diag(to_units), to_units / 2) @ onto_page


def _polished(drawn: Floats, detail: Floats, start: Floats) -> tuple[float, Floats]:
    """Fit to a fraction of a pixel. In such fine detail, one pixel's error halves a correlation."""
    try:
        correlation, fit = cv2.findTransformECC(  # type: ignore[call-overload]  # no mask
            drawn, detail, start[:2].astype(np.float32), cv2.MOTION_AFFINE, POLISHING, None, 1
        )
    except cv2.error:  # it did not converge
        return 0, start
    if np.linalg.svd(fit[:, :2], compute_uv=False).min() < MOST_SQUEEZE:  # onto a line of type
        return 0, start
    return correlation, np.vstack([fit, [0, 0, 1]])


def _finer(hit: _Hit) -> _Hit:
    """More pixels tell a figure better from chance."""
    shrink = min(1, hit.shrink * 2**0.5)
    return replace(hit, shrink=shrink, middle=hit.middle * shrink / hit.shrink)


def _along(grey: Pixels, is_across: bool) -> Floats:
    """Keep what varies along one axis. Lines of type, and a strip's long edges, fit anywhere."""
    image = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0.6)
    return cv2.subtract(image, cv2.blur(image, (7, 1) if is_across else (1, 7)))


def _correlations(image: Floats, piece: Floats) -> Floats:
    """Return the correlation at each place. On bare paper, which is only noise, it is damped."""
    products = cv2.matchTemplate(image, piece, cv2.TM_CCORR)
    energy = cv2.sqrBoxFilter(image, cv2.CV_32F, piece.shape[::-1], anchor=(0, 0), normalize=False)
    energy = energy[: products.shape[0], : products.shape[1]] + piece.size * NOISE_LEVELS**2
    return cv2.divide(products, cv2.sqrt(energy), scale=1 / (float(np.linalg.norm(piece)) + 1e-6))


def _affine(linear: Floats, shift: Floats) -> Floats:
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])
