"""Taking moire out of a tile with no reference to go by."""

import numpy as np
from keras import ops

from screennet.learning.nets.filters import Tensor, smooth, weighted_mean

# In half-size pixels. Over a window, curved fringes are nearly one frequency. The mark never is.
WINDOW = 50
HOP = WINDOW // 2
MARK_BAND = (0.06, 0.25)
# Spectral power is cut down to this many times its geometric mean over the mark's band.
PEAK_RATIO = 5.0
# In levels: how far from the paper a pixel can be and still count as paper, in each pass.
TOLERANCES = (30.0, 14.0)

_INDEX = np.arange(WINDOW)
_ANGLES = 2 * np.pi * np.outer(_INDEX, _INDEX) / WINDOW
# The Hartley transform is real and its own inverse, and exports as plain products of matrices.
_HARTLEY = (np.cos(_ANGLES) + np.sin(_ANGLES)) / WINDOW**0.5
_FORWARD = (np.sin(np.pi * (_INDEX + 0.5) / WINDOW)[:, None] * _HARTLEY).astype(np.float32)
_MIRROR = np.eye(WINDOW, dtype=np.float32)[-_INDEX]
_RADIUS = np.hypot(*np.meshgrid(*[np.fft.fftfreq(WINDOW)] * 2))
_BAND = ((MARK_BAND[0] < _RADIUS) & (MARK_BAND[1] > _RADIUS)).astype(np.float32)


def without_fringes(luma: Tensor) -> tuple[Tensor, Tensor]:
    """Return (batch, 200, 200, 1) brightness with its fringes removed, and the paper's own level.

    Ink would drown the fringes' peaks, so they are looked for on the paper alone.
    """
    given, luma = luma, ops.stop_gradient(luma)
    brighter = ops.sigmoid((luma - smooth(luma, 5.0)) / 16)
    paper = weighted_mean(luma, brighter + 0.01, 5.0)
    for tolerance in TOLERANCES:
        is_paper = 1 / (1 + ((luma - paper) / tolerance) ** 4) + 0.001
        paper = weighted_mean(luma, is_paper, 5.0)
        luma -= peaks(is_paper * (luma - paper)) / (smooth(is_paper, 8.0) * 0.9 + 0.1)
    return given + ops.stop_gradient(luma - given), paper


def peaks(images: Tensor) -> Tensor:
    """Return the part of (batch, side, side, 1) images that stands out of their local spectra."""
    across = _transform(images[..., 0])  # (batch, side, columns, WINDOW)
    spectra = _transform(ops.transpose(across, (0, 2, 3, 1)))
    spectra = ops.transpose(spectra, (0, 1, 3, 2, 4))  # (batch, columns, rows, WINDOW, WINDOW)
    # These two mirror images give the Hartley terms whose squares sum to a Fourier power.
    flipped, flopped = ops.matmul(spectra, _MIRROR), ops.matmul(_MIRROR, spectra)
    both = ops.matmul(_MIRROR, flipped)
    plain = (spectra + flipped + flopped - both) / 2
    power = plain**2 + ((both + flipped + flopped - spectra) / 2) ** 2 + 1e-3
    floor = ops.exp(ops.sum(ops.log(power) * _BAND, axis=(3, 4), keepdims=True) / _BAND.sum())
    kept = plain * ops.relu(1 - PEAK_RATIO * floor / power)
    flipped, flopped = ops.matmul(kept, _MIRROR), ops.matmul(_MIRROR, kept)
    spectra = (kept + flipped + flopped - ops.matmul(_MIRROR, flipped)) / 2
    across = _invert(ops.transpose(spectra, (0, 1, 3, 2, 4)))
    return _invert(ops.transpose(across, (0, 3, 1, 2)))[..., None]


def _transform(values: Tensor) -> Tensor:
    """Turn the last axis into (windows, WINDOW) spectra of half-overlapping windows."""
    *others, side = values.shape[1:]
    padded = ops.pad(values, [(0, 0)] * (len(others) + 1) + [(HOP, HOP)])
    halves = ops.reshape(padded, (-1, side // HOP + 2, HOP))
    windows = ops.concatenate([halves[:, :-1], halves[:, 1:]], axis=-1)
    spectra = ops.matmul(ops.reshape(windows, (-1, WINDOW)), _FORWARD)
    return ops.reshape(spectra, (-1, *others, side // HOP + 1, WINDOW))


def _invert(spectra: Tensor) -> Tensor:
    *others, count, _ = spectra.shape[1:]
    windows = ops.matmul(ops.reshape(spectra, (-1, WINDOW)), _FORWARD.T)
    windows = ops.reshape(windows, (-1, count, WINDOW))
    halves = windows[:, :-1, HOP:] + windows[:, 1:, :HOP]
    return ops.reshape(halves, (-1, *others, (count - 1) * HOP))
