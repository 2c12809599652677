"""Scaling images, and changing between grey and colour."""

import cv2

from screennet.imaging.arrays import Pixels

LONGEST_SIDE = 32_000
"""OpenCV warps no image that is longer."""

# An image that shrinks by no more than this has too little to alias to need averaging.
SLIGHT_SHRINKING = 1.2


def resize(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Scale to (width, height), without aliasing on either axis."""
    height, width = image.shape[:2]
    smaller = min(width, size[0]), min(height, size[1])
    if smaller != (width, height):
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return image if smaller == size else cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)


def resize_quickly(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Like `resize`, and a few levels from it on sharp edges. A 300 dpi page takes a sixth as long.

    That holds where halving the image leaves it just over `size`. Any other gets `resize` itself.
    """
    ratios = image.shape[1] / size[0], image.shape[0] / size[1]
    factor = 2 ** (int(min(ratios)).bit_length() - 1)
    if factor < 2 or max(ratios) > SLIGHT_SHRINKING * factor:
        return resize(image, size)
    # Given scales and not sizes, OpenCV keeps to them exactly even where a side is odd.
    for _ in range(factor.bit_length() - 1):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    across, down = (factor / ratio for ratio in ratios)
    scaled = cv2.resize(image, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
    return scaled if scaled.shape[1::-1] == size else resize(scaled, size)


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
