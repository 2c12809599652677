"""Scaling a page down to a canvas, in less time than `resize` takes."""

import math

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import halved, resize

# Rows, and then columns, are averaged this many at a time. It divides every canvas's sides.
BLOCK = 8


def shrunk(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Give what `resize` gives, apart from rounding, in three fifths of the time."""
    height, width = image.shape[:2]
    if width <= size[0] or height <= size[1]:
        return resize(image, size)
    rows = image.reshape(height, -1)
    scaled = np.empty((size[1], size[0], *image.shape[2:]), np.uint8)
    bands = scaled.reshape(size[1] // BLOCK, BLOCK, -1)
    columns, across = _blocks(width, size[0])
    for band, near, down in zip(bands, *_blocks(height, size[1]), strict=True):
        turned = rows[near[0] : near[-1] + 1].astype(np.float32).T @ down.T
        means = across @ turned.reshape(width, -1).take(columns, axis=0)
        cv2.transpose(cv2.convertScaleAbs(means.reshape(-1, BLOCK)), band)
    return scaled


def roughly_shrunk(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Take a tenth as long. Sharp edges alias a little, which the mean of a few pixels hides."""
    if image.shape[1] < size[0] or image.shape[0] < size[1]:
        return resize(image, size)
    return cv2.resize(halved(image, size), size)


def _blocks(length: int, smaller: int) -> tuple[Pixels, Floats]:
    """Return the pixels that each block draws on, and their weights in each of its own."""
    scale = length / smaller
    reach = math.ceil(BLOCK * scale) + 1
    starts = (np.arange(smaller) * scale).reshape(-1, BLOCK, 1)
    near = np.minimum(starts[:, 0].astype(int), length - reach) + np.arange(reach)
    overlaps = np.minimum(starts + scale, near[:, None] + 1) - np.maximum(starts, near[:, None])
    return near, (np.maximum(overlaps, 0) / scale).astype(np.float32)
