"""An Office file, read and copied as the PDF that it converts to."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from screennet.documents.base import Note, Page, ReadOptions
from screennet.documents.blame import reading
from screennet.documents.office.conversion import convert
from screennet.documents.office.libreoffice import find_libreoffice
from screennet.documents.pdf.document import PdfDocument
from screennet.documents.reuse import Converted, Reusable
from screennet.runtime.digests import digest_file
from screennet.runtime.leftovers import scratch_folder

# The service measures a document before it marks it, so a process remembers its last conversion,
# unless the PDF is larger than this.
MOST_REMEMBERED_BYTES = 50 * 10**6

_last_converted: dict[tuple[str, Path], Converted] = {}


class OfficeDocument:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        converted = self._converted = _convert_once(path)
        with ExitStack() as opened:
            pdf = opened.enter_context(scratch_folder()) / "converted.pdf"
            pdf.write_bytes(converted.pdf)
            self._pdf = opened.enter_context(
                closing(PdfDocument(pdf, replace(options, password=None)))
            )
            self._opened = opened.pop_all()
        self.renderer, self.numbers = self._pdf.renderer, self._pdf.numbers
        self.most_pixels = self._pdf.most_pixels
        self.notes = self._pdf.notes
        self.notes += [Note(None, warning) for warning in converted.warnings]

    def pages(self) -> Iterator[Page]:
        yield from self._pdf.pages()
        self.notes = self._pdf.notes

    def shapes(self) -> list[tuple[float, float]]:
        return self._pdf.shapes()

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        self._pdf.assemble(packed, copy)

    def reusable(self) -> Reusable:
        return replace(self._pdf.reusable(), converted=self._converted)

    def close(self) -> None:
        self._opened.close()


def _convert_once(path: Path) -> Converted:
    with reading():
        key = digest_file(path), find_libreoffice()
    if not (converted := _last_converted.get(key)):
        _last_converted.clear()
        converted = convert(path)
        if len(converted.pdf) <= MOST_REMEMBERED_BYTES:
            _last_converted[key] = converted
    return converted
