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
from screennet.learning.training.random_draws import RandomDraws

PHOTOGRAPHED_SHARE = 0.75


def distort(
    marked: Tensor, cover: Tensor, draws: RandomDraws, moire: MoireBase | None, printed_share: float
) -> Tensor:
    """Edit some tiles as files, then photograph most of them. Tiles run from 0 to 255."""
    small = shrink(edit(marked, cover, draws), TILE // SIDE)
    is_photo = draws.between(0, 1) < PHOTOGRAPHED_SHARE
    softened = draws.sometimes(0.4, _blur(small, draws), small)
    is_printed = draws.between(0, 1) < printed_share
    shown = ops.where(is_printed, _print(small, draws), small)
    leak = ops.where(is_photo, _photograph(shown, draws), softened)
    leak = draws.sometimes(0.45, jpeg(leak, draws.between(45, 95)), leak)
    if moire is not None:
        is_of_screen = ops.logical_and(is_photo, ops.logical_not(is_printed))
        fringes = draws.sometimes(0.8, _fringes(leak, draws, moire), 0.0)
        leak += ops.where(is_of_screen, fringes, 0.0)
    return enlarge(ops.clip(leak, 0, 255), TILE // SIDE)


def edit(marked: Tensor, cover: Tensor, draws: RandomDraws) -> Tensor:
    """Cut parts from some tiles, and compress some."""
    edited = _remove_part(marked, cover, draws)
    edited = draws.sometimes(0.35, jpeg(edited, draws.log_between(15, 95)), edited)
    return ops.clip(edited, 0, 255)


def replay(
    marked: Tensor, cover: Tensor, photos: Tensor, gains: Tensor, draws: RandomDraws
) -> Tensor:
    """Add what marking changed to half-size photos of the unmarked tiles, at their `gains`."""
    change = _blur(shrink(marked - cover, TILE // SIDE), draws)
    return enlarge(ops.clip(photos + gains * change, 0, 255), TILE // SIDE)


def _print(tiles: Tensor, draws: RandomDraws) -> Tensor:
    """Apply an office printer, which leaves light tones blank, spreads its dots, and is grainy."""
    tones = draws.sometimes(0.6, mix_channels(tiles, RGB_TO_YCC[:, :1]), tiles)
    blank = ops.clip(tones / draws.between(235, 252), 1e-3, 1) ** draws.between(1, 1.7)
    grain = ops.stop_gradient(ops.sqrt(blank * (1 - blank) + 1e-3)) * draws.field(SIDE)
    toner = draws.between(10, 50)
    return ops.clip(toner + (245 - toner) * blank + grain * draws.log_between(2, 14), 0, 255)


def _fringes(tiles: Tensor, draws: RandomDraws, moire: MoireBase) -> Tensor:
    """Return what the moire network adds. With a gradient, it would learn to add nothing."""
    waves = waves_for(draws.row_of(moire.bank), draws) * draws.log_between(0.4, 2.0)
    return ops.stop_gradient(moire(tiles, waves) - tiles)


def _remove_part(marked: Tensor, cover: Tensor, draws: RandomDraws) -> Tensor:
    """Apply the paper's dropout, cropout and crop."""
    kept = ops.sigmoid(1.7 * draws.field(TILE)) < draws.between(0.25, 0.8)
    marked = draws.sometimes(0.06, ops.where(kept, marked, cover), marked)
    half = ops.sqrt(draws.log_between(0.04, 0.8))
    x, y = (ops.abs(axis - draws.between(-1, 1) * (1 - half)) for axis in unit_grid(TILE))
    fill = draws.sometimes(0.5, cover, draws.sometimes(0.6, 0.0, draws.between(0, 255)))
    return draws.sometimes(0.15, ops.where(ops.maximum(x, y) < half, marked, fill), marked)


def _photograph(tiles: Tensor, draws: RandomDraws) -> Tensor:
    light = (_tilt(tiles, draws) / 255 + 0.01) ** draws.between(1.8, 2.5)
    return _develop(_relight(_blur(light, draws), draws), draws)


def _tilt(tiles: Tensor, draws: RandomDraws) -> Tensor:
    """Apply the perspective error that rectifying a photo leaves: up to 3 canvas pixels a term."""
    terms = draws.between(-1, 1, 8) * draws.log_between(0.2, 3) / (TILE / 2)
    a, b, c, d, e, f, g, h = ops.split(terms, 8, axis=-1)
    x, y = unit_grid(SIDE)
    depth = 1 + (g * x + h * y) / 2
    return sample(
        tiles, (x + (a * x + b * y) / 2 + c) / depth, (y + (d * x + e * y) / 2 + f) / depth
    )


def _blur(images: Tensor, draws: RandomDraws) -> Tensor:
    """Apply defocus and straight-line motion, through their transfer functions."""
    rim = 12
    padded = ops.pad(images, ((0, 0), (rim, rim), (rim, rim), (0, 0)), mode="reflect")
    frequencies = ops.convert_to_tensor(np.fft.fftfreq(SIDE + 2 * rim).astype(np.float32))
    u, v = ops.reshape(frequencies, (1, 1, 1, -1)), ops.reshape(frequencies, (1, 1, -1, 1))
    sigma = draws.log_between(0.25, 1.5)
    spread = (sigma * u * draws.between(0.75, 1.3)) ** 2 + (sigma * v) ** 2
    angle, length = draws.between(0, math.pi), draws.sometimes(0.3, draws.between(0, 3.5), 0.0)
    path = ops.abs(math.pi * length * (u * ops.cos(angle) + v * ops.sin(angle))) + 1e-4
    transfer = ops.exp(-2 * math.pi**2 * spread) * ops.sin(path) / path
    planes = ops.transpose(padded, (0, 3, 1, 2))
    real, imaginary = ops.fft2((planes, ops.zeros_like(planes)))
    blurred = ops.ifft2((real * transfer, imaginary * transfer))[0]
    return ops.transpose(blurred, (0, 2, 3, 1))[:, rim:-rim, rim:-rim]


def _relight(light: Tensor, draws: RandomDraws) -> Tensor:
    """Apply exposure, a colour cast, uneven light and glare."""
    x, y = unit_grid(SIDE)
    shading = 1 + draws.between(-0.12, 0.12) * x + draws.between(-0.12, 0.12) * y
    exposure = draws.log_between(0.25, 1.15) * draws.between(0.82, 1.1, 3)
    return light * shading * exposure + draws.log_between(0.001, 0.06)


def _develop(light: Tensor, draws: RandomDraws) -> Tensor:
    """Apply a phone's tone curve, noise, denoising and sharpening."""
    tone = ops.clip(light, 1e-4, 1) ** (1 / 2.2)
    photo = 255 * (tone + draws.between(0, 0.7) * (tone * tone * (3 - 2 * tone) - tone))
    fine, coarse = draws.field(SIDE), smooth(draws.field(SIDE, 4), 1.0) * 3.5
    photo += fine * draws.log_between(0.3, 7) + coarse[..., :1] * draws.log_between(0.1, 3)
    photo += coarse[..., 1:] * draws.log_between(0.1, 2)
    luma = mix_channels(photo, RGB_TO_YCC[:, :1])
    detail = luma - smooth(luma - 128, 1.2) - 128
    faint = detail / (1 + ops.square(detail / 6))
    photo += draws.between(0, 0.7) * detail - draws.between(0, 0.8) * faint
    return ops.clip(draws.sometimes(0.2, mix_channels(photo, RGB_TO_YCC[:, :1]), photo), 0, 255)
