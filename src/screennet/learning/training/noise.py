"""The noise layer: what happens to a tile between the encoder and the decoder, then the moire."""

import math

import numpy as np
from keras import ops

from screennet.imaging.tiles import TILE
from screennet.learning.nets.filters import (
    RGB_TO_YCC,
    SIDE,
    Tensor,
    enlarge,
    mix_channels,
    sample,
    shrink,
    smooth,
    unit_grid,
)
from screennet.learning.nets.moire import MoireBase
from screennet.learning.training.fringes import waves_for
from screennet.learning.training.jpeg import jpeg
from screennet.learning.training.random_draws import Dice

PHOTOGRAPHED_SHARE = 0.75


def distort(marked: Tensor, cover: Tensor, dice: Dice, moire: MoireBase | None) -> Tensor:
    """Edit some tiles as files, then photograph most of them. Tiles run from 0 to 255."""
    edited = _remove_part(marked, cover, dice)
    edited = dice.sometimes(0.35, jpeg(edited, dice.log_between(15, 95)), edited)
    small = shrink(ops.clip(edited, 0, 255), TILE // SIDE)
    is_photo = dice.between(0, 1) < PHOTOGRAPHED_SHARE
    softened = dice.sometimes(0.4, _blur(small, dice), small)
    leak = ops.where(is_photo, _photograph(small, dice), softened)
    leak = dice.sometimes(0.45, jpeg(leak, dice.between(45, 95)), leak)
    if moire is not None:
        leak += ops.where(is_photo, dice.sometimes(0.8, _fringes(leak, dice, moire), 0.0), 0.0)
    return enlarge(ops.clip(leak, 0, 255), TILE // SIDE)


def _fringes(tiles: Tensor, dice: Dice, moire: MoireBase) -> Tensor:
    """Return what the moire network adds. With a gradient, it would learn to add nothing."""
    waves = waves_for(dice.row_of(moire.bank), dice) * dice.log_between(0.4, 2.0)
    return ops.stop_gradient(moire(tiles, waves) - tiles)


def _remove_part(marked: Tensor, cover: Tensor, dice: Dice) -> Tensor:
    """Apply the paper's dropout, cropout and crop."""
    kept = ops.sigmoid(1.7 * dice.field(TILE)) < dice.between(0.25, 0.8)
    marked = dice.sometimes(0.06, ops.where(kept, marked, cover), marked)
    half = ops.sqrt(dice.log_between(0.04, 0.8))
    x, y = (ops.abs(axis - dice.between(-1, 1) * (1 - half)) for axis in unit_grid(TILE))
    fill = dice.sometimes(0.5, cover, dice.sometimes(0.6, 0.0, dice.between(0, 255)))
    return dice.sometimes(0.15, ops.where(ops.maximum(x, y) < half, marked, fill), marked)


def _photograph(tiles: Tensor, dice: Dice) -> Tensor:
    light = (_tilt(tiles, dice) / 255 + 0.01) ** dice.between(1.8, 2.5)
    return _develop(_relight(_blur(light, dice), dice), dice)


def _tilt(tiles: Tensor, dice: Dice) -> Tensor:
    """Apply the perspective error that rectifying a photo leaves: up to 3 canvas pixels a term."""
    terms = dice.between(-1, 1, 8) * dice.log_between(0.2, 3) / (TILE / 2)
    a, b, c, d, e, f, g, h = ops.split(terms, 8, axis=-1)
    x, y = unit_grid(SIDE)
    depth = 1 + (g * x + h * y) / 2
    return sample(
        tiles, (x + (a * x + b * y) / 2 + c) / depth, (y + (d * x + e * y) / 2 + f) / depth
    )


def _blur(images: Tensor, dice: Dice) -> Tensor:
    """Apply defocus and straight-line motion, through their transfer functions."""
    rim = 12
    padded = ops.pad(images, ((0, 0), (rim, rim), (rim, rim), (0, 0)), mode="reflect")
    frequencies = ops.convert_to_tensor(np.fft.fftfreq(SIDE + 2 * rim).astype(np.float32))
    u, v = ops.reshape(frequencies, (1, 1, 1, -1)), ops.reshape(frequencies, (1, 1, -1, 1))
    sigma = dice.log_between(0.25, 1.5)
    spread = (sigma * u * dice.between(0.75, 1.3)) ** 2 + (sigma * v) ** 2
    angle, length = dice.between(0, math.pi), dice.sometimes(0.3, dice.between(0, 3.5), 0.0)
    path = ops.abs(math.pi * length * (u * ops.cos(angle) + v * ops.sin(angle))) + 1e-4
    transfer = ops.exp(-2 * math.pi**2 * spread) * ops.sin(path) / path
    planes = ops.transpose(padded, (0, 3, 1, 2))
    real, imaginary = ops.fft2((planes, ops.zeros_like(planes)))
    blurred = ops.ifft2((real * transfer, imaginary * transfer))[0]
    return ops.transpose(blurred, (0, 2, 3, 1))[:, rim:-rim, rim:-rim]


def _relight(light: Tensor, dice: Dice) -> Tensor:
    """Apply exposure, a colour cast, uneven light and glare."""
    x, y = unit_grid(SIDE)
    shading = 1 + dice.between(-0.12, 0.12) * x + dice.between(-0.12, 0.12) * y
    exposure = dice.log_between(0.25, 1.15) * dice.between(0.82, 1.1, 3)
    return light * shading * exposure + dice.log_between(0.001, 0.06)


def _develop(light: Tensor, dice: Dice) -> Tensor:
    """Apply a phone's tone curve, noise, denoising and sharpening."""
    tone = ops.clip(light, 1e-4, 1) ** (1 / 2.2)
    photo = 255 * (tone + dice.between(0, 0.7) * (tone * tone * (3 - 2 * tone) - tone))
    fine, coarse = dice.field(SIDE), smooth(dice.field(SIDE, 4), 1.0) * 3.5
    photo += fine * dice.log_between(0.3, 7) + coarse[..., :1] * dice.log_between(0.1, 3)
    photo += coarse[..., 1:] * dice.log_between(0.1, 2)
    luma = mix_channels(photo, RGB_TO_YCC[:, :1])
    detail = luma - smooth(luma - 128, 1.2) - 128
    faint = detail / (1 + ops.square(detail / 6))
    photo += dice.between(0, 0.7) * detail - dice.between(0, 0.8) * faint
    return ops.clip(dice.sometimes(0.2, mix_channels(photo, RGB_TO_YCC[:, :1]), photo), 0, 255)
