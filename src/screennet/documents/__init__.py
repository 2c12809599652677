"""Files to pages, and marked pages back to files."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from screennet.documents.base import Document, Page, reading
from screennet.documents.images import ImageDocument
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
) -> Iterator[Document]:
    """Open a PDF or an image, by its content: all its pages, or `only` some.

    Anything unusable raises `DocumentError`.
    """
    with reading(), path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise DocumentError("the file is empty")
    document: Document
    if head.lstrip().startswith(b"%PDF-") or (path.suffix.lower() == ".pdf" and b"%PDF-" in head):
        from screennet.documents.pdf import PdfDocument  # PyMuPDF is slow to import

        document = PdfDocument(path, password, renderer, only, keep_text=keep_text)
    else:
        document = ImageDocument(path, only)
    with closing(document):
        yield document
