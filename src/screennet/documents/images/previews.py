"""Telling a page from a preview or a map of another, in a file that does not say which it is."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from PIL import Image

from screennet.documents.base import Note
from screennet.documents.images.image_file import Size
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey
from screennet.imaging.tiles import LEAST_TILE_PX

# Each halving rounds the sides, up or down.
SIDE_ROUNDING = 2
# In pixels of the smaller image. It evens out the ways in which programs scale.
BLUR = 1.5
# Different pages of type in one layout correlate at up to 0.95.
LEAST_CORRELATION = 0.97
# For an image too small to be a page.
LEAST_THUMBNAIL_CORRELATION = 0.5
# In levels, anywhere. Two fillings of one form correlate well, but differ by more than this.
MOST_DIFFERENCE = 32
FLAT = 1.0
"""The deviation below which an image is blank."""


def previews_among(sizes: Sequence[Size], look: Callable[[int], Pixels]) -> Iterator[int]:
    """Yield the place of each image that only repeats, at a smaller size, one that is near it.

    `look` decodes an image, which is needed only where the sizes allow such a repeat.
    """
    page = 0
    for place, size in enumerate(sizes):
        near = dict.fromkeys(n for n in (place - 1, page, place + 1) if 0 <= n < len(sizes))
        larger = (n for n in near if _is_scaled_down(size, sizes[n]))
        if any(_shows_the_same(look(place), look(n)) for n in larger):
            yield place
        else:
            page = place


def extras_of_photo(sizes: Sequence[Size], look: Callable[[int], Pixels]) -> set[int]:
    """Return the places of the first image's previews, and of its maps of depth or brightness."""

    def is_map(place: int) -> bool:
        is_small = _is_scaled_down(sizes[place], sizes[0]) and 2 * sizes[place][0] <= sizes[0][0]
        return is_small and look(place).ndim == 2 and look(0).ndim == 3

    maps = set(filter(is_map, range(1, len(sizes))))
    return (maps | set(previews_among(sizes, look))) - {0}


def note_on(indexes: Sequence[int]) -> list[Note]:
    """A guess is never silent."""
    numbers = ", ".join(str(index + 1) for index in sorted(indexes))
    which = f"image{'s' * (len(indexes) > 1)} {numbers}"
    message = f"its copies leave out {which}, taken for a smaller version of another"
    return [Note(None, message)] if indexes else []


def _is_scaled_down(size: Size, other: Size) -> bool:
    (short, long), (other_short, other_long) = sorted(size), sorted(other)
    is_alike = abs(short - other_short * long / other_long) <= SIDE_ROUNDING
    # One page scanned twice can differ by a few pixels.
    return is_alike and long <= 0.9 * other_long


def _shows_the_same(small: Pixels, large: Pixels) -> bool:
    is_thumbnail = min(small.shape[:2]) < LEAST_TILE_PX
    seen = _blurred(as_grey(small))
    for scaled in map(_blurred, _scalings(as_grey(large), *seen.shape)):
        is_close = cv2.absdiff(seen, scaled).max() <= MOST_DIFFERENCE
        is_blank = min(seen.std(), scaled.std()) < FLAT  # a blank page is still a page
        correlation = 0 if is_blank else cv2.matchTemplate(seen, scaled, cv2.TM_CCOEFF_NORMED).max()
        if is_close and correlation >= LEAST_CORRELATION:
            return True
        if is_thumbnail and (is_close or correlation >= LEAST_THUMBNAIL_CORRELATION):
            return True
    return False


def _scalings(large: Pixels, height: int, width: int) -> Iterator[Pixels]:
    """Yield what programs make of an image: by averaging, or by taking every so many pixels."""
    for way in (cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_NEAREST):
        yield cv2.resize(large, (width, height), interpolation=way)
    yield np.asarray(Image.fromarray(large).resize((width, height), Image.Resampling.NEAREST))
    step = max(round(len(large) / height), 1)
    for stepped in (np.asarray(Image.fromarray(large).reduce(step)), large[::step, ::step]):
        if len(stepped) >= height and stepped.shape[1] >= width:
            yield np.ascontiguousarray(stepped[:height, :width])
    if step == 2:
        yield cv2.resize(cv2.pyrDown(large), (width, height))


def _blurred(grey: Pixels) -> Floats:
    return cv2.GaussianBlur(grey.astype(np.float32), (0, 0), BLUR)
