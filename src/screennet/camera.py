"""A simulated phone photo of a page on a monitor, for the demo, the tests and training.

The panel is drawn with its red, green and blue stripes, and a Bayer sensor samples it through a
lens. Moire is not painted on: it comes from that sampling.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_rgb, resize

Size = tuple[int, int]

MONITOR = 1600, 1000
SENSOR = 3264, 2448
FOCAL_PX = 2700
GAMMA = 2.2
DESKTOP_GREY = 70
GLARE = 0.01
FULL_WELL_ELECTRONS = 4000


@dataclass(frozen=True)
class Shot:
    distance: float = 1250
    """In monitor pixels: 1250 is about 33 cm."""
    tilt: tuple[float, float, float] = (8, -14, 2)
    """Degrees about the horizontal, the vertical and the lens's own axis."""
    lens_blur: float = 0.75
    """In sensor pixels. A sharper lens makes more moire."""
    seed: int = 0


def screenshot(page: Pixels) -> Pixels:
    """Return a monitor's picture of a viewer window, with the page fitted into it."""
    width, height = MONITOR
    scale = min((width - 40) / page.shape[1], (height - 70) / page.shape[0])
    shown = as_rgb(resize(page, (round(page.shape[1] * scale), round(page.shape[0] * scale))))
    screen = np.full((height, width, 3), DESKTOP_GREY, np.uint8)
    screen[:40] = 228
    for x in range(24, 200, 36):
        cv2.rectangle(screen, (x, 11), (x + 18, 29), (90, 90, 90), 2)
    top, left = 40 + (height - 40 - shown.shape[0]) // 2, (width - shown.shape[1]) // 2
    screen[top : top + shown.shape[0], left : left + shown.shape[1]] = shown
    return screen


def photograph(page: Pixels, shot: Shot = Shot()) -> bytes:
    """Return the JPEG that a phone would take of the page."""
    photo = cv2.cvtColor(capture(screenshot(page), shot, SENSOR), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def capture(screen: Pixels, shot: Shot, sensor: Size) -> Pixels:
    """Return what a sensor of that size makes of a screen."""
    rng = np.random.default_rng(shot.seed)
    light = (screen.astype(np.float32) / 255) ** GAMMA
    mosaic = np.empty(sensor[::-1], np.float32)
    for channel, sites in enumerate((((0, 0),), ((0, 1), (1, 0)), ((1, 1),))):
        seen = _through_lens(light[..., channel], channel, shot, sensor) * rng.uniform(0.52, 0.6)
        for row, column in sites:
            mosaic[row::2, column::2] = seen[row::2, column::2]
    x, y = (np.linspace(-1, 1, length, dtype=np.float32) for length in sensor)
    mosaic *= (1 - 0.1 * x**2) * (1 - 0.08 * y[:, None] ** 2)
    mosaic += GLARE
    noise = np.sqrt(mosaic / FULL_WELL_ELECTRONS) * rng.standard_normal(mosaic.shape, np.float32)

    raw = cv2.convertScaleAbs(np.maximum(mosaic + noise, 0) ** (1 / GAMMA), alpha=255)
    return cv2.GaussianBlur(cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2RGB), (0, 0), 0.7)


def rectified(screen: Pixels, shot: Shot) -> Pixels:
    """Photograph a screen with a sensor that just holds it, and lay the photo back on it."""
    size, pitch = screen.shape[1::-1], FOCAL_PX / shot.distance
    sensor = (2 * int(max(size) * pitch * 0.7),) * 2
    photo = cv2.GaussianBlur(capture(screen, shot, sensor), (0, 0), 0.3 * pitch)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(photo, projection(shot, size, sensor), size, flags=flags)


def projection(shot: Shot, screen: Size, sensor: Size) -> Floats:
    """Return the homography from the screen's pixels to the sensor's."""
    rotation = cv2.Rodrigues(np.radians(np.array(shot.tilt, float)))[0]
    centred = np.array([[1, 0, 1 / 3 - screen[0] / 2], [0, 1, 1 / 3 - screen[1] / 2], [0, 0, 1]])
    pose = np.column_stack([rotation[:, 0], rotation[:, 1], (0, 0, shot.distance)])
    lens = np.array([[FOCAL_PX, 0, sensor[0] / 2], [0, FOCAL_PX, sensor[1] / 2], [0, 0, 1]])
    return np.asarray(lens @ pose @ centred)


def _through_lens(light: Floats, channel: int, shot: Shot, sensor: Size) -> Floats:
    """Project one colour of the panel, drawn at three samples a pixel, onto the sensor."""
    height, width = light.shape
    aperture = np.zeros((3, 3), np.float32)
    aperture[:, channel] = 3.6, 3.6, 1.8  # one stripe in three, dimmer over its transistor
    panel = (light[:, None, :, None] * aperture[:, None]).reshape(3 * height, 3 * width)
    blurred = cv2.GaussianBlur(panel, (0, 0), 3 * shot.lens_blur * shot.distance / FOCAL_PX)
    from_samples = np.array([[1, 0, -1], [0, 1, -1], [0, 0, 3]]) / 3
    to_sensor = projection(shot, (width, height), sensor) @ from_samples
    return cv2.warpPerspective(blurred, to_sensor, sensor, borderValue=0.02)
