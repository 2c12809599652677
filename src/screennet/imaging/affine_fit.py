"""Laying a small piece of an image on another, to a fraction of a pixel."""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats

FIT_ENDS = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3


def fit_affine(piece: Floats, image: Floats, start: Floats) -> tuple[float, Floats] | None:
    """Refine a 2x3 matrix from the piece's pixels to the image's.

    Return their correlation and the new matrix, or None if the two are unrelated.
    """
    try:
        correlation, matrix = cv2.findTransformECC(  # type: ignore[call-overload]  # no mask
            piece, image, start.astype(np.float32), cv2.MOTION_AFFINE, FIT_ENDS, None, 1
        )
    except cv2.error:  # it did not converge
        return None
    return correlation, matrix
