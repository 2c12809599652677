"""Finding the edges of strokes, which are all that the ink mark changes."""

import math

import cv2

from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import TILE
from screennet.marks.canvas import Canvas

# A slope of fewer levels a canvas pixel than this is the paper's grain.
GRAIN_SLOPE = 2.0
STEPS_A_LEVEL = 8
"""A pixel's change is kept in a byte, as a number of steps."""


def scale_of(grey: Pixels, finest: Canvas) -> float:
    """Return the page's pixels for each canvas pixel."""
    return math.sqrt(grey.size / finest.tiles) / TILE


def rises_of(grey: Pixels, sigma: float) -> Pixels:
    """Return how many levels the blurred page rises over the two pixels around each."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return cv2.morphologyEx(cv2.GaussianBlur(grey, (0, 0), sigma), cv2.MORPH_GRADIENT, cross)
