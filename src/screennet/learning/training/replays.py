"""Tiles of pairs, whose photos take the place of the noise layer's simulated ones.

The light, noise, moire and misalignment are then a camera's own. Only the mark's passage through
that camera is modelled, as a blur and a gain at each pixel.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.likeness import FLARE, blur
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.tiles import TILE
from screennet.learning.nets.filters import SIDE
from screennet.learning.pairs import Pair
from screennet.runtime.threads import in_parallel
from screennet.tracing.read.moire import remove_moire

# A crop's side, as a share of a tile's. A page that fits a screen has about 0.6.
SCREEN_SIDES, PRINT_SIDES = (0.5, 1.2), (0.8, 1.25)
# The share of faint detail that a phone's denoising leaves.
DETAIL_KEPT = 0.5, 1.0
# In half-size pixels: the reach over which the photo's light is compared with the page's.
LIGHT_SIGMA = 12
# A printer leaves lighter tones blank, and a sensor gives no more than this.
LIGHTEST_PRINTED, CLIPPED = 243, 253


class Replays:
    """Real screens, real printouts and simulated screens are drawn equally often."""

    def __init__(self, real: Sequence[Pair], simulated: Sequence[Pair]) -> None:
        screens = [pair for pair in real if not pair.is_printed]
        printouts = [pair for pair in real if pair.is_printed]
        # Tracing takes the fringes out before its decoder looks. A blind reader cannot.
        self._kinds = [
            [*kind, *in_parallel(_without_moire, [pair for pair in kind if not pair.is_printed])]
            for kind in (screens, printouts, simulated)
            if kind
        ]

    def draw(self, rng: np.random.Generator) -> tuple[Pixels, Floats, Floats]:
        """Return a tile, its half-size photo, and how much of a change to it would show there."""
        kind = self._kinds[rng.integers(len(self._kinds))]
        pair = kind[rng.integers(len(kind))]
        share = rng.uniform(*(PRINT_SIDES if pair.is_printed else SCREEN_SIDES))
        side = min(*pair.clean.shape[:2], int(TILE * share))
        top, left = (rng.integers(length - side + 1) for length in pair.clean.shape[:2])
        down, across = rng.choice([-1, 1], 2)
        tile, photo = (
            resize(image[top : top + side, left : left + side], (to, to))[::down, ::across].copy()
            for image, to in ((pair.clean, TILE), (pair.photo, SIDE))
        )
        gains = _gains(tile, photo, is_printed=pair.is_printed) * rng.uniform(*DETAIL_KEPT)
        return tile, photo.astype(np.float32), gains.astype(np.float32)


def _gains(tile: Pixels, photo: Pixels, *, is_printed: bool) -> Floats:
    shown, seen = resize(as_grey(tile), (SIDE, SIDE)), as_grey(photo)
    lights = [blur(grey.astype(np.float32), LIGHT_SIGMA) + FLARE for grey in (seen, shown)]
    gains = np.minimum(lights[0] / lights[1], 1.2)
    if is_printed:
        gains *= blur((shown < LIGHTEST_PRINTED).astype(np.float32), 0.5)
    return np.asarray(gains[..., None] * (photo < CLIPPED))


def _without_moire(pair: Pair) -> Pair:
    height, width = (length // 2 * 2 for length in pair.clean.shape[:2])
    clean, photo = pair.clean[:height, :width], pair.photo[:height, :width]
    return replace(pair, clean=clean, photo=remove_moire(photo, clean, np.ones_like(clean[..., 0])))
