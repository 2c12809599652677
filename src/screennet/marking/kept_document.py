"""Opening a PDF or an Office file so that a later run does not work it out again.

The first run keeps the bytes that all copies share, each page that stays text, the warnings, and
an Office file's PDF. A later run only draws the flattened pages, and without any it reads nothing.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from screennet.documents import Document, Page
from screennet.documents.base import Note
from screennet.documents.formats import OFFICE, format_of
from screennet.documents.isolation.document import open_isolated
from screennet.documents.renderers import RENDERERS
from screennet.documents.reuse import Converted, Reusable, Template, reusable_of
from screennet.errors import ScreenNetError, ServiceError
from screennet.installation.kept_work import KeptWork
from screennet.installation.ledger import PageRecord
from screennet.installation.opening import Installation
from screennet.installation.private_store import FETCHED_AT_ONCE
from screennet.marking import kept_format
from screennet.marking.text_pages import TextPage
from screennet.runtime.digests import digest
from screennet.runtime.leftovers import scratch_folder

# It is held in memory. A page of type takes about 50 kB, and a photo as much as its pixels.
MOST_KEPT_BYTES = 200_000_000
_CONVERTED = "converted"

log = logging.getLogger(__name__)


class _Kept(NamedTuple):
    renderer: str
    numbers: Sequence[int]
    most_pixels: int
    notes: Sequence[Note]
    template: Template
    text_pages: Sequence[tuple[int, bytes]]
    renditions: Sequence[tuple[int, str]]
    """Those of the text pages' references, without which their copies could not be traced."""


@contextmanager
def open_source(
    installation: Installation, path: Path, sha256: str, **options: Any
) -> Iterator[Document]:
    """Like `open_isolated`, but LibreOffice is not run if an earlier run kept its PDF."""
    with ExitStack() as opened:
        work, warnings = KeptWork(installation, sha256), list[Note]()
        is_office = format_of(path) is OFFICE
        if is_office and (stored := work.read(_CONVERTED, _CONVERTED)):
            converted: Converted = kept_format.from_bytes(stored)
            path = opened.enter_context(scratch_folder()) / "converted.pdf"
            path.write_bytes(converted.pdf)
            warnings = [Note(None, warning) for warning in converted.warnings]
        seconds = installation.settings.stall_seconds
        document = opened.enter_context(open_isolated(path, seconds, **options))
        document.notes += warnings
        yield document


class KeptDocument:
    """A document whose pages come from `pages`, but for those that come from `kept_pages`."""

    def __init__(
        self,
        installation: Installation,
        path: Path,
        sha256: str,
        *,
        password: str | None,
        only: Collection[int],
        **options: Any,
    ) -> None:
        self._installation, self._sha256, self._opened = installation, sha256, ExitStack()
        self._open: Callable[..., Document] = lambda **more: self._opened.enter_context(
            open_source(installation, path, sha256, password=password, **options, **more)
        )
        self._work, self._reusable = KeptWork(installation, sha256), Reusable()
        self._name, self._purpose = _name_for(sorted(set(only)), options)
        self._read: list[tuple[int, bytes]] = []
        self._size = 0
        is_image = format_of(path).media_type.startswith("image/")
        self._kept = None if is_image else self._find()
        self._source: Document | _Kept = self._kept or self._open(only=only)
        self.renderer, self.numbers = self._source.renderer, self._source.numbers
        self.most_pixels = self._source.most_pixels

    @property
    def notes(self) -> list[Note]:
        return list(self._source.notes)

    def pages(self) -> Iterator[Page]:
        if not isinstance(source := self._source, _Kept):
            yield from map(self._noted, source.pages())
            self._reusable = reusable_of(source) if self.renderer in RENDERERS else Reusable()
        elif flattened := set(source.numbers).difference(n for n, _ in source.text_pages):
            yield from self._open(only=flattened, for_copies=False).pages()

    def kept_pages(self) -> Iterator[TextPage]:
        stored = self._kept.text_pages if self._kept else ()
        return (kept_format.from_bytes(page) for _, page in stored)

    def keep(self, records: Sequence[PageRecord], notes: Sequence[Note]) -> None:
        """Call this once the pages' references are in the ledger, and before any copy is issued."""
        if self._kept and not self._records_of(self._kept):
            raise ServiceError("it was purged while it was being marked; run again")
        template, converted = self._reusable.template, self._reusable.converted
        if converted:
            self._write(_CONVERTED, _CONVERTED, converted)
        if template and self._size <= MOST_KEPT_BYTES:
            texts = {number for number, _ in self._read}
            notes = [*(x for x in notes if x.page in texts and x not in self.notes), *self.notes]
            renditions = sorted({(x.number, x.rendition) for x in records if x.number in texts})
            about = self.renderer, list(self.numbers), self.most_pixels, notes
            self._write(self._name, self._purpose, _Kept(*about, template, self._read, renditions))

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        if isinstance(self._source, _Kept):
            self._source.template.fill(packed, copy)
        elif template := self._reusable.template:
            template.fill(packed, copy)
        else:
            self._source.assemble(packed, copy)

    def close(self) -> None:
        self._opened.close()

    def _noted(self, page: Page) -> Page:
        if (typeset := page.typeset) and self._size <= MOST_KEPT_BYTES:
            letters = typeset.letters  # only tracing needs their places
            letters = replace(letters, boxes=letters.boxes[:, :0], glyphs=letters.glyphs[:0])
            stored = kept_format.to_bytes(TextPage.of(page, replace(typeset, letters=letters))[0])
            self._read.append((page.number, stored))
            self._size += len(stored)
        return page

    def _find(self) -> _Kept | None:
        if not (stored := self._work.read(self._name, self._purpose)):
            return None
        kept = _Kept(*kept_format.from_bytes(stored))
        if not (records := self._records_of(kept)):
            return None
        files = {file for record in records if record.typesetting for file in record.files}
        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:  # a lost one must be made again
            return kept if all(pool.map(self._installation.store.has, files)) else None

    def _records_of(self, kept: _Kept) -> list[PageRecord]:
        """Return nothing unless the ledger still has every page."""
        numbers, catalogue = set(kept.numbers), self._installation.ledger.catalogue
        records = [x for x in catalogue.pages_of(self._sha256) if x.number in numbers]
        found = {(record.number, record.rendition) for record in records}
        is_whole = found.issuperset(kept.renditions) and numbers <= {n for n, _ in found}
        return records if is_whole else []

    def _write(self, name: str, purpose: str, value: object) -> None:
        try:
            if len(content := kept_format.to_bytes(value)) <= MOST_KEPT_BYTES:
                self._work.write(name, purpose, content)
        except (OSError, ScreenNetError) as error:  # a later run only takes longer
            log.warning("Work for later runs was not kept: %s", error)


def _name_for(only: Sequence[int], options: dict[str, Any]) -> tuple[str, str]:
    """Excerpts of several pages share 16 names, so that callers cannot fill the store with them."""
    how = digest(repr(sorted(options.items())).encode())[:16]
    pages = f"some-{digest(repr(only).encode())[0]}" if only[1:] else only[0] if only else "all"
    return f"{how}-{pages}", f"{how} {only}"
