"""What lies round a feature: rings of brightness, each blurred in proportion to its radius.

They reach three times as far as SIFT's descriptor does, over several words and lines. So among a
million pages in one typeface, they still tell one place from most others.
"""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels

# In units of the feature's size. A change to these numbers needs a new codebook.
RADII = np.array([0.5, 0.8, 1.2, 1.8, 2.6, 3.7, 5.2, 7.3, 10], np.float32)
SAMPLES = 16
# As a share of a ring's radius. Perspective, and errors of scale and direction, move it this much.
BLUR = 0.25
# In pixels: what an image has already, and the steps at which it is blurred further.
OWN_BLUR = 0.4
BLURS = 0.8 * 2 ** (np.arange(16) / 3)
HALVED_FROM_BLUR = 3
_ROUND = np.exp(2j * np.pi * np.arange(SAMPLES) / SAMPLES).astype(np.complex64)
_ROWS_AT_ONCE = 30_000  # OpenCV remaps no more


def surroundings_of(grey: Pixels, points: Floats, sizes: Floats, turns: Floats) -> Floats:
    """Return (features, rings, samples). `points` are shares of the image, and `sizes` pixels."""
    rings = np.empty((len(points), len(RADII), SAMPLES), np.float32)
    radii = sizes[:, None] * RADII
    steps = np.searchsorted(np.sqrt(BLURS[1:] * BLURS[:-1]), BLUR * radii)
    centres = ((points * grey.shape[::-1] - 0.5) @ (1, 1j)).astype(np.complex64)
    spokes = (radii * np.exp(2j * np.pi * turns)[:, None]).astype(np.complex64)
    image: Floats = grey.astype(np.float32)
    had, shrink = OWN_BLUR, 1
    for step, blur in enumerate(BLURS[: steps.max(initial=0) + 1].tolist()):
        image, had = cv2.GaussianBlur(image, (0, 0), (blur**2 - had**2) ** 0.5 / shrink), blur
        if blur > HALVED_FROM_BLUR * shrink:
            image, shrink = np.ascontiguousarray(image[::2, ::2]), 2 * shrink
        wanted = np.argwhere(steps == step)
        for first in range(0, len(wanted), _ROWS_AT_ONCE):
            feature, ring = wanted[first : first + _ROWS_AT_ONCE].T
            at = centres[feature, None] / shrink + spokes[feature, ring, None] / shrink * _ROUND
            places = at.view(np.float32).reshape(-1, SAMPLES, 2)
            rings[feature, ring] = cv2.remap(
                image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
    return rings


def in_a_mirror(rings: Floats) -> Floats:
    return rings[..., -np.arange(SAMPLES)]


def in_the_negative(rings: Floats) -> Floats:
    """There, each feature points the other way."""
    return 255 - np.roll(rings, SAMPLES // 2, axis=-1)
