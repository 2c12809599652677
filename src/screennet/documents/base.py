"""What every kind of document offers."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from screennet.documents.typeset import Typeset
from screennet.errors import DocumentError, TooLargeError
from screennet.imaging.arrays import Pixels

MAX_PIXELS = 250_000_000
MAX_PAGES = 10_000
PDF_HEAD_BYTES = 8192
"""A PDF's header is looked for in so many bytes."""

Pack = Callable[[Pixels, Path], None]
"""Compresses a marked version of a page into a file. Threads may share one."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """A format ignores those that mean nothing to it."""

    password: str | None
    keep_text: bool
    """Whether copies keep the text that can be searched and selected."""
    flatten: bool
    """Whether every page of a PDF's copy is one picture, even if it could stay text."""
    least_letters: int = 0
    """A PDF page with fewer that can be read is flattened, unless much of it is pictures."""
    keep_tags: bool
    """If false, a flattened PDF's copy is written as schemes 1 and 2 have it, without tags."""
    renderer: str
    only: Collection[int]
    """The numbers of the pages to read. If it is empty, all are read."""
    for_copies: bool
    """If false, only the pixels are read, which is quicker."""
    least_dpi: float = 0
    """For a PDF page that is not a scan. Marking leaves it at 0, or its references would change."""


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
    typeset: Typeset | None = None
    """If the page stays text, this writes its copies, and `packer` is not used."""
    profile: bytes | None = None
    """The ICC profile of the file that the pixels came from."""
    packs_rgbx: bool = False
    """Whether a `Pack` also takes colour that is padded to four channels, and is quicker then."""


@dataclass(frozen=True)
class Note:
    """Something of the source that its copies do not keep."""

    page: int | None
    message: str


class Document(Protocol):
    renderer: str
    numbers: Sequence[int]
    """The numbers that the chosen pages have in the file, from 1."""
    most_pixels: int
    """An estimate of the largest page's pixels, made before any page is read."""
    notes: list[Note]
    """Complete once `pages` has been read to its end."""

    def pages(self) -> Iterator[Page]:
        """Yield the pages, holding one at a time. They can be read only once."""

    def shapes(self) -> list[tuple[float, float]]:
        """Return each upright page's width and height, in pixels at `least_dpi` if it has none.

        This is quicker than reading the pages, and is called instead of that.
        """

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        """Write a copy from each page's packed file, which this may use up."""

    def close(self) -> None: ...


def check_size(number: int, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLargeError(
            f"page {number} is {width}x{height}, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; reduce its size or resolution"
        )


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise TooLargeError(f"is over the limit of {MAX_PAGES:,} pages; split it")
    if not count:
        raise DocumentError("has no pages; check that it is the right file")


def choose_pages(count: int, only: Collection[int]) -> Sequence[int]:
    check_page_count(count)
    for number in only:
        if not 1 <= number <= count:
            raise DocumentError(
                f"has no page {number}: its pages are 1 to {count}; choose among those"
            )
    return sorted(set(only)) or range(1, count + 1)
