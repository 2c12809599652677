"""A kind of photo that the shipped release reads poorly: of a page that is being scrolled.

The page moves during the exposure, which smears it up and down. `screennet.camera` takes the photo.
"""

import cv2
import numpy as np

from screennet import camera
from screennet.imaging.arrays import Pixels

# How far the page moves, in screen pixels. The page is 930 high.
SMEAR_PX = 10, 14
DISTANCE = 1700, 2400
MOST_TILT = 10, 15, 3


def photograph_scrolling(page: Pixels, seed: int) -> bytes:
    """Return the JPEG of a photo."""
    rng = np.random.default_rng(seed)
    light = (camera.screenshot(page) / np.float32(255)) ** camera.GAMMA
    smeared = cv2.blur(light, (1, int(rng.integers(*SMEAR_PX, endpoint=True))))
    screen = cv2.convertScaleAbs(smeared ** (1 / camera.GAMMA), alpha=255)
    shot = camera.Shot(rng.uniform(*DISTANCE), tuple(rng.uniform(-1, 1, 3) * MOST_TILT), seed=seed)
    photo = camera.capture(screen, shot, camera.SENSOR)
    return cv2.imencode(".jpg", photo[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
