"""Reading PDF pages as images, through PyMuPDF."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image

from screennet.arrays import Pixels
from screennet.documents.base import Note, Page, check_page_count, check_size, reading
from screennet.documents.jpeg import sparing_the_mark, standard_tables
from screennet.documents.pdf_copy import Skeleton
from screennet.errors import DocumentError

DEFAULT_DPI = 200
# Images that cover this much of a page are its scan, and set its resolution.
SCAN_COVERAGE = 0.6
JPEG_QUALITY = 85

# MuPDF draws what it can of a damaged page, and only logs these about the rest.
_CONTENT_LOST = re.compile(
    r"premature end|truncated|zlib error|jpeg error|read error|cannot (load|decode|find) "
    r"(object|image|page|xobject|jpx|jbig2)|failed to (decode|read)|is not a stream",
    re.IGNORECASE,
)

pymupdf.TOOLS.mupdf_display_errors(False)


class PdfDocument:
    renderer = "pymupdf"

    def __init__(self, path: Path, password: str | None, *, keep_text: bool) -> None:
        with reading():
            self._source = pymupdf.open(path, filetype="pdf")
            if self._source.is_repaired and not _ends_properly(path):
                raise DocumentError("truncated: the PDF stops before its end marker")
            if not self._source.needs_pass:
                password = None
            elif not password:
                raise DocumentError("protected by a password; give it with --password")
            elif not self._source.authenticate(password):
                raise DocumentError("the password is wrong")
            self.page_count: int = self._source.page_count
            check_page_count(self.page_count)
            self.notes = [Note(None, f"its copies have no {x}") for x in _left_out(self._source)]
            self._skeleton = Skeleton(self._source, password, keep_text=keep_text)

    def pages(self) -> Iterator[Page]:
        for number in range(1, self.page_count + 1):
            with reading():
                pymupdf.TOOLS.reset_mupdf_warnings()
                page = self._source[number - 1]
                # PyMuPDF's rotation matrices are wrong for odd boxes and units, so work unturned.
                rotation = page.rotation
                page.set_rotation(0)
                page = self._source.reload_page(page)
                flat = _render(page, number)
                for line in pymupdf.TOOLS.mupdf_warnings().splitlines():
                    if _CONTENT_LOST.search(line):
                        raise DocumentError(f"page {number} is damaged: {line}")
                self._skeleton.add(page, flat, rotation)
                self.notes += [Note(number, f"its copies have no {x}") for x in _not_drawn(page)]
                has_images = any("image" in kind for kind, _ in page.get_bboxlog())
                pymupdf.TOOLS.store_shrink(100)  # MuPDF would keep each decoded scan
            yield Page(
                number, np.ascontiguousarray(np.rot90(flat, -rotation // 90)), _pack, has_images
            )

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        self._skeleton.fill(packed, copy)

    def close(self) -> None:
        self._source.close()


def _ends_properly(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1024))
        return b"%%EOF" in file.read()


def _left_out(source: pymupdf.Document) -> Iterator[str]:
    if source.embfile_count():
        yield "attachments"
    if source.is_form_pdf:
        yield "form fields or signatures to interact with, only their appearance"


def _not_drawn(page: pymupdf.Page) -> Iterator[str]:
    kinds = {annotation.type[0] for annotation in page.annots()}
    if pymupdf.PDF_ANNOT_FILE_ATTACHMENT in kinds:
        yield "attachments"
    if any(a.info["content"] and a.type[0] != pymupdf.PDF_ANNOT_FREE_TEXT for a in page.annots()):
        yield "pop-up comments"


def _render(page: pymupdf.Page, number: int) -> Pixels:
    across, down = _pixels_per_point(page)
    width, height = max(1, round(page.rect.width * across)), max(1, round(page.rect.height * down))
    check_size(number, width, height)
    matrix = pymupdf.Matrix(width / page.rect.width, height / page.rect.height)
    pixmap = page.get_pixmap(matrix=matrix, colorspace=pymupdf.csRGB, alpha=False)
    rgb = np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)
    red, green, blue = rgb.transpose(2, 0, 1)
    return green.copy() if np.array_equal(red, green) and np.array_equal(blue, green) else rgb


def _pixels_per_point(page: pymupdf.Page) -> tuple[float, float]:
    """Return the resolution of the page's scan, or the default for a page that is not one."""
    default, bounds = DEFAULT_DPI / 72, page.rect
    scans = []
    for image in page.get_image_info():
        share = abs(bounds & image["bbox"]) / abs(bounds)
        a, b, c, d, _, _ = image["transform"]
        if share > 0.02:
            scales = image["width"] / math.hypot(a, b), image["height"] / math.hypot(c, d)
            scans.append((share, scales if abs(a) > abs(b) else scales[::-1]))
    if sum(share for share, _ in scans) < SCAN_COVERAGE:
        return default, default
    largest = max(share for share, _ in scans)
    across, down = max(scales for share, scales in scans if share > largest / 4)
    # Type or drawings over a coarse image make it a background, not a scan.
    has_vectors = any(kind.endswith(("fill-text", "-path")) for kind, _ in page.get_bboxlog())
    if has_vectors and max(across, down) < default:
        return default, default
    # A fax's oblong pixels are made square, so that the reference has the page's shape.
    return (across, down) if abs(across / down - 1) < 0.05 else (max(across, down),) * 2


def _pack(marked: Pixels, cell_px: float) -> bytes:
    buffer = io.BytesIO()
    tables = sparing_the_mark(standard_tables(JPEG_QUALITY), cell_px)
    Image.fromarray(marked).save(buffer, "JPEG", qtables=tables, subsampling=0, optimize=True)
    return buffer.getvalue()
