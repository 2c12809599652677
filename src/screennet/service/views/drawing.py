"""A copy's page as a screen should show it."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from screennet.documents import Page
from screennet.documents.isolation.document import open_isolated
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey

# For a page of type, which is then sharp at three times its size on paper. A scan keeps its own.
VIEW_DPI = 300


def draw_copy(path: Path, password: str | None, stall_seconds: float) -> Pixels:
    """Draw a copy that has one page."""
    options = {"password": password, "for_copies": False, "least_dpi": VIEW_DPI}
    with open_isolated(path, stall_seconds, **options) as copy:
        [page] = copy.pages()
    return _in_srgb(page)


def _in_srgb(page: Page) -> Pixels:
    """Tiles have no profile, so browsers take them for sRGB. A CMYK page is sRGB already."""
    is_grey = page.pixels.ndim == 2
    if page.profile and page.profile[16:20] == (b"GRAY" if is_grey else b"RGB "):
        with suppress(ImageCms.PyCMSError):  # browsers ignore a damaged profile too
            to_srgb = ImageCms.buildTransform(
                io.BytesIO(page.profile),
                ImageCms.createProfile("sRGB"),
                "L" if is_grey else "RGB",
                "RGB",
            )
            pixels: Pixels = np.asarray(to_srgb.apply(Image.fromarray(page.pixels)))
            return as_grey(pixels) if is_grey else pixels
    return page.pixels
