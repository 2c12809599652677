"""A simulated photo of a printout that does not lie flat, for the tests."""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey
from screennet.imaging.warps import cell_middles

# A printer leaves lighter tones blank, so the paper mark does not reach the sheet.
LIGHTEST_PRINTED = 240
DESK, SKIN, PEN = 70, 150, 40
# The photo is this many times as wide and high as the page.
FRAME = 1.3
# How far a point moves in the photo, across and down, for each unit that it rises from the desk.
PARALLAX = np.array([0.45, -0.7], np.float32)


@dataclass(frozen=True)
class Handling:
    """What was done to the sheet. Heights and slopes are in its own width."""

    curl: float = 0
    """How high its side edges rise."""
    folds: int = 0
    """Straight creases right across it."""
    crumples: int = 0
    """Short creases."""
    is_obscured: bool = False
    """Whether a shadow, a thumb and a pen's stroke lie on it."""
    seed: int = 0


def photograph_printout(page: Pixels, handling: Handling) -> Pixels:
    """Return a grey photo, in which the page has about its own number of pixels."""
    rng = np.random.default_rng(handling.seed)
    height, width = page.shape[:2]
    sheet = np.minimum(as_grey(page), LIGHTEST_PRINTED)
    if handling.is_obscured:
        stroke = np.linspace((0.15, 0.3), (0.8, 0.4), 12) + rng.normal(0, 0.02, (12, 2))
        cv2.polylines(sheet, [(stroke * (width, height)).astype(np.int32)], False, PEN, 3)
        cv2.ellipse(sheet, (0, height * 2 // 3), (width // 5, width // 16), -20, 0, 360, SKIN, -1)
    points = (cell_middles((round(FRAME * width), round(FRAME * height))) - 0.5) * FRAME
    points /= 1 + 0.15 * points[..., 1:]  # the camera leans back
    rise = _rise(points, handling, rng)
    places = (points + rise[..., None] * PARALLAX + 0.5) * (width, height) - 0.5
    photo = cv2.remap(sheet, places.astype(np.float32), None, cv2.INTER_CUBIC, borderValue=DESK)
    light = 0.85 + 0.5 * np.gradient(rise, axis=1) * width
    if handling.is_obscured:
        light *= 0.75 + 0.25 * np.tanh(60 * (points @ [0.8, 0.6] + 0.1))
    lit = cv2.GaussianBlur(photo * light, (0, 0), 0.6) + rng.normal(0, 1.5, photo.shape)
    return np.asarray(np.rint(lit).clip(0, 255), np.uint8)


def _rise(points: Floats, handling: Handling, rng: np.random.Generator) -> Floats:
    x, y = cv2.split(points)
    rise = handling.curl * (2 * x) ** 4
    for number in range(handling.folds + handling.crumples):
        (at_x, at_y), turn = rng.uniform(-0.3, 0.3, 2).tolist(), rng.uniform(0, np.pi)
        crease = np.abs((x - at_x) * float(np.cos(turn)) + (y - at_y) * float(np.sin(turn)))
        if number >= handling.folds:
            crease *= np.exp(-((x - at_x) ** 2 + (y - at_y) ** 2) / 0.12**2)
        rise = rise + (-1) ** number * 0.13 * crease
    return np.asarray(rise - rise.mean())
