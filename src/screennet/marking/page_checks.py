"""Whether a page can carry a mark, and be found again."""

import cv2
import numpy as np

from screennet.documents import Page
from screennet.errors import DocumentError
from screennet.imaging.pixels import as_grey
from screennet.imaging.tiles import LEAST_TILE_PX
from screennet.index.features import Features
from screennet.marks.canvas import MOST_ELONGATION

# Below this many features, they cannot be relied on to place a photo of the page.
LEAST_FEATURES = 25
# A page with less ink than this, and no features, has at most a page number on it.
BLANK_INK_SHARE = 0.001
INK_CONTRAST = 24


def check_shape(page: Page) -> None:
    height, width = page.pixels.shape[:2]
    if min(width, height) < LEAST_TILE_PX and not is_blank(page):
        raise DocumentError(
            f"page {page.number} is too small to carry a mark: {width}x{height} pixels, where "
            f"each side needs {LEAST_TILE_PX}; scan it again at a higher resolution"
        )
    if max(width, height) > MOST_ELONGATION * min(width, height):
        raise DocumentError(
            f"page {page.number} is over {MOST_ELONGATION} times as long as it is wide; split it"
        )


def warning_for(page: Page, features: Features) -> str | None:
    """Warn of a blank page. In a leak, nothing but its edges can show where it lies."""
    if len(features) >= LEAST_FEATURES or not is_blank(page):
        return None
    if min(page.pixels.shape[:2]) < LEAST_TILE_PX:
        return "blank, and too small to carry a mark that can be traced"
    return "blank or nearly so: it is marked, but a leak must show its edges to be traced"


def is_blank(page: Page) -> bool:
    grey = as_grey(page.pixels)
    ink = cv2.absdiff(grey, np.full_like(grey, np.median(grey[::4, ::4]))) > INK_CONTRAST
    return bool(np.count_nonzero(ink) < BLANK_INK_SHARE * ink.size)
