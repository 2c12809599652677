"""How small a figure a leak could have been taken from, going by the detail that it has."""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey

# A band of frequencies, in cycles for each pixel of a figure. A figure holds nothing above 0.5
# along either side, so a leak that matches the page in this band was not taken from it.
BAND = 0.64, 0.86
# The sizes of figure that are tried, in its pixels for each canvas pixel. At the largest, the band
# holds mostly the reference's noise.
SCALES = np.geomspace(0.08, 0.6, 30)
# In that band, small figures correlated with the page by up to 0.51, however they were scaled or
# thresholded. Photos of the page gave 0.93 or more, in the band of a figure 250 pixels wide.
LEAST_CORRELATION = 0.7
LEAST_FREQUENCIES = 300
TAPER_PX = 17
# A slanted photo is sharp and well aligned only in part, so blocks of it are measured too.
BLOCKS_EACH_WAY, BLOCKS_THAT_AGREE = 3, 3
_RINGS = 512


def least_figure_scale(seen: Pixels, page: Pixels, in_view: Pixels, cells: Pixels) -> float:
    """Return the smallest figure that could give the detail which a leak has in some `cells`.

    The size is in the figure's pixels for each canvas pixel. `seen` is the leak as it lies on the
    canvas image `page`.
    """
    left, top, width, height = cv2.boundingRect(cells.astype(np.uint8))
    in_blocks = []
    for rows in np.array_split(np.arange(top, top + height), BLOCKS_EACH_WAY):
        for columns in np.array_split(np.arange(left, left + width), BLOCKS_EACH_WAY):
            block = np.zeros_like(cells)
            block[np.ix_(rows, columns)] = True
            in_blocks.append(_scale_in(seen, page, in_view, cells & block))
    return max(_scale_in(seen, page, in_view, cells), sorted(in_blocks)[-BLOCKS_THAT_AGREE])


def _scale_in(seen: Pixels, page: Pixels, in_view: Pixels, cells: Pixels) -> float:
    mask = cv2.resize(cells.astype(np.uint8), in_view.shape[::-1], interpolation=cv2.INTER_NEAREST)
    mask = cv2.erode(mask & in_view, np.ones((TAPER_PX, TAPER_PX)), borderValue=0)
    window = cv2.blur(mask.astype(np.float32), (TAPER_PX, TAPER_PX))
    left, top, width, height = cv2.boundingRect((window > 0).astype(np.uint8))
    if not width:
        return 0
    box, size = np.s_[top : top + height, left : left + width], (height, width)
    rows, columns = map(cv2.getOptimalDFTSize, size)

    def spectrum_of(image: Pixels) -> Floats:
        grey = as_grey(image[box]).astype(np.float32)
        detail = (grey - cv2.blur(grey, (TAPER_PX, TAPER_PX))) * window[box]
        spectrum = np.fft.rfft2(detail, (rows, columns)).ravel()
        # Evened out, because a small figure can still alias the one strong frequency of its lines.
        return np.asarray(spectrum / np.sqrt(np.abs(spectrum) + 1e-9))

    a, b = spectrum_of(seen), spectrum_of(page)
    radius = np.hypot(np.fft.rfftfreq(columns), np.fft.fftfreq(rows)[:, None])
    rings, (low, high) = (radius * _RINGS).astype(int).ravel(), np.outer(BAND, SCALES * _RINGS)

    def in_each_band(values: Floats | None) -> Floats:
        totals = np.cumsum(np.bincount(rings, values, _RINGS))
        return np.asarray(totals[high.astype(int)] - totals[low.astype(int)])

    together, own, theirs = (in_each_band((x * y.conj()).real) for x, y in ((a, b), (a, a), (b, b)))
    is_finer = together > LEAST_CORRELATION * np.sqrt(own * theirs)
    return float(SCALES[is_finer & (in_each_band(None) >= LEAST_FREQUENCIES)].max(initial=0))
