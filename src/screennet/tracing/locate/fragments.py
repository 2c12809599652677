"""Finding a sheet of which a copier or a fax has kept only the darkest specks.

Specks have none of the page's features. But they lie on its darkest ink, and a scanned sheet is
nearly square-on and nearly filled by its page. So every such placing is tried on each likely page.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import blur
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import Leak, Warp
from screennet.index.page_index import Entry
from screennet.runtime.threads import in_parallel
from screennet.tracing.locate.align import align
from screennet.tracing.locate.sighting import Sighting
from screennet.tracing.locate.strips import is_strip

# A leak is black and white if under this share of it has a middle tone.
MOST_GREY = 0.02
# Specks are found at about a canvas's length. What fills one of the SOLIDS there, a square or a
# long bar, is a scan's dark surround or a rule. Many pages share those, so they are left out.
SHEET_LENGTH = 1600
SOLIDS = ((9, 9), (1, 41), (41, 1))
SOLID_RIM = 11
# Specks cover between these shares of a sheet. With more, it has features.
LEAST_BLACK = 0.0001
MOST_BLACK = 0.03
# So has a sheet with this many whole letters of this length, or this share of its ink in them.
MOST_LETTERS = 300
LETTER_LENGTH = 8
MOST_IN_LETTERS = 0.9

# Noise decides which of the darkest ink is kept, so the specks lie within this many times as much.
KEPT_TIMES = 1.5

# Pages are compared with the leak at this length, in a square of FIELD pixels a side.
LENGTH = 200
FIELD = 256
# The sheet is tried at scales from a little under that at which the page fills it, in steps, and at
# slants in degrees. A step of either moves the page's corners by about two pixels.
SCALE_STEP = 1.02
STEPS = range(-2, 10)
SLANTS = np.linspace(-2, 2, 5)
# In those pixels: how far the page's middle may be from the sheet's.
OFFSETS = np.arange(-24, 25)
# In standard deviations of what a placing scores by chance. The best of another page's is about 6.
LEAST_SCORE = 6.0
MOST_ALIGNED = 4
# A fax's pixels are not square, so a stretch is fitted: this many times smaller than the canvas.
STRETCH_PASSES = (8, 4)


@dataclass(frozen=True)
class _Placing:
    entry: Entry
    score: float
    homography: Floats


class Fragments:
    """The specks of a leak."""

    def __init__(self, leak: Leak, specks: Floats) -> None:
        self._leak, self._share = leak, float(specks.mean())
        self._alone = Leak(_drawn(specks))
        self._size = _fitted(leak.width / leak.height, 2 * LENGTH)
        self._specks = blur(cv2.resize(specks, self._size, interpolation=cv2.INTER_AREA), 1)
        self._views: dict[tuple[float, int], tuple[Floats, Floats]] = {}

    @classmethod
    def of(cls, leak: Leak) -> "Fragments | None":
        """Return None unless the leak is specks of black on white."""
        if is_strip(leak) or np.mean((leak.grey > 63) & (leak.grey < 192)) > MOST_GREY:
            return None
        sheet = resize(leak.grey, _fitted(leak.width / leak.height, SHEET_LENGTH))
        specks = (1 - sheet / np.float32(255)) * (sheet < 191) * ~_is_solid(sheet < 128)
        are_specks = LEAST_BLACK < specks.mean() < MOST_BLACK and not _is_legible(specks)
        return cls(leak, specks) if are_specks else None

    def sightings(self, entries: Sequence[Entry]) -> list[Sighting]:
        placings = sorted(in_parallel(self._best_placing, entries), key=lambda one: -one.score)
        likely = [one for one in placings[:MOST_ALIGNED] if one.score >= LEAST_SCORE]
        return [one for one in in_parallel(self._aligned, likely) if one]

    def _best_placing(self, entry: Entry) -> _Placing:
        aspect = entry.pages[0].aspect
        width, height = size = _fitted(aspect, LENGTH)
        left, top = (FIELD - width) // 2, (FIELD - height) // 2
        page = np.zeros((FIELD, FIELD), np.float32)
        page[top : top + height, left : left + width] = resize(self._kept_of(entry), size)
        spectrum = _spectrum(page)
        is_sideways = (aspect > 1) != (self._size[0] > self._size[1])
        filling = np.divide(size, self._size[::-1] if is_sideways else self._size).max()
        filled = round(math.log(filling, SCALE_STEP))
        poses = product((90, 270) if is_sideways else (0, 180), SLANTS, STEPS)
        views = [self._view(turn + slant, filled + step) for turn, slant, step in poses]
        scores = np.array([_correlations(spectrum, view) for _, view in views])
        best, row, column = np.unravel_index(scores.argmax(), scores.shape)
        x, y = left - OFFSETS[column] - 0.5, top - OFFSETS[row] - 0.5
        homography = views[best][0] @ np.array([[width, 0, x], [0, height, y], [0, 0, 1]])
        return _Placing(entry, float(scores.max() / (scores.std() + 1e-9)), homography)

    def _view(self, turn: float, step: int) -> tuple[Floats, Floats]:
        """Return the matrix from the field to the leak's unit square, and the field's spectrum."""
        if (turn, step) not in self._views:
            middle = (np.array(self._size) - 1) / 2
            matrix = cv2.getRotationMatrix2D(middle.tolist(), turn, SCALE_STEP**step)
            matrix[:, 2] += (FIELD - 1) / 2 - middle
            spectrum = _spectrum(cv2.warpAffine(self._specks, matrix, (FIELD, FIELD)))
            back = np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))
            back[:2, 2] += 0.5
            self._views[turn, step] = back / np.array([*self._size, 1])[:, None], spectrum
        return self._views[turn, step]

    def _kept_of(self, entry: Entry) -> Floats:
        """Return how likely each pixel of a page is to be among as many specks as the leak has."""
        grey = cv2.GaussianBlur(as_grey(entry.image()), (0, 0), 1)
        is_free = ~_is_solid(grey < 0.75 * np.median(grey[::4, ::4]))
        darker = np.cumsum(np.bincount(grey[is_free], minlength=256)) / grey.size
        likelihood = 1 / (1 + (darker / (KEPT_TIMES * self._share)) ** 2)
        return np.asarray(cv2.LUT(grey, likelihood.astype(np.float32)) * is_free)

    def _aligned(self, placing: _Placing) -> Sighting | None:
        """Fit the specks to what a copier would keep of the page, ever more finely."""
        kept, homography = self._kept_of(placing.entry), placing.homography
        for shrink in STRETCH_PASSES:
            size = kept.shape[1] // shrink, kept.shape[0] // shrink
            seen, _ = self._alone.rectify(Warp(homography), size, colour=False)
            wanted = resize(kept, size)  # which is 0 only on what is solid
            specks = (1 - seen / np.float32(255)) * (wanted > 0)
            wanted, specks = (blur(np.sqrt(one), 1.5) for one in (wanted, specks))
            try:
                _, moved = cv2.findTransformECC(wanted, specks, np.eye(2, 3, dtype=np.float32))
            except cv2.error:  # how it says that the two are unrelated
                return None
            to_pixels = np.array([[size[0], 0, -0.5], [0, size[1], -0.5], [0, 0, 1]])
            moved = np.vstack([moved, [0, 0, 1]])
            homography = homography @ np.linalg.inv(to_pixels) @ moved @ to_pixels
        fit = align(self._alone, _drawn(kept), homography, trusted=True)
        return Sighting(placing.entry, self._leak, fit) if fit else None


def _is_legible(ink: Floats) -> bool:
    boxes = cv2.connectedComponentsWithStats((ink > 0.5).astype(np.uint8))[2]
    *_, widths, heights, areas = boxes[1:].T
    letters = areas[np.maximum(widths, heights) >= LETTER_LENGTH]
    return bool(len(letters) > MOST_LETTERS or letters.sum() > MOST_IN_LETTERS * areas.sum())


def _drawn(ink: Floats) -> Pixels:
    return cv2.convertScaleAbs(1 - ink, alpha=255)


def _fitted(aspect: float, length: int) -> tuple[int, int]:
    return max(1, round(length * min(aspect, 1))), max(1, round(length / max(aspect, 1)))


def _is_solid(is_dark: Pixels) -> Pixels:
    dark, solid = is_dark.astype(np.uint8), np.zeros(is_dark.shape, np.uint8)
    for shape in SOLIDS:
        solid[cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) > 0] = 1
    return np.asarray(cv2.dilate(solid, np.ones((SOLID_RIM, SOLID_RIM), np.uint8)) > 0)


def _spectrum(ink: Floats) -> Floats:
    """Keep detail of about a letter's size, and even it out so that no one blot decides."""
    band = blur(ink, 0.7) - blur(ink, 2)
    power = cv2.blur(band * band, (15, 15))
    band /= np.sqrt(power + power.mean() + 1e-12)
    return np.asarray(cv2.dft(band / (np.linalg.norm(band) + 1e-9)))


def _correlations(first: Floats, second: Floats) -> Floats:
    both = cv2.mulSpectrums(first, second, 0, conjB=True)
    return cv2.idft(both, flags=cv2.DFT_REAL_OUTPUT)[np.ix_(OFFSETS, OFFSETS)]
