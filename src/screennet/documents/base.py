"""What every kind of document offers."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from screennet.errors import DocumentError, TooLargeError
from screennet.imaging.arrays import Pixels

MAX_PIXELS = 250_000_000
MAX_PAGES = 10_000
PDF_HEAD_BYTES = 8192
"""A PDF's header is looked for in so many bytes."""

Pack = Callable[[Pixels, Path], None]
"""Compresses a marked version of a page into a file. Threads may share one."""


@dataclass(frozen=True)
class Page:
    """A page as a reader sees it: upright, opaque, 8 bits deep, at its own resolution."""

    number: int
    pixels: Pixels
    packer: Callable[[float], Pack]
    """Takes the size of the mark's cells in pixels. Only copies that look alike share a `Pack`."""
    has_images: bool = True
    """False for a PDF page of nothing but type and drawings."""
    figures: Sequence[Pixels] = ()
    """The pictures on a PDF page, from about 100 pixels a side, the largest first."""


@dataclass(frozen=True)
class Note:
    """Something of the source that its copies do not keep."""

    page: int | None
    message: str


class Document(Protocol):
    renderer: str
    numbers: Sequence[int]
    """Those of the pages that were chosen, as the file counts them."""
    most_pixels: int
    """About as many as the largest page has, known before any is read."""
    notes: list[Note]
    """Complete once `pages` has been read to its end."""

    def pages(self) -> Iterator[Page]:
        """Yield the pages, holding one at a time. They can be read only once."""

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        """Write a copy from each page's packed file, which this may use up."""

    def close(self) -> None: ...


@contextmanager
def reading() -> Iterator[None]:
    """Blame the file for whatever a parser raises: damaged files raise errors of every type."""
    try:
        yield
    except (DocumentError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise DocumentError(f"cannot be read: {error.strerror}") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise DocumentError(f"damaged or truncated: {cause}") from error


def check_size(number: int, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLargeError(
            f"page {number} is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise TooLargeError(f"is over the limit of {MAX_PAGES:,} pages; split it")
    if not count:
        raise DocumentError("has no pages")


def choose_pages(count: int, only: Collection[int]) -> Sequence[int]:
    check_page_count(count)
    for number in only:
        if not 1 <= number <= count:
            raise DocumentError(f"has no page {number}: its pages are 1 to {count}")
    return sorted(set(only)) or range(1, count + 1)
