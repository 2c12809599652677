"""The faint patterns on an earlier page's bare paper: its copy's mark, and a figure's own grain.

A pasted photo of a screen has fringes, far stronger than a mark. A leak that was taken from it, and
that kept her mark, must have kept those too.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import blur
from screennet.imaging.pixels import resize
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger.lineage import GRAIN_SIDE, GRID

SIZE = GRAIN_SIDE, GRAIN_SIDE
"""The page is drawn at this size, whatever its shape."""
# In its pixels: the band in which a mark is strongest.
FINEST_SIGMA, COARSEST_SIGMA = 0.6, 2
RIM_PX = 13
# In levels. Storing a reference, and drawing it in a figure's place, left patterns of up to this
# RMS, and this share of the page's own contrast nearby. The later page itself does not have those.
STORING_LEVELS, DRAWING_SHARE = 0.45, 0.06
# Grain counts where it has this many times their energy, if that is on this share of the page.
LEAST_ENERGY, LEAST_SHARE = 3, 0.2
# More than this is ink, or an edge that was placed badly.
INK_LEVELS = 10
# In a smaller figure, the reference has too few pixels to show its grain.
LEAST_FIGURE_SCALE = 0.22
# A pattern's gain is measured in this many blocks each way. Their spread gives its error.
BLOCKS = 12


@dataclass(frozen=True)
class Gain:
    """How strongly an image has a pattern: 1 if at the pattern's own depth."""

    value: float
    error: float

    def least(self, errors: float) -> float:
        return self.value - errors * self.error

    def most(self, errors: float) -> float:
        return self.value + errors * self.error


@dataclass(frozen=True)
class Residue:
    """What an image has on a page, beyond the page's own ink."""

    levels: Floats
    usable: Pixels
    contrast: float
    """Of the page's ink in the image, as a share of its own."""

    @classmethod
    def of(cls, image: Leak, warp: Warp, page: Pixels) -> "Residue":
        drawn, in_view = image.rectify(warp, (2 * SIZE[0], 2 * SIZE[1]), colour=False)
        rim = np.ones((RIM_PX, RIM_PX))
        usable = cv2.erode(in_view[::2, ::2], rim, borderValue=0).astype(np.float32)
        grey = resize(page, SIZE).astype(np.float32)
        seen, own = in_band(drawn) * usable, in_band(grey)
        # Fit locally: contrast, the tone curve, focus, and a shift each way.
        causes = [own, in_band((grey - grey.mean()) ** 2 / 50), cv2.Laplacian(own, -1)]
        causes += [cv2.Sobel(own, -1, *way, scale=1 / 4) for way in ((1, 0), (0, 1))]
        levels = seen - _fitted(seen, [cause * usable for cause in causes])
        coarse_seen, coarse_own = (blur(x * usable, COARSEST_SIGMA) for x in (seen, own))
        contrast = np.sum(coarse_seen * coarse_own) / (np.sum(coarse_own**2) + 1)
        return cls(levels, usable > 0, float(contrast))

    def gain_of(self, pattern: Floats, where: Pixels | None = None) -> Gain:
        """Bare paper counts most, and no place counts for more because the pattern is strong."""
        usable = self.usable if where is None else self.usable & where
        weights = usable / (blur(self.levels**2 + pattern**2, 4) + STORING_LEVELS**2)
        together, own = (
            resize((weights * pattern * x).astype(np.float32), (BLOCKS, BLOCKS))
            for x in (self.levels, pattern)
        )
        if np.count_nonzero(own) < BLOCKS:
            return Gain(0, np.inf)
        gain = together.sum() / own.sum()
        return Gain(float(gain), float(np.linalg.norm(together - gain * own) / own.sum()))


def in_band(image: Pixels | Floats) -> Floats:
    small = resize(image.astype(np.float32), SIZE)
    return cv2.subtract(blur(small, FINEST_SIGMA), blur(small, COARSEST_SIGMA))


def grain_of(figure: Residue, page: Pixels, held: Pixels) -> Floats | None:
    """Return a figure's own pattern where it is surely the later page's, and 0 elsewhere."""
    grey = page.astype(np.float32)
    contrast = blur(resize((grey - blur(grey, 6)) ** 2, SIZE), 2.5)
    of_method = STORING_LEVELS**2 + DRAWING_SHARE**2 * contrast
    is_held = cv2.resize(held.astype(np.uint8), SIZE, interpolation=cv2.INTER_NEAREST) > 0
    is_ink = np.abs(figure.levels) > INK_LEVELS
    near_ink = cv2.dilate(is_ink.astype(np.uint8), np.ones((RIM_PX, RIM_PX)))
    is_bare = figure.usable & is_held & (near_ink == 0)
    is_sure = is_bare & (blur(figure.levels**2 * is_bare, 4) > LEAST_ENERGY * of_method)
    return figure.levels * is_sure if is_sure.mean() >= LEAST_SHARE else None


def _fitted(seen: Floats, causes: list[Floats]) -> Floats:
    def nearby(image: Floats) -> Floats:
        return blur(resize(image, (GRID, GRID)), 1.5)

    gram = np.empty((GRID, GRID, len(causes), len(causes)))
    for i, j in combinations_with_replacement(range(len(causes)), 2):
        gram[..., i, j] = gram[..., j, i] = nearby(causes[i] * causes[j])
    pull = np.dstack([nearby(cause * seen) for cause in causes])
    terms = np.linalg.solve(gram + 0.05 * np.eye(len(causes)), pull[..., None])[..., 0]
    fields = (cv2.resize(one, SIZE) for one in cv2.split(terms.astype(np.float32)))
    return np.asarray(sum(field * cause for field, cause in zip(fields, causes, strict=True)))
