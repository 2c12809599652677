"""Files to pages, and marked pages back to files."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from screennet.documents.base import Document, Page, ReadOptions
from screennet.documents.formats import format_of
from screennet.documents.renderers import PYMUPDF

__all__ = ["Document", "Page", "open_document"]


@contextmanager
def open_document(
    path: Path,
    *,
    password: str | None = None,
    keep_text: bool = True,
    flatten: bool = True,
    least_letters: int = 0,
    keep_tags: bool = False,
    renderer: str = PYMUPDF,
    only: Collection[int] = (),
    for_copies: bool = True,
    least_dpi: float = 0,
) -> Iterator[Document]:
    """Open a file in this process, whatever its format. `ReadOptions` explains the options.

    Anything unusable raises `DocumentError`. Users' files go through `open_isolated` instead, which
    survives a parser's crash, and is not held to Pillow's own limit on pixels.
    """
    options = ReadOptions(
        password=password,
        keep_text=keep_text,
        flatten=flatten,
        least_letters=least_letters,
        keep_tags=keep_tags,
        renderer=renderer,
        only=only,
        for_copies=for_copies,
        least_dpi=least_dpi,
    )
    with closing(format_of(path).open(path, options)) as document:
        yield document
