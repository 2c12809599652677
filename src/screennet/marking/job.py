"""Marking documents into a folder: make the copies that are missing, record, then publish."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from functools import cache, partial

from screennet.documents.base import Note
from screennet.errors import DocumentError, ScreenNetError, ServiceError, UsageError, cause_of
from screennet.index.segment_store import update_index
from screennet.installation.ledger import Publication
from screennet.installation.opening import Installation
from screennet.marking.destination import Held, held_at, path_of_copy
from screennet.marking.making import Blocked, Made, Maker, Order, Original, stays_without_text
from screennet.marking.recipients.audience import Audience
from screennet.marking.recipients.ids import Recipient
from screennet.marking.result import Failure, IssuedCopy, MarkResult, MarkWarning
from screennet.runtime.digests import digest_file
from screennet.runtime.durable import remove_abandoned_drafts
from screennet.runtime.progress import Progress, Tally
from screennet.runtime.threads import in_parallel
from screennet.storage import LocalLocation, Location, Occupant, Source, printable

# Each has a reader process of its own, and a download if it is in S3.
DOCUMENTS_AT_ONCE = 10
PATH_LOCKS = 64

_Event = IssuedCopy | Failure | MarkWarning


class Publisher:
    def __init__(self, installation: Installation, order: Order, out: Location) -> None:
        self._installation, self._ledger = installation, installation.ledger
        self._out, self._keeps_text = out, order.keep_text
        self.maker = Maker(installation, order)
        self._stopped_at: Source | None = None
        self._paths = [threading.Lock() for _ in range(PATH_LOCKS)]
        self._tidy = cache(remove_abandoned_drafts)  # once for each folder

    def mark_all(
        self, sources: Sequence[Source], audience: Audience, progress: Progress
    ) -> MarkResult:
        """Mark each source. One that fails leaves no partial copy, and does not stop the others."""
        due = {source: recipients for source in sources if (recipients := audience.of(source))}
        tally, queues = Tally(progress, len(due)), defaultdict(list)
        for source in due:  # of those that want one path, the first gets it
            queues[_turn_of(source)].append(source)
        outcomes: dict[Source, list[_Event]] = {}

        def work_through(queue: Sequence[Source]) -> None:
            for source in queue:
                with tally.file(source.name) as advance:
                    outcomes[source] = list(self._outcomes(source, due[source], advance))

        in_parallel(work_through, queues.values(), most=DOCUMENTS_AT_ONCE)
        events = [event for source in due for event in outcomes[source]]
        if trouble := update_index(self._installation):
            events.append(MarkWarning(self._ledger.name, None, trouble))
        progress("", len(due), len(due))
        return MarkResult(
            tuple(event for event in events if isinstance(event, IssuedCopy)),
            tuple(event for event in events if isinstance(event, Failure)),
            tuple(event for event in events if isinstance(event, MarkWarning)),
        )

    def turn_at(self, source: Source) -> AbstractContextManager[object]:
        """Wait until no other run is making copies that could have the same paths."""
        return self._ledger.lock(_turn_of(source))

    def mark(
        self, source: Source, recipients: Sequence[Recipient], advance: Callable[[float], None]
    ) -> Iterator[IssuedCopy | MarkWarning | Blocked]:
        """Yield each copy once it is in place. Call this within `turn_at`."""
        with source.fetch() as path:
            content = digest_file(path)
            due, refusals = [], self.maker.refusals(content, recipients)
            without_text = set()
            yield from refusals.values()
            for recipient in (r for r in recipients if r not in refusals):
                try:
                    target = path_of_copy(self._out, source, recipient)
                    if isinstance(target, LocalLocation):
                        self._tidy(target.path.parent)
                    held = self._held(target.occupant(), source, content, recipient)
                except DocumentError as error:
                    yield Blocked(recipient, str(error))
                    continue
                if held.sha256:
                    yield self._found(source, recipient, held.sha256)
                    if held.lacks_text and self._keeps_text:
                        yield MarkWarning(source.name, None, stays_without_text(recipient.name))
                else:
                    due.append(recipient)
                    if held.lacks_text:
                        without_text.add(recipient)
            if not due:
                return
            original = Original(path, content, source.location.written_at(source.version))
            publish = partial(self._publish, source)
            with closing(self.maker.make(original, due, publish, advance, without_text)) as making:
                for event in making:
                    if isinstance(event, Note):
                        yield MarkWarning(source.name, event.page, event.message)
                    else:
                        yield event

    def _outcomes(
        self, source: Source, recipients: Sequence[Recipient], advance: Callable[[float], None]
    ) -> Iterator[_Event]:
        if first := self._stopped_at:
            yield Failure(source.name, f"not tried, because the run stopped at {first.name}")
            return
        try:
            with self.turn_at(source):
                for event in self.mark(source, recipients, advance):
                    yield Failure(source.name, event.error) if isinstance(event, Blocked) else event
        except (ServiceError, UsageError) as error:  # each later one would wait and fail too
            self._stopped_at = self._stopped_at or source
            yield Failure(source.name, cause_of(error))
        except OSError as error:
            yield Failure(source.name, f"its copies cannot be written: {error}")
        except Exception as error:
            yield Failure(source.name, cause_of(error))

    def _publish(self, source: Source, made: Made) -> IssuedCopy:
        """Through a link, two recipients can have one path. The second must find it taken."""
        target = path_of_copy(self._out, source, made.recipient)
        with self._paths[hash(os.path.realpath(target.address).casefold()) % PATH_LOCKS]:
            return self._put(target, source, made)

    def _put(self, target: Location, source: Source, made: Made) -> IssuedCopy:
        there = target.occupant()  # marking took a while, and others can write here too
        if sha256 := self._held(there, source, made.copy.document, made.recipient).sha256:
            return self._found(source, made.recipient, sha256)
        sha256 = digest_file(made.file)
        origin, path = printable(source.location.address), printable(target.address)
        publication = Publication(made.copy, origin, path, sha256, made.keeps_text)
        row = self._ledger.add_publication(publication, made.pages)
        try:
            target.publish(made.file, sha256, replacing=there)
        except (OSError, DocumentError):  # not an outage, after which S3 may still take the file
            with suppress(OSError, ScreenNetError):  # the ledger can be on the same full disk
                if not row.may_have_arrived and target.occupant() == there:
                    self._ledger.fail_delivery(row.id)
            raise
        self._ledger.confirm_delivery(row.id)
        return self._issued(source, made.recipient, sha256)

    def _held(
        self, there: Occupant | None, source: Source, content: str, recipient: Recipient
    ) -> Held:
        origin = printable(source.location.address)
        target = path_of_copy(self._out, source, recipient)
        return held_at(target, there, origin, content, recipient.id, self._keeps_text, self._ledger)

    def _found(self, source: Source, recipient: Recipient, sha256: str) -> IssuedCopy:
        target = path_of_copy(self._out, source, recipient)
        self._ledger.confirm_found(printable(target.address), sha256)
        return self._issued(source, recipient, sha256)

    def _issued(self, source: Source, recipient: Recipient, sha256: str) -> IssuedCopy:
        target = path_of_copy(self._out, source, recipient)
        return IssuedCopy(source.name, recipient.name, target.name, sha256)


def _turn_of(source: Source) -> str:
    return printable(source.relative).casefold()
