"""A view's work in the workers. Each page is marked as a copy of that page alone, then drawn."""

from dataclasses import dataclass, replace
from pathlib import Path

from screennet.documents.base import Note
from screennet.errors import SourceChangedError
from screennet.installation.ledger import Publication
from screennet.installation.ledger.records import VIEW_PATH
from screennet.marking.kept_document import open_source
from screennet.marking.making import CopyFile, Original
from screennet.runtime.digests import digest_file
from screennet.runtime.spans import spans
from screennet.service.jobs import MarkJob
from screennet.service.views.drawing import VIEW_DPI, draw_copy
from screennet.service.views.pyramid import PyramidFile, Size
from screennet.service.work import Work
from screennet.storage import LocalLocation, printable


@dataclass(frozen=True, kw_only=True)
class _ViewJob:
    marking: MarkJob
    """Its `pages` are all that the view may show."""
    is_long = False

    @property
    def folder(self) -> Path:
        return self.marking.folder

    def _fetch(self, work: Work) -> tuple[Original, str]:
        """Return the source and its address. One that is downloaded stays in the job's folder."""
        source = work.handlers.source_of(self.marking.file)
        with source.fetch() as path:
            if not isinstance(source.location, LocalLocation):
                path = path.rename(self.folder / path.name)
        written_at = source.location.written_at(source.version)
        original = Original(path=path, sha256=digest_file(path), written_at=written_at)
        return original, printable(source.location.address)

    def _measure(self, original: Original, work: Work) -> tuple[list[int], list[Size]]:
        """Return the pages' numbers and shapes. A page alone gets none: its own size will do."""
        with open_source(
            work.installation,
            original.path,
            original.sha256,
            password=self.marking.file.password,
            only=self.marking.pages,
            for_copies=False,
            least_dpi=VIEW_DPI,
        ) as document:
            numbers = list(document.numbers)
            shapes = document.shapes() if len(numbers) > 1 else []
        return numbers, [(max(1, round(across)), max(1, round(down))) for across, down in shapes]

    def _mark(
        self, original: Original, number: int, work: Work
    ) -> tuple[CopyFile, tuple[Note, ...]]:
        return work.handlers.make_copy(self.marking, replace(original, pages=[number]), work)

    def _draw(self, file: CopyFile, work: Work) -> PyramidFile:
        stall_seconds = work.installation.settings.stall_seconds
        pixels = draw_copy(file.path, self.marking.file.password, stall_seconds)
        return PyramidFile.write(pixels, self.folder / "pyramid")


@dataclass(frozen=True, kw_only=True)
class Opened:
    publication_id: int
    record: Publication
    numbers: list[int]
    shapes: list[Size]
    first_page: PyramidFile
    original: Original
    notes: tuple[Note, ...]


class OpeningJob(_ViewJob):
    """Marks the first page, which shows that the document can be marked, and records the view."""

    def run(self, work: Work) -> Opened:
        original, address = self._fetch(work)
        numbers, shapes = self._measure(original, work)
        file, notes = self._mark(original, numbers[0], work)
        first_page = self._draw(file, work)
        record = Publication(
            copy=file.copy,
            source=address,
            path=VIEW_PATH,
            sha256=digest_file(file.path),
            keeps_text=False,
            caller=self.marking.caller,
            request_id=self.marking.request_id,
            pages=spans(file.pages),
        )
        work.check_wanted()
        return Opened(
            publication_id=work.installation.ledger.add_publication(record, file.pages).id,
            record=record,
            numbers=numbers,
            shapes=shapes,
            first_page=first_page,
            original=original,
            notes=notes,
        )


@dataclass(frozen=True, kw_only=True)
class _LaterJob(_ViewJob):
    document: str
    """The hash that the source had when the view was opened."""
    kept: Original | None
    """From an earlier job, if that downloaded it."""

    def _same_original(self, work: Work) -> Original:
        original = self.kept or self._fetch(work)[0]
        if original.sha256 != self.document:
            raise SourceChangedError("changed after the view was opened")
        return original


@dataclass(frozen=True, kw_only=True)
class PageJob(_LaterJob):
    number: int

    def run(self, work: Work) -> tuple[PyramidFile, Original]:
        original = self._same_original(work)
        file, _ = self._mark(original, self.number, work)
        return self._draw(file, work), original


class ShapesJob(_LaterJob):
    def run(self, work: Work) -> tuple[list[Size], Original]:
        original = self._same_original(work)
        shapes = self._measure(original, work)[1]
        original.check_unchanged()
        return shapes, original
