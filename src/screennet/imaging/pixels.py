"""Scaling images, and changing between grey and colour."""

import cv2

from screennet.imaging.arrays import Pixels

LONGEST_SIDE = 32_000
"""OpenCV warps no image that is longer."""


def resize(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Scale to (width, height), without aliasing on either axis."""
    height, width = image.shape[:2]
    smaller = min(width, size[0]), min(height, size[1])
    if smaller != (width, height):
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return image if smaller == size else cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)


def halved(image: Pixels, least: tuple[int, int]) -> Pixels:
    """Halve while it stays at least this wide and high, at a tenth of the cost of `resize`.

    An odd last row or column is lost.
    """
    while image.shape[1] >= 2 * least[0] and image.shape[0] >= 2 * least[1]:
        width, height = image.shape[1] // 2, image.shape[0] // 2
        even = image[: 2 * height, : 2 * width]
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return image


def as_rgb(image: Pixels) -> Pixels:
    return image if image.ndim == 3 else cv2.merge([image] * 3)


def as_grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def is_neutral(rgb: Pixels) -> bool:
    """Say whether the three channels are equal. A few rows settle it for most pages."""
    for step in (16, 1):
        red, green, blue = cv2.split(rgb[::step])
        if cv2.norm(red, green, cv2.NORM_INF) or cv2.norm(blue, green, cv2.NORM_INF):
            return False
    return True
