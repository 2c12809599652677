"""Marking many sources into a folder, in one process."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence

from screennet.documents.base import Note
from screennet.errors import Fault, failure_of, fault_of
from screennet.index.segment_store import update_index
from screennet.marking.making import CopyMaker
from screennet.marking.observer import Blocked
from screennet.marking.publishing import Publisher, lock_name
from screennet.marking.recipients.audience import Audience
from screennet.marking.recipients.ids import Recipient
from screennet.marking.result import Failure, IssuedCopy, MarkResult, MarkWarning
from screennet.runtime.progress import Progress, Tally
from screennet.runtime.threads import in_parallel
from screennet.storage import Location, Source

# Each has a reader process of its own, and a download if it is in S3.
DOCUMENTS_AT_ONCE = 10

log = logging.getLogger(__name__)


class _Outcome:
    """An `Observer` that collects one source's part of the result."""

    def __init__(self, source: Source, advance: Callable[[float], None]) -> None:
        self._name, self.advance = source.name, advance
        self.copies: list[IssuedCopy] = []
        self.failures: list[Failure] = []
        self.warnings: list[MarkWarning] = []

    def copy_delivered(self, copy: IssuedCopy) -> None:
        self.copies.append(copy)

    def copy_blocked(self, blocked: Blocked) -> None:
        self.fail(blocked.error)

    def warn(self, note: Note) -> None:
        self.warnings.append(MarkWarning(self._name, note.page, note.message))

    def fail(self, error: str) -> None:
        self.failures.append(Failure(self._name, error))


class FolderRun:
    def __init__(self, maker: CopyMaker, out: Location) -> None:
        self._installation, self._publisher = maker.installation, Publisher(maker, out)
        self._stopped_at: Source | None = None

    def mark_sources(
        self, sources: Sequence[Source], audience: Audience, progress: Progress
    ) -> MarkResult:
        """Mark each source. One that fails leaves no partial copy, and does not stop the others."""
        due = {source: recipients for source in sources if (recipients := audience.of(source))}
        tally, outcomes = Tally(progress, len(due)), dict[Source, _Outcome]()
        # Sources whose copies could have one path go in order, so that the first always gets it.
        queues: dict[str, list[Source]] = defaultdict(list)
        for source in due:
            queues[lock_name(source)].append(source)

        def work_through(queue: Sequence[Source]) -> None:
            for source in queue:
                with tally.file(source.name) as advance:
                    outcomes[source] = _Outcome(source, advance)
                    self._try_source(source, due[source], outcomes[source])

        in_parallel(work_through, queues.values(), most=DOCUMENTS_AT_ONCE)
        in_order = [outcomes[source] for source in due]
        warnings = [warning for outcome in in_order for warning in outcome.warnings]
        if trouble := update_index(self._installation):
            warnings.append(MarkWarning(self._installation.ledger.name, None, trouble))
        progress("", len(due), len(due))
        return MarkResult(
            copies=tuple(copy for outcome in in_order for copy in outcome.copies),
            failures=tuple(failure for outcome in in_order for failure in outcome.failures),
            warnings=tuple(warnings),
        )

    def _try_source(
        self, source: Source, recipients: Sequence[Recipient], outcome: _Outcome
    ) -> None:
        if first := self._stopped_at:
            cause = f"the run stopped at {first.name}; mend that failure, and run it again"
            outcome.fail(f"not tried, because {cause}")
            return
        try:
            with self._publisher.lock(source):
                self._publisher.publish_copies(source, recipients, outcome)
        except Exception as error:
            if fault_of(error) is Fault.BUG:
                log.exception("a bug in ScreenNet stopped %r", source.name)
            if _would_stop_every_source(error):
                self._stopped_at = self._stopped_at or source
            outcome.fail(_describe(error))


def _would_stop_every_source(error: Exception) -> bool:
    """A disk or memory that is too small for one source may still do for the next."""
    is_local = isinstance(error, OSError | MemoryError)
    return fault_of(error) in (Fault.OUTAGE, Fault.REQUEST) and not is_local


def _describe(error: Exception) -> str:
    if isinstance(error, OSError):
        remedy = "check the output folder's free space, permissions and names"
        return f"its copies cannot be written: {error}; {remedy}"
    return failure_of(error)
