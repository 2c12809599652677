"""A job's own work, done with the functions that the command line and the DAGs use."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from screennet.documents.base import Note
from screennet.documents.formats import format_of
from screennet.errors import CopyBlockedError
from screennet.installation.document_names import find_recorded
from screennet.installation.ledger import Promotion, Publication
from screennet.installation.opening import Installation
from screennet.installation.promotions import release_for_marking
from screennet.marking.making import CopyFile, CopyMaker, Original
from screennet.marking.observer import Blocked
from screennet.marking.options import MarkOptions
from screennet.marking.pinned import Pinned
from screennet.runtime.digests import digest_file
from screennet.runtime.spans import spans
from screennet.service.jobs import File, MarkJob, Recorded, ServiceConfig, TraceJob
from screennet.service.locations import source_at
from screennet.service.long_jobs import Pace, weigh_pages, weigh_source
from screennet.service.work import Work
from screennet.storage import LocalLocation, Source, printable
from screennet.tracing.job import Tracer
from screennet.tracing.verdict import Verdict


class _OneCopy:
    """An `Observer` for a call, which gets its one copy or else an error."""

    def __init__(self, work: Work) -> None:
        self._pace = Pace(work)
        self._delivered: list[CopyFile] = []
        self._notes: list[Note] = []

    def copy_delivered(self, copy: CopyFile) -> None:
        self._delivered.append(copy)

    def copy_blocked(self, blocked: Blocked) -> None:
        raise CopyBlockedError(blocked.error)

    def warn(self, note: Note) -> None:
        self._notes.append(note)

    def advance(self, share: float) -> None:
        self._pace.advance(share)

    def answer(self) -> tuple[CopyFile, tuple[Note, ...]]:
        [file] = self._delivered
        return file, tuple(self._notes)


class Handlers:
    """Each job gets the keys, the release and the pages that the ledger has at that moment."""

    def __init__(self, installation: Installation, config: ServiceConfig) -> None:
        self._installation, self._config = installation, config
        self._history: list[Promotion] | None = None
        self._release = ""

    def check_ready_to_mark(self) -> None:
        """Raise unless the ledger, the keys and any model server are ready."""
        self._new_maker(self._config.options, password=None)

    def mark(self, job: MarkJob, work: Work) -> Recorded:
        source = self.source_of(job.file)
        weigh_source(work, source)
        with source.fetch() as path:
            original = Original(
                path=path,
                sha256=digest_file(path),
                written_at=source.location.written_at(source.version),
                pages=job.pages,
            )
            file, notes = self.make_copy(job, original, work)
        name = printable(source.location.address) if job.file.location else job.file.name
        recorded = self._record(job, name or original.sha256, work.check_wanted, file)
        return replace(recorded, notes=notes)

    def make_copy(
        self, job: MarkJob, original: Original, work: Work
    ) -> tuple[CopyFile, tuple[Note, ...]]:
        """Leave a copy in the job's folder. Nobody may see it until its publication is recorded."""
        maker = self._new_maker(job.options_under(self._config.options), job.file.password)
        observer = _OneCopy(work)
        for blocked in maker.screen(original.sha256, [job.recipient]).values():
            observer.copy_blocked(blocked)
        weigh_pages(work, original, job.file.password)

        def keep(files: Sequence[CopyFile]) -> list[tuple[CopyFile, CopyFile]]:
            [file] = files
            return [(file, replace(file, path=file.path.rename(job.folder / "copy")))]

        maker.make_copies(original, [job.recipient], keep, observer)
        work.has_added_pages = True
        return observer.answer()

    def trace(self, job: TraceJob) -> Verdict:
        leak, hints = self.source_of(job.file), job.hints
        installation = self._installation.refreshed()
        if hints.document:
            document = find_recorded(hints.document, installation.ledger.history)
            hints = replace(hints, document=document)
        return Tracer(installation, hints, job.file.password, case=job.case).trace(leak).verdict

    def _new_maker(self, options: MarkOptions, password: str | None) -> CopyMaker:
        installation = self._installation.refreshed()
        history = installation.ledger.promotions()
        if history != self._history:  # choosing a release reads all its files
            self._release, self._history = release_for_marking(installation).id, history
        last_entry = installation.ledger.catalogue.last_entry()
        pinned = Pinned(release=self._release, last_entry=last_entry)
        return CopyMaker(installation, options, pinned, password)

    def _record(
        self, job: MarkJob, source: str, check_wanted: Callable[[], None], file: CopyFile
    ) -> Recorded:
        sha256, path = digest_file(file.path), file.path
        check_wanted()
        publication = Publication(
            copy=file.copy,
            source=source,
            path="",
            sha256=sha256,
            keeps_text=file.keeps_text,
            caller=job.caller,
            request_id=job.request_id,
            pages=spans(job.pages),
        )
        row = self._installation.ledger.add_publication(publication, file.pages)
        media_type = format_of(path).media_type
        return Recorded(path, sha256, media_type, file.copy.document, len(file.pages), row.id)

    def source_of(self, file: File) -> Source:
        if not file.location:
            [upload] = LocalLocation(file.upload).files()
            return replace(upload, label=file.name or "upload")
        installation, limits = self._installation, self._config.limits
        store, storage = installation.store.root, installation.storage
        source = source_at(file.location, limits.allowed, store, storage)
        limits.check_bytes(source.location.size_of(source.version))
        return source
