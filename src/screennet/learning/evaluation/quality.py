"""How far a marked image is from the unmarked one."""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels

_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def psnr(first: Pixels, second: Pixels) -> float:
    return float(cv2.PSNR(first, second))


def ssim(first: Pixels, second: Pixels) -> float:
    """Return Wang and others' index, with their 11x11 Gaussian window, over all channels."""

    def mean(values: Floats) -> Floats:
        return cv2.GaussianBlur(values, (11, 11), 1.5)[5:-5, 5:-5]

    centre = float(np.mean(second))  # taken off, so that single precision is enough
    a, b = first.astype(np.float32) - centre, second.astype(np.float32) - centre
    mean_a, mean_b = mean(a), mean(b)
    variances = mean(a * a + b * b) - mean_a**2 - mean_b**2
    covariance = mean(a * b) - mean_a * mean_b
    mean_a, mean_b = mean_a + centre, mean_b + centre
    brightness = (2 * mean_a * mean_b + _C1) / (mean_a**2 + mean_b**2 + _C1)
    return float(np.mean(brightness * (2 * covariance + _C2) / (variances + _C2)))
