"""Reading a file in a process of its own, so that a parser which hangs or crashes costs one file.

A parser can hang in C, holding the GIL, where no thread can stop it. Each step has a limit: opening
the file, reading a page, writing a copy. The file as a whole has none, so it can be of any length.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from screennet.documents import Document, Page, open_document
from screennet.documents.blame import reading
from screennet.documents.isolation.readers import Reader, own_reader
from screennet.documents.pillow_settings import configure_pillow
from screennet.documents.renderers import RENDERERS
from screennet.documents.reuse import Reusable
from screennet.runtime.leftovers import IS_POSIX

# An ordinary step takes well under a second. A step's limit is `stall_seconds`, and as much again
# for each of these that it has to work through.
PIXELS_PER_LIMIT, BYTES_PER_LIMIT, PAGES_PER_LIMIT = 50_000_000, 200_000_000, 1000
# A PDF that draws endlessly takes ever more memory. While it reads a page, a reader may grow by
# this many bytes, and by more for each of the page's pixels and each of the file's bytes.
# The most measured is 43 a pixel, for a 16-bit TIFF with transparency.
PAGE_MEMORY, MEMORY_PER_PIXEL, MEMORY_PER_BYTE = 2_000_000_000, 100, 20


@contextmanager
def open_isolated(path: Path, stall_seconds: float, **options: Any) -> Iterator[Document]:
    """Like `open_document`, whose options it takes. A step that stalls raises `StalledError`."""
    if not IS_POSIX:
        configure_pillow()  # there is no reader process to keep them to
        with open_document(path, **options) as document:
            yield document
        return
    with own_reader(stall_seconds) as reader:
        yield _Isolated(reader, path.absolute(), stall_seconds, options)


class _Isolated:
    def __init__(
        self, reader: Reader, path: Path, stall_seconds: float, options: dict[str, Any]
    ) -> None:
        self._reader, self._stall_seconds = reader, stall_seconds
        with reading():
            self._size = path.stat().st_size
        self.renderer, self.numbers, self.most_pixels, self.notes = reader.ask(
            "open",
            path,
            options,
            seconds=self._limit(size=self._size),
            doing="opening it",
            memory=PAGE_MEMORY + MEMORY_PER_BYTE * self._size,
        )

    def pages(self) -> Iterator[Page]:
        seconds = self._limit(pixels=self.most_pixels, size=self._size // len(self.numbers))
        memory = PAGE_MEMORY + MEMORY_PER_PIXEL * self.most_pixels + MEMORY_PER_BYTE * self._size
        for number in self.numbers:
            yield self._next_page(seconds, f"reading page {number}", memory)
        self._next_page(self._limit(pages=len(self.numbers)), "finishing its pages")

    def shapes(self) -> list[tuple[float, float]]:
        seconds = self._limit(pixels=self.most_pixels, size=self._size, pages=len(self.numbers))
        return list(self._reader.ask("shapes", seconds=seconds, doing="measuring its pages"))

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        size = self._size + sum(path.stat().st_size for path in packed)
        # A PDF's pages are compressed by now, but some formats of image can be only as a whole.
        pixels = 0 if self.renderer in RENDERERS else self.most_pixels * len(packed)
        seconds = self._limit(pixels=pixels, size=size, pages=len(packed))
        paths = [path.absolute() for path in packed], copy.absolute()
        self._reader.ask("assemble", *paths, seconds=seconds, doing="writing a copy")

    def reusable(self) -> Reusable:
        seconds = self._limit(size=self._size, pages=len(self.numbers))
        found: Reusable = self._reader.ask("reusable", seconds=seconds, doing="finishing its pages")
        return found

    def close(self) -> None:
        """The reader closes the file when it is handed back."""

    def _next_page(self, seconds: float, doing: str, memory: float = math.inf) -> Any:
        page, notes = self._reader.ask("next_page", seconds=seconds, doing=doing, memory=memory)
        self.notes += notes
        return page

    def _limit(self, *, pixels: int = 0, size: int = 0, pages: int = 0) -> float:
        load = pixels / PIXELS_PER_LIMIT + size / BYTES_PER_LIMIT + pages / PAGES_PER_LIMIT
        return self._stall_seconds * (1 + load)
