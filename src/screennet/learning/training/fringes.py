"""The moire network's random input, and its loss.

A code sums up the moire of one crop of a photo. For each of its strongest families of fringes, that
is their two frequencies, how far these spread, and their depth in brightness and in colour. The
depths of the noise come last. Waves are drawn to fit a code, with a random phase and curve.
"""

import math

import cv2
import numpy as np
from keras import ops

from screennet.imaging.arrays import Floats
from screennet.learning.nets.filters import (
    RGB_TO_YCC,
    SIDE,
    Tensor,
    mix_channels,
    smooth,
    unit_grid,
)
from screennet.learning.nets.moire import FAMILIES
from screennet.learning.training.random_draws import RandomDraws

# In cycles a pixel. Curved fringes spread over about this much of a tile's spectrum.
FAMILY_RADIUS = 0.07
# In frequency bins. Spectra are compared this coarsely, since the curve of a wave is random.
SPECTRUM_SIGMA = 4.0

_LINE = np.sqrt(np.sin(np.pi * (np.arange(SIDE) + 0.5) / SIDE))
_WINDOW = (np.outer(_LINE, _LINE) / np.mean(_LINE**2)).astype(np.float32)
_CENTRING = (-1.0) ** np.add.outer(np.arange(SIDE), np.arange(SIDE)).astype(np.float32)
_FREQUENCIES = np.fft.fftfreq(SIDE) + 1j * np.fft.fftfreq(SIDE)[:, None]


def code_of(residual: Floats, flat: Floats) -> Floats:
    """Measure a photo's difference from its clean image, where `flat` says there is no ink."""
    planes = residual @ RGB_TO_YCC * flat * _WINDOW[..., None]
    power = np.abs(np.fft.fft2(planes, axes=(0, 1))) ** 2 / (SIDE**4 * np.mean(flat**2) + 1e-6)
    power = np.dstack([power[..., 0], power[..., 1] + power[..., 2]])
    floor = np.median(power, axis=(0, 1)) / math.log(2)
    excess = np.maximum(power - 4 * floor, 0)
    code: list[float] = []
    for _ in range(FAMILIES):
        total = excess.sum(axis=2)
        blurred = np.fft.ifftshift(cv2.GaussianBlur(np.fft.fftshift(total), (0, 0), 2))
        peak = _FREQUENCIES.flat[blurred.argmax()]
        distance = np.minimum(np.abs(_FREQUENCIES - peak), np.abs(_FREQUENCIES + peak))
        near = distance < FAMILY_RADIUS
        spread = math.sqrt(np.average(distance[near] ** 2, weights=total[near] + 1e-12))
        luma, chroma = np.sqrt(excess[near].sum(axis=0))
        code += [peak.real, peak.imag, spread, luma, chroma]
        excess[near] = 0
    return np.array([*code, *np.sqrt(floor * SIDE**2 + excess.sum(axis=(0, 1)))], np.float32)


def waves_for(codes: Tensor, draws: RandomDraws) -> Tensor:
    """Draw (batch, 200, 200, 7) planes that fit (batch, 17) codes."""
    *families, luma_noise, chroma_noise = ops.split(codes[:, None, None], codes.shape[1], axis=-1)
    x, y = unit_grid(SIDE)
    bends = (x * x, x * y, y * y, x * x * x / 2, x * y * y / 2, x * x * y / 2, y * y * y / 2)
    fringes = 0.0
    for first in range(0, len(families), 5):
        across, down, spread, luma, chroma = families[first : first + 5]
        curve = sum(bend * draws.between(-1, 1) for bend in bends) * spread
        phase = math.tau * (SIDE / 2 * (across * x + down * y + curve) + draws.between(0, 1))
        hue = phase + draws.between(0, math.tau)
        planes = [luma * 2**0.5 * ops.cos(phase), chroma * ops.cos(hue), chroma * ops.sin(hue)]
        fringes += ops.concatenate(planes, axis=-1)
    fine, coarse = draws.field(SIDE), smooth(draws.field(SIDE, 3), 0.8) * 2.8
    noise = [fine * luma_noise, coarse[..., :1] * luma_noise, coarse[..., 1:] * chroma_noise]
    return ops.concatenate([fringes, *noise], axis=-1)


def moire_loss(made: Tensor, photos: Tensor, clean: Tensor, flat: Tensor) -> Tensor:
    """Compare what the network and the camera added, by everything but the phase of the fringes.

    Squared errors on pixels, as in the paper, are least when there are no fringes at all.
    """
    ours, real = (mix_channels(x - clean, RGB_TO_YCC) * flat for x in (made, photos))
    scale = ops.mean(real**2, axis=(1, 2, 3), keepdims=True) + 1

    def distance(first: Tensor, second: Tensor) -> Tensor:
        return ops.mean((ops.sqrt(first + 0.01) - ops.sqrt(second + 0.01)) ** 2 / scale)

    totals = (ops.mean(x**2, axis=(1, 2), keepdims=True) for x in (ours, real))
    places = distance(smooth(ours**2, 6.0), smooth(real**2, 6.0))
    on_ink = ops.mean(((made - clean) * (1 - flat)) ** 2 / scale)
    return distance(_spectrum(ours), _spectrum(real)) + places + 2 * distance(*totals) + on_ink / 50


def _spectrum(images: Tensor) -> Tensor:
    planes = ops.transpose(images, (0, 3, 1, 2)) * (_WINDOW * _CENTRING / SIDE)
    real, imaginary = ops.fft2((planes, ops.zeros_like(planes)))
    return smooth(ops.transpose(real**2 + imaginary**2, (0, 2, 3, 1)), SPECTRUM_SIGMA)
