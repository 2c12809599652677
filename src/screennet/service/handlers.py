"""A job's own work, done with the functions that the command line and the DAGs use."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from screennet.documents.base import Note
from screennet.installation.document_names import find_recorded
from screennet.installation.ledger import Promotion, Publication
from screennet.installation.opening import Installation
from screennet.installation.promotions import release_for_marking
from screennet.marking.making import Blocked, Made, Maker, Order, Original
from screennet.runtime.digests import digest_file
from screennet.runtime.spans import spans
from screennet.service.jobs import File, MarkJob, Policy, Recorded, TraceJob
from screennet.service.locations import source_at
from screennet.service.refusals import Reason, RefusalError
from screennet.storage import LocalLocation, Source, printable
from screennet.tracing.job import Tracer
from screennet.tracing.verdict import Verdict


class Handlers:
    """Each job gets the keys, the release and the pages that the ledger has at that moment."""

    def __init__(self, installation: Installation, policy: Policy) -> None:
        self._installation, self._policy = installation, policy
        self._history: list[Promotion] | None = None
        self._release = ""

    def maker(
        self, password: str | None = None, *, keep_text: bool = True, pass_on: bool = False
    ) -> Maker:
        """Raise unless the ledger, the keys and any model server are ready to mark."""
        installation, policy = self._installation.refreshed(), self._policy
        history = installation.ledger.promotions()
        if history != self._history:  # choosing a release reads all its files
            self._release, self._history = release_for_marking(installation).id, history
        look = self._release, policy.style, policy.strength
        so_far = installation.ledger.catalogue.last_entry()
        order = Order(*look, password, keep_text, policy.ink, policy.renderer, so_far, pass_on)
        return Maker(installation, order)

    def mark(self, job: MarkJob, check_wanted: Callable[[], None]) -> Recorded:
        source = self._source(job.file)
        keep_text = job.keep_text and self._policy.keep_text
        maker = self.maker(job.file.password, keep_text=keep_text, pass_on=job.pass_on)
        with source.fetch() as path:
            content, written_at = digest_file(path), source.location.written_at(source.version)
            name = printable(source.location.address) if job.file.location else job.file.name
            record = partial(self._record, job, name or content, check_wanted)
            _raise_blocked(maker.refusals(content, [job.recipient]).values())
            original = Original(path, content, written_at, job.pages)
            events = list(maker.make(original, [job.recipient], record, lambda _: check_wanted()))
        _raise_blocked(events)
        [recorded] = (event for event in events if isinstance(event, Recorded))
        return replace(recorded, notes=tuple(x for x in events if isinstance(x, Note)))

    def trace(self, job: TraceJob) -> Verdict:
        leak, hints = self._source(job.file), job.hints
        installation = self._installation.refreshed()
        if hints.document:
            document = find_recorded(hints.document, installation.ledger.history)
            hints = replace(hints, document=document)
        return Tracer(installation, hints, job.file.password).trace(leak).verdict

    def _record(
        self, job: MarkJob, source: str, check_wanted: Callable[[], None], made: Made
    ) -> Recorded:
        sha256, path = digest_file(made.file), made.file.rename(job.file.folder / "copy")
        asked = job.caller, job.request_id, spans(job.pages)
        check_wanted()
        publication = Publication(made.copy, source, "", sha256, made.keeps_text, *asked)
        row = self._installation.ledger.add_publication(publication, made.pages)
        return Recorded(path, sha256, made.copy.document, len(made.pages), row.id)

    def _source(self, file: File) -> Source:
        if not file.location:
            [upload] = LocalLocation(file.upload).files()
            return upload
        installation, policy = self._installation, self._policy
        store, storage = installation.store.root, installation.storage
        source = source_at(file.location, policy.allowed, store, storage)
        policy.check_bytes(source.location.size_of(source.version))
        return source


def _raise_blocked(events: Iterable[object]) -> None:
    for event in events:
        if isinstance(event, Blocked):
            raise RefusalError(Reason.BLOCKED, event.error)
