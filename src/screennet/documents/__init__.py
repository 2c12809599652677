"""Files to pages, and marked pages back to files."""

import re
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from screennet.documents.base import PDF_HEAD_BYTES, Document, Page, reading
from screennet.documents.images.document import ImageDocument
from screennet.documents.renderers import PYMUPDF
from screennet.errors import DocumentError

__all__ = ["Document", "Page", "open_document"]


@contextmanager
def open_document(
    path: Path,
    *,
    password: str | None = None,
    keep_text: bool = True,
    renderer: str = PYMUPDF,
    only: Collection[int] = (),
    for_copies: bool = True,
) -> Iterator[Document]:
    """Open a PDF or an image, by its content: all its pages, or `only` some.

    If it is not `for_copies`, only its pixels are read, which is quicker.
    Anything unusable raises `DocumentError`.
    """
    with reading(), path.open("rb") as file:
        head = file.read(PDF_HEAD_BYTES)
    if not head:
        raise DocumentError("the file is empty")
    document: Document
    if _is_pdf(head, path):
        from screennet.documents.pdf.document import PdfDocument  # PyMuPDF is slow to import

        document = PdfDocument(
            path, password, renderer, only, keep_text=keep_text, for_copies=for_copies
        )
    else:
        document = ImageDocument(path, only)
    with closing(document):
        yield document


def _is_pdf(head: bytes, path: Path) -> bool:
    """Web servers put text before a PDF's header. After other bytes, it may be in an archive."""
    before, header, _ = head.partition(b"%PDF-")
    is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", before.strip(b"\0"))
    return bool(header) and (is_text or path.suffix.lower() == ".pdf")
