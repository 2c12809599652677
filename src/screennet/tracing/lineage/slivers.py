"""Finding a figure that is too small or too thin to have landmarks, by sliding it over a page.

Two lines of a copy, quoted at half their size, are enough to name it. This search is far slower
than the one by landmarks, so it tries only the sizes that those miss. It tries quarter turns
of the page: as it is, set straight by its own slanted edges, and as the leak suggests. Each is
also tried mirrored and in negative.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from screennet.imaging.affine_fit import fit_affine
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.index.features import size_for
from screennet.installation.ledger.lineage import GRID
from screennet.tracing.lineage.cells import centres
from screennet.tracing.lineage.drawings import Drawing, affine
from screennet.tracing.lineage.proposals import Proposal

# In the later reference's pixels: landmarks find a figure with this area and this shorter side.
LANDMARKS_FROM_AREA, LANDMARKS_FROM_SIDE = 9_000, 60
THINNEST_PX = 6
# A piece this long still fits when its size is off by half a step, or its angle by 3 degrees.
PIECE_PX, SIZE_STEP = 44, 1.07
# The page is shrunk for as long as the figure keeps this area and this shorter side.
ENOUGH_AREA, ENOUGH_SIDE = 1_000, 10
PIECES_CHECKED, NEGATIVES_CHECKED = 20, 8
FINE_SIZES = SIZE_STEP ** np.linspace(-0.6, 0.6, 9)
FINE_TURNS = (0, -1, 1, -2, 2)
# The fewer a figure's pixels, the better other type can fit it by chance. So the correlation must
# reach this number over the root of their count, within these limits. Large figures gave 0.69 or
# more, and other type up to 0.56.
CHANCE_FIT, LEAST_CORRELATIONS = 27, (0.6, 0.8)
MOST_SQUEEZE = 0.8
# A sparse page is mostly a few rules and lines, which fit others by chance. So a part that is no
# strip must also correlate by this much along its other axis. Chance gave up to 0.08 there, and
# true figures 0.84 or more.
LEAST_CROSSWISE, STRIP_ELONGATION = 0.3, 3
HOPELESS_CORRELATION = 0.2
NOISE_LEVELS = 0.3
# A leak that is turned or stretched by less than this share is only a photo taken by hand.
LEAST_DISTORTION = 0.1


class _Sizes:
    """A drawing, and its detail, at each size that has been asked for."""

    def __init__(self, drawing: Drawing) -> None:
        self._grey, self.to_page = drawing.grey, drawing.to_page
        self._shrunk: dict[float, Pixels] = {}
        self._details: dict[tuple[float, bool], Floats] = {}

    def at(self, shrink: float) -> Pixels:
        if shrink not in self._shrunk:
            width, height = (max(1, round(side * shrink)) for side in self._grey.shape[::-1])
            self._shrunk[shrink] = resize(self._grey, (width, height))
        return self._shrunk[shrink]

    def detail_at(self, shrink: float, is_across: bool) -> Floats:
        if (shrink, is_across) not in self._details:
            self._details[shrink, is_across] = _along(self.at(shrink), is_across)
        return self._details[shrink, is_across]


@dataclass(frozen=True)
class _Hit:
    likeness: float
    drawing: _Sizes
    scale: float
    shrink: float
    turn: int
    middle: Floats
    """Of the whole part, in the shrunk page's pixels."""
    is_negative: bool


class Sliver:
    """Some cells of an earlier page. Its scale is the later reference's pixels for each one."""

    def __init__(self, image: Pixels, aspect: float, cells: Pixels, in_leak: Floats) -> None:
        """`in_leak` is the (2, 2) shape in which a leak has them."""
        self._in_leak = in_leak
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
        self._drawn_at = cache(self._draw_at)

    def proposals(self, later: Pixels, aspect: float, least_scale: float) -> list[Proposal]:
        """Return the places on a canvas image that show the part at `least_scale` or more."""
        least_scale = max(least_scale, THINNEST_PX / self.shorter)
        if least_scale >= self.landmarks_from:
            return []
        drawings = self._drawings_of(later, aspect)
        hits: list[_Hit] = []
        steps = math.ceil(math.log(self.landmarks_from / least_scale, SIZE_STEP)) + 1
        for scale in (least_scale * SIZE_STEP**step for step in range(steps)):
            needed = max(math.sqrt(ENOUGH_AREA / self._part.size), ENOUGH_SIDE / self.shorter)
            shrink = min(1, 2 ** (math.ceil(2 * math.log2(needed / scale)) / 2))
            hits += self._hits(drawings, scale, shrink)
        hits.sort(key=lambda hit: -hit.likeness)
        best = [hit for hit in hits if not hit.is_negative][:PIECES_CHECKED]
        best += [hit for hit in hits if hit.is_negative][:NEGATIVES_CHECKED]
        checked = [(*self._checked(hit), hit.is_negative) for hit in map(_finer, best)]
        return [
            Proposal(0, homography, self._points, is_checked=True, is_negative=is_negative)
            for margin, homography, is_negative in sorted(checked, key=lambda one: -one[0])
            if margin > 0
        ]

    def _drawings_of(self, later: Pixels, aspect: float) -> list[_Sizes]:
        page = Drawing.of(later, aspect)
        askew = page.set_straight(self.longer * self.landmarks_from)
        askew += [drawing.mirrored() for drawing in askew]
        if np.abs(self._in_leak - np.rint(self._in_leak)).max() > LEAST_DISTORTION:
            askew.append(page.undone(self._in_leak))
        return list(map(_Sizes, [page, page.mirrored(), *askew]))

    def _drawn(self, scale: float) -> Floats:
        """Return the part's detail at a scale, without the rim, which blends with its surround."""
        height, width = (max(4, round(side * scale)) for side in self._part.shape)
        return self._drawn_at((width, height))

    def _draw_at(self, size: tuple[int, int]) -> Floats:
        return _along(resize(self._part, size), self._is_wide)[1:-1, 1:-1]

    def _hits(self, pages: list[_Sizes], scale: float, shrink: float) -> Iterator[_Hit]:
        """Yield the best place, at each quarter turn, for the part's most inked piece."""
        for turn in range(4):
            drawn = np.ascontiguousarray(np.rot90(self._drawn(scale * shrink), turn))
            height, width = (min(side, PIECE_PX) for side in drawn.shape)
            box = np.ones((height, width), np.float32)
            left, top = cv2.minMaxLoc(cv2.matchTemplate(np.abs(drawn), box, cv2.TM_CCORR))[3]
            piece = drawn[top : top + height, left : left + width]
            for page in pages:
                detail = page.detail_at(shrink, self._is_wide != turn % 2)
                if min(detail.shape) > PIECE_PX:
                    least, most, at_least, at_most = cv2.minMaxLoc(_correlations(detail, piece))
                    for sign, likeness, place in ((1, most, at_most), (-1, least, at_least)):
                        middle = np.subtract(place, (left, top)) + np.divide(drawn.shape[::-1], 2)
                        weighed = sign * likeness * piece.size**0.25
                        yield _Hit(weighed, page, scale, shrink, turn, middle, sign < 0)

    def _checked(self, hit: _Hit) -> tuple[float, Floats]:
        """Return by how much the whole part beats chance near a hit, and the homography there."""
        page, scale = hit.drawing.at(hit.shrink), hit.scale * hit.shrink
        size = np.rint(np.add(self._part.shape[::-1], 0.14 * self.longer) * scale).astype(int) + 8
        drawings, fits = [self._drawn(scale * factor) for factor in FINE_SIZES], []
        for degrees in FINE_TURNS:
            # From the page to a cutting of it, in which the part is upright.
            turn = cv2.getRotationMatrix2D((0, 0), degrees - 90 * hit.turn, 1)[:, :2]
            cut = affine(turn, np.rint(size / 2 - turn @ hit.middle))
            cutting = cv2.warpAffine(page, cut[:2], size.tolist(), borderMode=cv2.BORDER_REPLICATE)
            cutting = cv2.bitwise_not(cutting) if hit.is_negative else cutting
            detail = _along(cutting, self._is_wide)
            for drawn in drawings:
                _, correlation, _, place = cv2.minMaxLoc(_correlations(detail, drawn))
                fits.append((correlation, drawn, place, cut, cutting, detail))
            if max(fit[0] for fit in fits) < HOPELESS_CORRELATION:
                return 0, np.eye(3)
        _, drawn, place, cut, cutting, detail = max(fits, key=lambda fit: fit[0])
        correlation, onto_cutting = _polished(drawn, detail, affine(np.eye(2), np.array(place)))
        stretch = np.add(drawn.shape[::-1], 2) / self._part.shape[::-1]
        shift = np.subtract(drawn.shape[::-1], 1) / 2 - stretch * self._middle
        onto_page = np.linalg.inv(cut) @ onto_cutting @ affine(np.diag(stretch * self._size), shift)
        to_units = 1 / np.array(page.shape[::-1])
        margin = correlation - np.clip(CHANCE_FIT / math.sqrt(drawn.size), *LEAST_CORRELATIONS)
        if margin > 0 and self.longer < STRIP_ELONGATION * self.shorter:
            margin = min(margin, self._crosswise(drawn, cutting, onto_cutting) - LEAST_CROSSWISE)
        return margin, hit.drawing.to_page @ affine(np.diag(to_units), to_units / 2) @ onto_page

    def _crosswise(self, drawn: Floats, cutting: Pixels, fit: Floats) -> float:
        """Return the correlation along the axis that the search left out."""
        height, width = drawn.shape
        own = _along(resize(self._part, (width + 2, height + 2)), not self._is_wide)[1:-1, 1:-1]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        found = cv2.warpAffine(
            _along(cutting, not self._is_wide), fit[:2], (width, height), flags=flags
        )
        inner = np.s_[2:-2, 2:-2]  # the rim has the figure's own edge
        return float(_correlations(found[inner], own[inner])[0, 0])


def _polished(drawn: Floats, detail: Floats, start: Floats) -> tuple[float, Floats]:
    """Fit to a fraction of a pixel. In such fine detail, one pixel's error halves a correlation."""
    if not (found := fit_affine(drawn, detail, start[:2])):
        return 0, start
    correlation, fit = found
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
