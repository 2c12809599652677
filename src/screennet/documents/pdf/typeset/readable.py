"""Which letters a photo of the whole page shows well enough to tell how they have moved."""

import math

import numpy as np

from screennet.documents.pdf.painting import Box
from screennet.documents.typeset import LEAST_LETTERS
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey

# As a share of the root of the page's area: 5 points on A4. A slide whose only long text was of
# 4 points, or was a light grey, did not trace from a simulated photo.
LEAST_EM, LEAST_CONTRAST = 0.007, 60
# Type down to this share of that size still does, if there are so many times the letters.
SMALL_EM, MANY = 0.7, 5
# A letter's contrast is taken from so many points each way, in its box and a point around it.
SAMPLES = 7


def are_readable(boxes: Floats, ems: Floats, bounds: Box, pixels: Pixels) -> Pixels:
    """`boxes` and `ems` are in the points of the page that `pixels` shows."""
    grey, steps = as_grey(pixels), np.linspace(0, 1, SAMPLES)
    starts, ends = boxes[:, :2, None] - 1, boxes[:, 2:, None] + 1
    size = np.reshape(grey.shape[::-1], (2, 1))
    places = (starts + (ends - starts) * steps) * size / np.reshape(bounds[2:], (2, 1))
    xs, ys = places.clip(0, size - 1).astype(int).transpose(1, 0, 2)
    is_clear = np.ptp(grey[ys[:, :, None], xs[:, None, :]], axis=(1, 2)) >= LEAST_CONTRAST
    least = LEAST_EM * math.sqrt(bounds[2] * bounds[3])
    with_small: Pixels = is_clear & (ems >= SMALL_EM * least)
    return with_small if with_small.sum() >= MANY * LEAST_LETTERS else is_clear & (ems >= least)
