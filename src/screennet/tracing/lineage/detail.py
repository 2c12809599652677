"""How small a figure a leak could have been taken from, going by the detail that it has."""

from dataclasses import dataclass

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
# If a figure's rows and columns are known, the band can begin just past them. Figures of training
# scans correlated by up to 0.57 in this one.
UPRIGHT_BAND = 0.55, 0.72
LEAST_FREQUENCIES = 300
TAPER_PX = 17
# A slanted photo is sharp and well aligned only in part, so blocks of it are measured too.
BLOCKS_EACH_WAY, BLOCKS_THAT_AGREE = 3, 3
_RINGS = 512


class Detail:
    """How well a leak matches its page at each frequency, in some `cells`.

    `seen` is the leak as it lies on the canvas image `page`. A figure's scale is its pixels for
    each canvas pixel.
    """

    def __init__(self, seen: Pixels, page: Pixels, in_view: Pixels, cells: Pixels) -> None:
        left, top, width, height = cv2.boundingRect(cells.astype(np.uint8))
        self._whole, self._blocks = _Match.of(seen, page, in_view, cells), []
        for rows in np.array_split(np.arange(top, top + height), BLOCKS_EACH_WAY):
            for columns in np.array_split(np.arange(left, left + width), BLOCKS_EACH_WAY):
                block = np.zeros_like(cells)
                block[np.ix_(rows, columns)] = True
                self._blocks.append(_Match.of(seen, page, in_view, cells & block))

    @property
    def least_scale(self) -> float:
        """Of a figure that could give this detail, whichever way it is turned."""
        in_blocks = sorted(block.least_scale() for block in self._blocks)
        return max(self._whole.least_scale(), in_blocks[-BLOCKS_THAT_AGREE])

    def is_beyond(self, scales: Floats) -> bool:
        """Say whether it is too fine for an upright figure with these scales, across and down."""
        in_blocks = sum(block.is_beyond(scales) for block in self._blocks)
        is_measured = scales.max() <= SCALES[-1]
        return bool(
            is_measured and (self._whole.is_beyond(scales) or in_blocks >= BLOCKS_THAT_AGREE)
        )


@dataclass(frozen=True)
class _Match:
    """Each array has a value for every frequency, in cycles for each canvas pixel."""

    across: Floats
    down: Floats
    products: Floats
    """(3, n): the leak's spectrum times the page's, and each times itself."""

    @classmethod
    def of(cls, seen: Pixels, page: Pixels, in_view: Pixels, cells: Pixels) -> "_Match":
        mask = cv2.resize(
            cells.astype(np.uint8), in_view.shape[::-1], interpolation=cv2.INTER_NEAREST
        )
        left, top, width, height = cv2.boundingRect(mask & in_view)
        if min(width, height) < TAPER_PX:
            return cls(np.empty(0), np.empty(0), np.empty((3, 0)))
        box, taper = np.s_[top : top + height, left : left + width], (TAPER_PX, TAPER_PX)
        inner = cv2.erode((mask & in_view)[box], np.ones(taper), borderValue=0)
        window = cv2.blur(inner.astype(np.float32), taper)
        rows, columns = map(cv2.getOptimalDFTSize, (height, width))

        def spectrum_of(image: Pixels) -> Floats:
            grey = as_grey(image[box]).astype(np.float32)
            detail = (grey - cv2.blur(grey, taper)) * window
            # Without a norm, numpy works in double precision, which takes five times as long.
            spectrum = np.fft.rfft2(detail, (rows, columns), norm="ortho").ravel()
            # Evened out, since a small figure can still alias the strong frequency of its lines.
            return np.asarray(spectrum / np.sqrt(np.abs(spectrum) + 1e-9))

        a, b = spectrum_of(seen), spectrum_of(page)
        frequencies = np.meshgrid(np.fft.rfftfreq(columns), np.abs(np.fft.fftfreq(rows)))
        across, down = (one.ravel().astype(np.float32) for one in frequencies)
        return cls(
            across, down, np.array([(x * y.conj()).real for x, y in ((a, b), (a, a), (b, b))])
        )

    def least_scale(self) -> float:
        rings = (np.hypot(self.across, self.down) * _RINGS).astype(int)
        low, high = np.outer(BAND, SCALES * _RINGS).astype(int)
        totals = np.cumsum([np.bincount(rings, x, _RINGS) for x in (*self.products, None)], axis=1)
        return float(SCALES[_are_alike(*(totals[:, high] - totals[:, low]))].max(initial=0))

    def is_beyond(self, scales: Floats) -> bool:
        across, down, (low, high) = self.across / scales[0], self.down / scales[1], UPRIGHT_BAND
        in_band = (np.maximum(across, down) > low) & (np.hypot(across, down) < high)
        together, own, theirs = self.products[:, in_band].sum(axis=1)
        return bool(_are_alike(together, own, theirs, in_band.sum()))


def _are_alike(together: Floats, own: Floats, theirs: Floats, count: Floats) -> Pixels:
    is_correlated = together > LEAST_CORRELATION * np.sqrt(np.maximum(own * theirs, 0))
    return np.asarray(is_correlated & (count >= LEAST_FREQUENCIES))
