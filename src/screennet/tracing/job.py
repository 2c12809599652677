"""Tracing leaks: find, align, read, score, clear, conclude, record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from screennet.errors import DocumentError, ScreenNetError, UsageError, failure_of
from screennet.installation.ledger.traces import Case, TraceRecord
from screennet.installation.opening import Installation
from screennet.runtime.progress import Progress
from screennet.storage import Source
from screennet.tracing.conclusion import conclude
from screennet.tracing.examine import Examination
from screennet.tracing.hints import Hints
from screennet.tracing.leak_files import LeakOpener
from screennet.tracing.lineage.clearing import clear
from screennet.tracing.logbook import Logbook
from screennet.tracing.score import Scores, score_copies
from screennet.tracing.seen import Seen
from screennet.tracing.verdict import Verdict


@dataclass(frozen=True)
class Finding:
    """A verdict, and what it rests on."""

    verdict: Verdict
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file of the leak."""
    seen: Sequence[Seen] = ()
    scores: Scores | None = None
    origins: Sequence[str] = ()
    """Every image that was examined."""
    record: TraceRecord | None = None
    """None after an error, and if the ledger is read-only."""
    error: Exception | None = None
    """Behind the verdict `error`."""


class Tracer:
    def __init__(
        self,
        installation: Installation,
        hints: Hints,
        password: str | None,
        *,
        case: Case | None = None,
        keeps_pictures: bool = False,
    ) -> None:
        self._installation, self._hints = installation, hints
        self._index, self._keeps_pictures = hints.index(installation), keeps_pictures
        self._opener = LeakOpener(installation.settings.stall_seconds, password, hints.image)
        self._logbook = Logbook(installation.ledger.traces, case or Case(), hints)

    def trace(self, leak: Source) -> Finding:
        examination = self._new_examination()
        return self._decide(examination, self._examine(leak, examination))

    def _examine(self, leak: Source, examination: Examination) -> dict[str, str]:
        """Find, align and read the pages in each image of a file. Return its name and SHA-256."""
        files: dict[str, str] = {}
        with self._recording_failure(leak.name, files), self._opener.open(leak, files) as file:
            if file.count > 1 and self._hints.corners is not None:
                raise DocumentError(
                    f"has {file.count} pages; corners are for one image, so leave them out or "
                    "trace that page as a file of its own"
                )
            for image in file.images:
                examination.examine(image)
        return files

    def _decide(self, examination: Examination, files: dict[str, str]) -> Finding:
        """Score, clear, conclude and record. Keys are first used here, after the leak is read."""
        with self._recording_failure(_joined(files), files):
            earlier = self._logbook.earlier_scores(files)
            scores = score_copies(examination.readings, examination.issued, self._installation.keys)
            scores = replace(scores, earlier_tests=earlier)
            cleared = clear(examination, scores, self._installation, files.values())
            verdict = conclude(_joined(files), examination, cleared)
        record = self._logbook.add(verdict, files, cleared.scores.tests)
        return Finding(
            verdict, files, examination.seen, cleared.scores, examination.origins, record
        )

    @contextmanager
    def _recording_failure(self, leak: str, files: dict[str, str]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            with suppress(ScreenNetError):  # the ledger may be what failed
                self._logbook.add(Verdict.failed(leak, failure_of(error)), files, scores=0)
            raise

    def trace_all(
        self, leaks: Sequence[Source], progress: Progress, *, together: bool
    ) -> Iterator[Finding]:
        """A file that fails gets the verdict `error`, and does not stop the others."""
        if self._hints.corners is not None and len(leaks) > 1:
            raise UsageError(
                f"corners are for one photo, and {len(leaks)} were given; trace them one at a time"
            )
        trace = self._trace_together if together else self._trace_each
        yield from trace(_announced(leaks, progress))
        progress("", len(leaks), len(leaks))

    def _trace_each(self, leaks: Iterator[Source]) -> Iterator[Finding]:
        for leak in leaks:
            try:
                yield self.trace(leak)
            except Exception as error:
                yield _failed(leak.name, error)

    def _trace_together(self, leaks: Iterator[Source]) -> Iterator[Finding]:
        examination, files = self._new_examination(), dict[str, str]()
        for leak in leaks:
            try:
                with examination.undone_on_error():
                    files |= self._examine(leak, examination)
            except Exception as error:
                yield _failed(leak.name, error)
        if files:
            try:
                yield self._decide(examination, files)
            except Exception as error:
                yield _failed(_joined(files), error)

    def _new_examination(self) -> Examination:
        installation = self._installation
        return Examination(
            self._index,
            installation.ledger,
            installation.store,
            installation.engines,
            self._hints,
            keeps_pictures=self._keeps_pictures,
        )


def _announced(leaks: Sequence[Source], progress: Progress) -> Iterator[Source]:
    for done, leak in enumerate(leaks):
        progress(leak.name, done, len(leaks))
        yield leak


def _joined(files: dict[str, str]) -> str:
    return " + ".join(files)


def _failed(name: str, error: Exception) -> Finding:
    return Finding(Verdict.failed(name, failure_of(error)), error=error)
