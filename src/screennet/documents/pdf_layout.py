"""What is on a PDF page, and so at which resolution to draw it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pymupdf

from screennet.documents.base import MAX_PIXELS, check_size

DEFAULT_DPI = 200
# Images that cover this much of a page are its scan, and set its resolution.
SCAN_COVERAGE = 0.6
LEAST_SHARE = 0.02
# Type on a scan that covers no more than this is a stamp or a footer, and needs only to be legible.
STAMP_SHARE, LEGIBLE_DPI = 0.03, 140
LEAST_FIGURE_PX = 96
# A picture over this much of the page is the page.
WHOLE_PAGE = 0.9


@dataclass(frozen=True)
class Layout:
    """An unturned page."""

    size: tuple[int, int]
    """In pixels."""
    paint: Sequence[tuple[str, tuple[float, ...]]]
    """The kind and box of each step in which it is painted."""
    images: Sequence[dict[str, Any]]
    scans: Sequence[tuple[int, int]]
    """The sizes of the images that set its resolution, if any do."""
    figures: Sequence[tuple[slice, slice]]
    """The rows and columns of each picture that is not the whole page, the largest first."""

    @classmethod
    def of(cls, page: pymupdf.Page) -> "Layout":
        bounds, paint = page.rect, page.get_bboxlog()
        images = page.get_image_info() if any("im" in kind for kind, _ in paint) else []
        shares = [(abs(bounds & image["bbox"]) / abs(bounds), image) for image in images]
        large = sorted((x for x in shares if x[0] > LEAST_SHARE), key=lambda pair: -pair[0])
        # A see-through image, such as a watermark, leaves what is under it on show.
        is_masked = bool(large) and large[0][1]["has-mask"]
        steps = [s for s in paint if s[0] != "fill-image"] if is_masked else paint
        scales = _scales_of_scan(large, _share_on_top(steps, bounds))
        across, down = scales or (DEFAULT_DPI / 72,) * 2
        size = max(1, round(bounds.width * across)), max(1, round(bounds.height * down))
        check_size(page.number + 1, *size)
        scans = [(image["width"], image["height"]) for _, image in large if scales]
        boxes = [(bounds & x["bbox"]) * pymupdf.Matrix(across, down) for x in images]
        return cls(size, paint, images, scans, _figures(boxes, size))

    @property
    def is_scan(self) -> bool:
        return bool(self.scans)

    @property
    def has_images(self) -> bool:
        return bool(self.images)


def most_pixels(pages: Iterable[pymupdf.Page]) -> int:
    """Estimate the largest page without drawing any, and refuse one that is over the limit."""
    most = 0
    for page in pages:
        plain = abs(page.rect) * (DEFAULT_DPI / 72) ** 2
        pixels = max([plain, *(image[2] * image[3] for image in page.get_images())])
        most = max(most, math.prod(Layout.of(page).size) if pixels > MAX_PIXELS else int(pixels))
    return most


def _figures(boxes: Iterable[pymupdf.Rect], size: tuple[int, int]) -> list[tuple[slice, slice]]:
    places = {tuple(box.irect): box.irect for box in boxes}.values()
    return [
        (slice(box.y0, box.y1), slice(box.x0, box.x1))
        for box in sorted(places, key=lambda box: -box.get_area())
        if min(box.width, box.height) >= LEAST_FIGURE_PX
        and box.get_area() < WHOLE_PAGE * math.prod(size)
    ]


def _share_on_top(paint: Sequence[tuple[str, tuple[float, ...]]], bounds: pymupdf.Rect) -> float:
    """Return how much type and drawing is not under a scan, as recognised text often is."""
    share = 0.0
    for kind, (left, top, right, bottom) in paint:
        area = max(right - left, 1) * max(bottom - top, 1) / bounds.get_area()
        if kind == "fill-image" and area >= SCAN_COVERAGE:
            share = 0
        elif kind.endswith(("fill-text", "-path")):
            share += area
    return share


def _scales_of_scan(
    images: Sequence[tuple[float, dict[str, Any]]], on_top: float
) -> tuple[float, float] | None:
    """Return a scan's pixels a point, given the largest images first with their shares."""
    if sum(share for share, _ in images) < SCAN_COVERAGE:
        return None
    across, down = max(_scales(image) for share, image in images if share > images[0][0] / 4)
    # Type or drawings over a coarse image make it a background, not a scan.
    least_dpi = DEFAULT_DPI if on_top > STAMP_SHARE else LEGIBLE_DPI if on_top else 0
    if max(across, down) < least_dpi / 72:
        return None
    # A fax's oblong pixels are made square, so that the reference has the page's shape.
    return (across, down) if abs(across / down - 1) < 0.05 else (max(across, down),) * 2


def _scales(image: dict[str, Any]) -> tuple[float, float]:
    a, b, c, d, _, _ = image["transform"]
    scales = image["width"] / math.hypot(a, b), image["height"] / math.hypot(c, d)
    return scales if abs(a) > abs(b) else scales[::-1]
