"""Carrying pixels between a typeset page and its pictures.

The marks that change pixels see the page with nothing on it but its pictures. Their change is then
cut out for each picture, so that a leak is read against the page, as for a scan.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from screennet.documents.typeset import Picture
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize

# White is lowered to this level in a picture, so that the mark can go lighter as well as darker.
PICTURE_WHITE = 254


def pictures_alone(pictures: Sequence[Picture], size: tuple[int, int]) -> Pixels:
    """Draw the pictures in grey, on a white page of `size`."""
    page = np.full(size[::-1], 255, np.uint8)
    for picture in pictures:
        _draw(as_grey(picture.pixels), picture.to_page, page, cv2.BORDER_TRANSPARENT)
    return page


def changed(picture: Picture, change: Floats) -> Pixels:
    """Return a picture made lighter by its part of `change`, which covers the page."""
    own: Floats = np.zeros(picture.pixels.shape[:2], np.float32)
    _draw(change, cv2.invertAffineTransform(picture.to_page), own, cv2.BORDER_REPLICATE)
    own = own if picture.pixels.ndim == 2 else cv2.cvtColor(own, cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.add(np.minimum(picture.pixels, PICTURE_WHITE), own, dtype=cv2.CV_8U))


def _draw(source: Floats, to_target: Floats, target: Floats, border: int) -> None:
    """Draw one image into another. Both count their pixels from their top left corners."""
    linear, size = to_target[:, :2].astype(float), np.array(source.shape[::-1])
    scale = math.sqrt(abs(np.linalg.det(linear)))
    if scale < 0.7:  # sampling alone would alias
        smaller = np.maximum(np.rint(size * scale), 1).astype(int)
        source, linear = resize(source, tuple(smaller.tolist())), linear * size / smaller
    offset = to_target[:, 2] + linear.sum(axis=1) / 2 - 0.5  # OpenCV counts from pixels' centres
    matrix = np.column_stack([linear, offset])
    cv2.warpAffine(source, matrix, target.shape[::-1], target, cv2.INTER_LINEAR, border)
