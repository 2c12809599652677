"""Removing moire from a rectified leak."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.runtime.threads import in_parallel

# The work is done at half the canvas's size, which holds the mark's whole band. Fringes curve, but
# over 128 canvas pixels they are nearly one frequency, while the mark is spread over all of them.
WINDOW = 64
HOP = WINDOW // 2
# Spectral power is cut down to this many times the median of the mark's band.
PEAK_RATIO = 3.0
MARK_BAND = (0.06, 0.25)

_TAPER = np.sin(np.pi * (np.arange(WINDOW) + 0.5) / WINDOW).astype(np.float32)
_TAPER = _TAPER[:, None] * _TAPER
_RADIUS = np.hypot(np.fft.fftfreq(WINDOW)[:, None], np.fft.rfftfreq(WINDOW))
_IN_BAND = (MARK_BAND[0] < _RADIUS) & (MARK_BAND[1] > _RADIUS)


def remove_moire(seen: Pixels, reference: Pixels, in_view: Pixels) -> Pixels:
    """Subtract the narrow spectral peaks of whatever the reference does not explain."""
    height, width = seen.shape[:2]
    half = width // 2, height // 2
    inside = cv2.erode(in_view[::2, ::2], np.ones((7, 7), np.uint8))
    page = resize(as_grey(reference).astype(np.float32), half)
    channels = cv2.split(resize(seen.astype(np.float32), half))
    fringes = np.dstack(in_parallel(lambda one: _peaks(_unexplained(one, page) * inside), channels))
    fringes = cv2.resize(fringes, (width, height), interpolation=cv2.INTER_NEAREST)
    return cv2.subtract(seen, fringes, dtype=cv2.CV_8U)


def _unexplained(seen: Floats, page: Floats) -> Floats:
    """Subtract shading, then the page's own ink at the local contrast and sharpness."""

    def mean(values: Floats) -> Floats:
        return cv2.blur(values, (33, 33))

    detail = seen - cv2.GaussianBlur(seen, (0, 0), 6)
    ink = page - cv2.GaussianBlur(page, (0, 0), 6)
    edges = page - cv2.GaussianBlur(page, (0, 0), 0.8)
    ii, ie, ee = mean(ink * ink) * 1.01 + 1, mean(ink * edges), mean(edges * edges) * 1.01 + 1
    di, de = mean(detail * ink), mean(detail * edges)
    fitted: Floats = ((ee * di - ie * de) * ink + (ii * de - ie * di) * edges) / (ii * ee - ie * ie)
    return cv2.subtract(detail, fitted)


def _peaks(residual: Floats) -> Floats:
    """Return the part of an image that stands out of its local spectrum."""
    height, width = residual.shape
    padded = np.pad(residual, ((HOP, HOP + -height % HOP), (HOP, HOP + -width % HOP)))
    windows = sliding_window_view(padded, (WINDOW, WINDOW))[::HOP, ::HOP]
    spectra = np.fft.rfft2(windows * _TAPER, norm="ortho")  # with no norm, it works in float64
    power = spectra.real**2 + spectra.imag**2 + 1e-10
    ceiling = PEAK_RATIO * np.median(power[..., _IN_BAND], axis=-1)[..., None, None]
    found = np.fft.irfft2(spectra * np.maximum(1 - ceiling / power, 0), norm="ortho") * _TAPER

    rows, columns = found.shape[:2]
    total = np.zeros((rows + 1, HOP, columns + 1, HOP), np.float32)
    quarters = found.reshape(rows, columns, 2, HOP, 2, HOP).transpose(2, 4, 0, 3, 1, 5)
    for down, across in np.ndindex(2, 2):
        total[down : down + rows, :, across : across + columns] += quarters[down, across]
    return total.reshape(padded.shape)[HOP : HOP + height, HOP : HOP + width]
