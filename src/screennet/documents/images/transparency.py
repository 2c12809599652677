"""An image with an alpha channel: what it looks like on white, and its layers for a new look."""

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels

# With less opaque paper than this, there is too little to carry the mark.
LEAST_OPAQUE_SHARE = 0.5
NEARLY_OPAQUE = 192
# The alpha that clear parts then get. It leaves room below white for the style and the mark.
VEIL = 8
# As a share of the shorter side. Parts narrower than this are strokes, not fills.
STROKE_SHARE = 0.02


class Transparency:
    def __init__(self, layers: Pixels) -> None:
        *colours, self._alpha = cv2.split(layers)
        self.is_veiled = bool(np.mean(self._alpha >= NEARLY_OPAQUE) < LEAST_OPAQUE_SHARE)
        darkness = [cv2.multiply(_negative(one), self._alpha, scale=1 / 255) for one in colours]
        self.seen = _negative(cv2.merge(darkness))
        if self.is_veiled:
            # The source's alpha would be the page itself, unmarked, so only its fills are kept.
            side = 1 + 2 * max(round(STROKE_SHARE * min(layers.shape[:2]) / 2), 1)
            fills = cv2.morphologyEx(self._alpha, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
            self._alpha = np.maximum(fills, VEIL)

    def showing(self, marked: Pixels) -> Pixels:
        """Undo the white backing. What is wholly clear becomes white, so that it hides nothing."""
        darkness, alpha = cv2.split(_negative(marked)), self._alpha
        if self.is_veiled:
            alpha = np.max([alpha, *darkness], axis=0)
        # OpenCV's quotient by zero is zero.
        colours = [_negative(cv2.divide(one, alpha, scale=255)) for one in darkness]
        return cv2.merge([*colours, alpha])


def _negative(image: Pixels) -> Pixels:
    return cv2.bitwise_not(image)
