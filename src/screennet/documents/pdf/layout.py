"""What is on a PDF page, and so at which resolution to draw it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import pymupdf

from screennet.documents.base import MAX_PIXELS, check_size
from screennet.documents.pdf.codes import has_fine_code
from screennet.documents.pdf.painting import LEAST_SIZE, Painting, Picture
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey
from screennet.imaging.tiles import LEAST_TILE_PX, TILE

DEFAULT_DPI, FINE_DPI, CODE_DPI, FINEST_DPI = 200, 300, 400, 600
# Pictures that cover this much of a page are its scan. Those under the second share are details.
SCAN_COVERAGE, LEAST_SHARE = 0.6, 0.02
# Type on a scan that covers no more than this is a stamp or a footer, and needs only to be legible.
STAMP_SHARE, LEGIBLE_DPI = 0.03, 140
# Type needs this many pixels an em.
LEGIBLE_EM_PX = 11
# A smaller gain in resolution is not worth resampling a scan for.
LEAST_GAIN = 1.2
# Detail does not take a page past this, where it would need gigabytes.
MOST_REFINED_PIXELS = 36_000_000
# A narrower picture is a rule or a gradient, whose resolution means nothing.
LEAST_PICTURE_PX = 16

# A picture is of type or lines if this share of its pixels stand out so far from their neighbours.
SHARP_SHARE, SHARP_CONTRAST = 0.005, 160

LEAST_FIGURE_PX = 96
# A picture over this much of the page is the page.
WHOLE_PAGE = 0.9


@dataclass(frozen=True)
class Layout:
    """An unturned page."""

    painting: Painting
    scales: tuple[float, float]
    """Pixels a point, across and down."""
    scans: Sequence[Picture]
    """The pictures that are its scan, if it is one."""

    @classmethod
    def of(cls, painting: Painting, number: int) -> "Layout":
        """Choose a resolution at which nothing that the page is known to have is blurred."""
        pictures = sorted(painting.pictures, key=lambda picture: -abs(picture.box))
        large = [picture for picture in pictures if painting.share_of(picture) > LEAST_SHARE]
        is_covered = sum(map(painting.share_of, large)) >= SCAN_COVERAGE
        scales = _scales_of_scan(painting, large) if is_covered else None
        layout = cls(painting, scales or (DEFAULT_DPI / 72,) * 2, large if scales else ())
        check_size(number, *layout.size)
        if is_covered:
            layout = layout.at_least(max(map(layout._dpi_for, pictures)))
        if min(layout.size) < (LEAST_TILE_PX if scales else TILE):  # as a label is
            layout = layout.at_least(72 * TILE / min(painting.bounds.br))
        return layout.at_least(_dpi_for_type(painting))

    def refined(self, pixels: Pixels) -> "Layout":
        """Return a finer layout if the page, as drawn at this one, has detail at its limit."""
        pictures, dpi = self.painting.pictures, 72 * min(self.scales)
        if dpi * LEAST_GAIN > CODE_DPI or len(self.painting.steps) <= len(self.scans):
            return self
        if has_fine_code(self.painting, self.scans, as_grey(pixels)):
            return self.at_least(CODE_DPI)
        wanted = [
            min(self._dpi_for(picture), FINE_DPI)
            for picture in pictures
            if self.painting.share_of(picture) > LEAST_SHARE
            and self._dpi_for(picture) >= LEAST_GAIN * dpi
            and _is_sharp(as_grey(pixels[self.area_of(picture.box)]))
        ]
        return self.at_least(max(wanted, default=0))

    @property
    def size(self) -> tuple[int, int]:
        """In pixels."""
        (width, height), (across, down) = self.painting.bounds.br, self.scales
        return max(1, round(width * across)), max(1, round(height * down))

    @property
    def is_scan(self) -> bool:
        return bool(self.scans)

    @property
    def has_images(self) -> bool:
        return bool(self.painting.pictures)

    @property
    def figures(self) -> list[tuple[slice, slice]]:
        """The rows and columns of each picture that is not the whole page, the largest first."""
        pictures = sorted(self.painting.pictures, key=lambda picture: -abs(picture.box))
        figures: list[tuple[slice, slice]] = []
        for picture in (x for x in pictures if self.painting.share_of(x) < WHOLE_PAGE):
            area = self.area_of(picture.box)
            if min(x.stop - x.start for x in area) >= LEAST_FIGURE_PX and area not in figures:
                figures.append(area)
        return figures

    def area_of(self, points: Sequence[float]) -> tuple[slice, slice]:
        """Return the rows and columns of a box."""
        box = ((self.painting.bounds & points) * pymupdf.Matrix(*self.scales)).irect
        return slice(box.y0, box.y1), slice(box.x0, box.x1)

    def _dpi_for(self, picture: Picture) -> float:
        if min(picture.size) < LEAST_PICTURE_PX:
            return 0
        is_large = self.painting.share_of(picture) > LEAST_SHARE
        return min(72 * min(picture.scales), FINEST_DPI if is_large else FINE_DPI)

    def at_least(self, dpi: float) -> "Layout":
        scale = min(dpi / 72, math.sqrt(MOST_REFINED_PIXELS / abs(self.painting.bounds)))
        is_too_small = min(self.size) < LEAST_TILE_PX
        if scale < (1 if is_too_small else LEAST_GAIN) * max(self.scales):
            return self
        return replace(self, scales=(scale, scale))


def most_pixels(pages: Iterable[pymupdf.Page]) -> int:
    """Estimate the largest page without drawing any, and refuse one that is over the limit."""
    most = 0
    for page in pages:
        plain = abs(page.rect) * (DEFAULT_DPI / 72) ** 2
        pixels = max([plain, *(image[2] * image[3] for image in page.get_images())])
        if pixels > MAX_PIXELS:
            pixels = math.prod(Layout.of(Painting.of(page), page.number + 1).size)
        most = max(most, int(pixels))
    return most


def _scales_of_scan(painting: Painting, large: Sequence[Picture]) -> tuple[float, float] | None:
    """Return a scan's pixels a point, given its pictures with the largest first."""
    main = [picture for picture in large if abs(picture.box) > abs(large[0].box) / 4]
    across, down = max(picture.scales for picture in main)
    # Anything over a coarse picture makes it a background, not a scan.
    on_top = _share_on_top(painting, main)
    least_dpi = DEFAULT_DPI if on_top > STAMP_SHARE else LEGIBLE_DPI if on_top else 0
    if max(across, down) < least_dpi / 72:
        return None
    # A fax's oblong pixels are made square, so that the reference has the page's shape.
    return (across, down) if abs(across / down - 1) < 0.05 else (max(across, down),) * 2


def _share_on_top(painting: Painting, scans: Sequence[Picture]) -> float:
    """Return how much else is painted, and not under a scan as recognised text often is."""
    own, share = {picture.step for picture in scans}, 0.0
    last = _last_covering_step(painting, scans)
    for step, (kind, (left, top, right, bottom)) in enumerate(painting.steps):
        if step > last and step not in own and kind != "shade":
            share += max(right - left, 1) * max(bottom - top, 1) / abs(painting.bounds)
    return share


def _last_covering_step(painting: Painting, pictures: Sequence[Picture]) -> int:
    """A see-through picture, such as a watermark, leaves what is under it on show."""
    solid = (x for x in pictures if not x.is_stencil and not x.is_masked)
    return max((x.step for x in solid if painting.share_of(x) >= SCAN_COVERAGE), default=-1)


def _dpi_for_type(painting: Painting) -> float:
    last = _last_covering_step(painting, painting.pictures)
    sizes = (size for run in painting.runs if run.step > last for size in run.word_sizes())
    smallest = min((size for size in sizes if size >= LEAST_SIZE), default=math.inf)
    return min(72 * LEGIBLE_EM_PX / smallest, CODE_DPI)


def _is_sharp(grey: Pixels) -> bool:
    edges = cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S))
    return bool(np.count_nonzero(edges >= SHARP_CONTRAST) > SHARP_SHARE * grey.size)
