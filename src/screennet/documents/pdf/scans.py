"""PDF pages whose scan is one JPEG."""

import io
from contextlib import suppress
from dataclasses import dataclass

import cv2
import imagecodecs
import numpy as np
import pymupdf
from PIL import JpegImagePlugin

from screennet.documents.jpeg import Quality
from screennet.documents.jpeg_damage import END
from screennet.documents.pdf.layout import Layout
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb, halved, resize

# Of what a JPEG may grow to, the image gets this much. The rest is for the page's text.
IMAGE_SHARE = 0.96
# With a smaller share of the page's pixels, a JPEG is only its background.
LEAST_PIXELS = 0.6
# In levels, the mean and the largest by which two decoders' thumbnails differ.
THUMBNAIL, MEAN_APART, MOST_APART = (8, 8), 1.0, 6


@dataclass(frozen=True)
class JpegScan:
    content: bytes
    quality: Quality

    @classmethod
    def of(cls, page: pymupdf.Page, layout: Layout) -> "JpegScan | None":
        source, (width, height) = page.parent, layout.size
        alike = [x for x in page.get_images() if [scan.size for scan in layout.scans] == [x[2:4]]]
        if len(alike) != 1 or alike[0][2] * alike[0][3] < LEAST_PIXELS * width * height:
            return None
        if "DCTDecode" in source.xref_get_key(xref := alike[0][0], "Filter")[1]:
            raw = source.xref_stream_raw(xref)
            jpeg = raw if raw.startswith(b"\xff\xd8") else source.extract_image(xref)["image"]
            with suppress(SyntaxError, OSError, KeyError):  # MuPDF reads JPEGs that Pillow cannot
                header = JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg))
                if header.size == layout.scans[0].size:
                    return cls(jpeg, Quality.like(header, IMAGE_SHARE * len(raw)))
        return None

    def as_page(self, page: pymupdf.Page, layout: Layout) -> Pixels | None:
        """Return the scan if the page shows just that, and all of it.

        MuPDF takes four times as long to decode it, and stops every other thread meanwhile.
        """
        if [kind for kind, _ in layout.painting.steps] != ["image"]:
            return None
        [scan], (width, height) = layout.scans, page.rect.br
        is_whole = np.allclose(scan.matrix, (width, 0, 0, height, 0, 0), atol=0.1)
        is_plain = scan.image.n in (1, 3) and not scan.is_masked
        if not (is_whole and is_plain and layout.size == scan.size) or _is_clipped(page):
            return None
        try:
            pixels: Pixels = imagecodecs.jpeg8_decode(self.content + END)  # which it may lack
        except imagecodecs.Jpeg8Error:
            return None
        if np.atleast_3d(pixels).shape[2] != scan.image.n:
            return None
        # A profile, a decoding table or transparency would show in a small drawing.
        size = max(layout.size[0] // 9, 1), max(layout.size[1] // 9, 1)
        ours, drawn = (
            resize(x, THUMBNAIL) for x in (halved(pixels, size), layout.painting.draw(size))
        )
        apart = cv2.absdiff(as_rgb(ours), drawn)
        return pixels if apart.mean() < MEAN_APART and apart.max() < MOST_APART else None


def _is_clipped(page: pymupdf.Page) -> bool:
    """Say whether any clip, but for one box around the whole page, could hide a part of it."""
    return any(
        len(path.get("items", ())) != 1
        or path["items"][0][0] != "re"
        or page.rect not in path["items"][0][1] + (-0.1, -0.1, 0.1, 0.1)
        for path in page.get_drawings(extended=True)
        if path["type"] == "clip"
    )
