"""The formats that ScreenNet reads and writes. A new one is a module or folder, and a row here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import UnidentifiedImageError

from screennet.documents.base import PDF_HEAD_BYTES, Document, ReadOptions
from screennet.documents.blame import reading
from screennet.documents.images.avif import AvifFile
from screennet.documents.images.bmp import BmpFile
from screennet.documents.images.document import ImageDocument
from screennet.documents.images.gif import GifFile
from screennet.documents.images.heic import HeicFile
from screennet.documents.images.image_file import ImageFile
from screennet.documents.images.jpeg2000 import Jpeg2000File
from screennet.documents.images.jpeg_file import JpegFile
from screennet.documents.images.png import PngFile
from screennet.documents.images.tiff_file import TiffFile
from screennet.documents.images.webp import WebpFile
from screennet.documents.office.kinds import is_office
from screennet.documents.video import VIDEO_START, VideoDocument
from screennet.errors import DocumentError

IMAGE_HEAD_BYTES = 48
"""An image's format shows in this many bytes."""


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[bytes, Path], bool]
    """Takes a file's first bytes, and its path."""
    open: Callable[[Path, ReadOptions], Document]
    """The document reads the file's pages, and writes its copies."""
    media_type: str = "application/octet-stream"
    """Of a copy in this format."""


def _is_pdf(head: bytes, path: Path) -> bool:
    """Allow text before the header, which some web servers add.

    After binary data, the header may be that of a PDF inside an archive, so the name decides.
    """
    before, header, _ = head.partition(b"%PDF-")
    is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", before.strip(b"\0"))
    return bool(header) and (is_text or path.suffix.lower() == ".pdf")


def _open_pdf(path: Path, options: ReadOptions) -> Document:
    from screennet.documents.pdf.document import PdfDocument  # PyMuPDF is slow to import

    return PdfDocument(path, options)


def _open_office(path: Path, options: ReadOptions) -> Document:
    from screennet.documents.office.document import OfficeDocument

    return OfficeDocument(path, options)


def _image(name: str, subtype: str, start: bytes, kind: Callable[[Path], ImageFile]) -> Format:
    """Make the row of an image format, whose files begin with the pattern `start`."""

    def open_file(path: Path) -> ImageFile:
        try:
            return kind(path)
        except UnidentifiedImageError:
            raise _unsupported() from None

    return Format(
        name,
        matches=lambda head, _: bool(re.match(start, head[:IMAGE_HEAD_BYTES], re.DOTALL)),
        open=lambda path, options: ImageDocument(open_file, path, options.only),
        media_type=f"image/{subtype}",
    )


_AVIF = rb"....ftyp(avi[fs]|m[is]f1(....)+avi[fs])"

OFFICE = Format("Word, Excel, PowerPoint, OpenDocument", is_office, _open_office)

# A file has the format of the first row that matches it.
FORMATS = (
    OFFICE,
    Format("PDF", _is_pdf, _open_pdf, "application/pdf"),
    _image("PNG", "png", rb"\x89PNG", PngFile),
    _image("JPEG", "jpeg", rb"\xff\xd8\xff", JpegFile),
    _image("TIFF", "tiff", rb"(II|MM)(\0[*+]|[*+]\0)", TiffFile),
    _image("JPEG 2000", "jp2", rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", Jpeg2000File),
    _image("WebP", "webp", rb"RIFF....WEBP", WebpFile),
    _image("HEIC", "heic", rb"(?!%b)....ftyp(he[iv][cxms]|m[is]f1)" % _AVIF, HeicFile),
    _image("AVIF", "avif", _AVIF, AvifFile),
    _image("GIF", "gif", rb"GIF8[79]a", GifFile),
    _image("BMP", "bmp", rb"BM.{13}\0\0\0", BmpFile),
    Format(
        "a video to trace",
        lambda head, _: bool(re.match(VIDEO_START, head, re.DOTALL)),
        VideoDocument,
    ),
)


def format_of(path: Path) -> Format:
    with reading(), path.open("rb") as file:
        head = file.read(PDF_HEAD_BYTES)  # no format needs more
    if not head:
        raise DocumentError("the file is empty; fetch it again")
    for known in FORMATS:
        if known.matches(head, path):
            return known
    if path.name.startswith("~$"):
        raise DocumentError(
            "is the lock file that Office keeps beside an open document; give the document itself"
        )
    raise _unsupported()


def _unsupported() -> DocumentError:
    *others, last = (known.name for known in FORMATS)
    return DocumentError(
        f"unsupported format, or a damaged header: expected {', '.join(others)} or {last}. "
        "If it is another kind of document, convert it to PDF"
    )
