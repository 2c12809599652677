"""What a reference should look like in one leak, learnt from that leak.

Screens, lenses and scanner apps blur strokes and bend their tones. The model is a blur and then a
tone curve, with or without first evening out the light.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize

# In canvas pixels, from a leaked file to a distant photo.
BLURS = (0.2, 0.6, 1.0, 1.5, 2.2, 3.2)
SAMPLES = 60_000
# Tones are 1 for paper, and the curve has this many steps up to there.
STEPS = 200
CURVE_SIGMA = 3
# Added to black, where a ratio to the paper around would be all noise.
FLARE = 16


@dataclass(frozen=True)
class Likeness:
    """Canvas images, on one scale of tones."""

    seen: Floats
    expected: Floats
    usable: Pixels
    slopes: Floats
    """How steeply the leak's tone follows the page's."""
    _paper: Floats
    _sigma: float

    @classmethod
    def of(cls, seen: Pixels, reference: Pixels, in_view: Pixels) -> "Likeness":
        usable = cv2.erode(in_view, np.ones((9, 9), np.uint8), borderValue=0)
        places = np.flatnonzero(usable) if usable.any() else np.arange(1)
        places = np.random.default_rng(0).choice(places, SAMPLES)
        fits = []
        pairs = zip(_tones(as_grey(seen)), _tones(as_grey(reference)), strict=True)
        for (leak, _), (page, paper) in pairs:
            least = np.inf
            for sigma in BLURS:
                steps = cv2.convertScaleAbs(blur(page, sigma), alpha=STEPS)
                curve, error = _tone_curve(steps.ravel()[places], leak.ravel()[places])
                if error > least:
                    break
                least = error
                fits.append((error, leak, steps, curve, paper, sigma))
        _, leak, steps, curve, paper, sigma = min(fits, key=lambda fit: fit[0])
        slopes = cv2.LUT(steps, np.gradient(curve) * STEPS)
        return cls(leak, cv2.LUT(steps, curve), usable, slopes, paper, sigma)

    def effect_of(self, change: Floats) -> Floats:
        """Return what a small change to the page, in levels, would do to the leak."""
        return np.asarray(self.slopes * blur(change / self._paper, self._sigma))


def blur(image: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _tones(grey: Pixels) -> Iterator[tuple[Floats, Floats]]:
    """Yield the image against white and against the paper nearby, each with its unit in levels."""
    height, width = grey.shape
    lightest = cv2.dilate(resize(grey, (width // 4, height // 4)), np.ones((5, 5), np.uint8))
    nearby = cv2.resize(blur(lightest.astype(np.float32), 3), (width, height))
    for paper in (np.array(255 + FLARE, np.float32), nearby + FLARE):
        yield (grey + np.float32(FLARE)) / paper, paper


def _tone_curve(steps: Pixels, leak: Floats) -> tuple[Floats, float]:
    """Return the leak's mean tone at each step of the page's, and the share left unexplained."""
    apart = np.abs(np.arange(256)[:, None] - np.arange(256)) / CURVE_SIGMA
    kernel = np.exp(-(apart**2) / 2) + 1e-4 / (1 + apart**4)  # the tail bridges unused steps
    curve = kernel @ np.bincount(steps, leak, 256) / (kernel @ np.bincount(steps, minlength=256))
    error = np.mean((leak - curve[steps]) ** 2) / (np.var(leak) + 1e-12)
    return curve.astype(np.float32), float(error)
