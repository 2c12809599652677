"""Views, as a front end sees them.

`open` is a call like any other. What follows has only the view's ticket, and counts against none
of the limits on calls: `find` the view, then ask for a `page`, and `record_shown` before any of its
pixels are sent. A replica needs nothing but the installation to answer for any view.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from prometheus_client import Counter, Gauge

from screennet.documents.base import Note
from screennet.installation.ledger import Publication
from screennet.installation.opening import Installation
from screennet.marking.making import Original
from screennet.marking.recipients.ids import Recipient
from screennet.runtime.leftovers import scratch_folder
from screennet.runtime.spans import numbers_in, spans
from screennet.service import metrics
from screennet.service.calls import within
from screennet.service.jobs import File, MarkJob
from screennet.service.refusals import Reason, RefusalError, refusal_of
from screennet.service.service import Service
from screennet.service.views.jobs import OpeningJob, PageJob, ShapesJob
from screennet.service.views.originals import KeptOriginal
from screennet.service.views.pyramid import Pyramid, Size
from screennet.service.views.sharing import Memo, Turns
from screennet.service.views.tickets import Ticket, TicketSeal, fingerprint

DEFAULT_SECONDS, MOST_SECONDS = 3600, 86_400
# How long a purge or a new key can take to end a view.
RECHECK_SECONDS = 2
CACHE_SECONDS = 3600
# Each page in the cache holds a file open, as does each original.
MOST_PAGES, MOST_ORIGINALS = 256, 32
ORIGINALS_SHARE = 0.25
"""Of the cache's bytes."""
# Beyond these, a replica asks the ledger or the source again.
MOST_VIEWS, MOST_SHAPES, MOST_SHOWN = 1000, 100_000, 50_000
# A strip of thumbnails asks for many pages, and other readers' pages must get in between.
JOBS_PER_VIEW = 2

_VIEWS = Counter("screennet_views", "Views that were opened.")
_CACHED = Gauge("screennet_view_cache_bytes", "Of the cache of pages and downloaded originals.")

HasLeft = Callable[[], Awaitable[bool]]
"""Says whether the client that asked has hung up."""


@dataclass(frozen=True)
class View:
    ticket: Ticket
    record: Publication
    numbers: Sequence[int]

    @property
    def name(self) -> str:
        """Its reader is not told where the file is."""
        return PurePosixPath(self.record.source).name


class Views:
    def __init__(self, service: Service, installation: Installation, cache_bytes: int) -> None:
        self._service, self._installation = service, installation
        for_originals = round(cache_bytes * ORIGINALS_SHARE)
        for_pages = cache_bytes - for_originals
        self._pages = Memo[Pyramid](
            for_pages, CACHE_SECONDS, lambda page: max(page.bytes, for_pages // MOST_PAGES)
        )
        self._originals = Memo[KeptOriginal](
            for_originals, CACHE_SECONDS, lambda x: max(x.bytes, for_originals // MOST_ORIGINALS)
        )
        self._seal = Memo[TicketSeal](1, RECHECK_SECONDS)
        self._views = Memo[View](MOST_VIEWS, RECHECK_SECONDS)
        self._shapes = Memo[list[Size]](MOST_SHAPES, CACHE_SECONDS, len)
        self._shown = Memo[None](MOST_SHOWN, CACHE_SECONDS)
        self._turns = Turns(service.capacity.workers, JOBS_PER_VIEW)
        _CACHED.set_function(lambda: self._pages.size + self._originals.size)

    async def open(self, marking: MarkJob, seconds: int) -> tuple[str, View, Sequence[Note]]:
        """Record a view of the job's file. Return its sealed ticket, itself, and any warnings."""
        opened = await self._service.run(OpeningJob(marking=marking))
        metrics.PAGES.inc()
        _VIEWS.inc()
        copy = opened.record.copy
        ticket = Ticket(
            publication_id=opened.publication_id,
            copy_fingerprint=fingerprint(copy),
            expires_at=int(time.time()) + seconds,
            pages=spans(opened.numbers),
            pass_on=marking.pass_on,
            password=marking.file.password,
        )
        view = View(ticket, opened.record, opened.numbers)
        self._pages.put((copy, opened.numbers[0]), Pyramid(opened.first_page))
        if opened.shapes:
            self._shapes.put((copy.document, ticket.pages), opened.shapes)
        self._keep(view, opened.original, marking.folder)
        self._seal.put("current", seal := await self._current_seal())
        return seal.seal(ticket), view, opened.notes

    async def find(self, sealed: str) -> View:
        ticket = (await self._seal.get("current", self._current_seal)).unseal(sealed)
        if not ticket:
            raise _no_such_view()
        if time.time() >= ticket.expires_at:
            raise RefusalError(Reason.FORBIDDEN, "this view has expired; open the document again")

        async def look_up() -> View:
            with self._telling_only_the_log(f"view {ticket.publication_id} was not found"):
                ledger = self._installation.ledger
                record = await asyncio.to_thread(ledger.view, ticket.publication_id)
            if not record or fingerprint(record.copy) != ticket.copy_fingerprint:
                raise _no_such_view()
            return View(ticket, record, numbers_in(ticket.pages))

        return await self._views.get(ticket, look_up)

    async def page(self, view: View, number: int, has_left: HasLeft) -> Pyramid:
        """Return a page of the reader's copy, marking it if need be."""

        async def mark() -> Pyramid:
            async with self._later_job(view, f"page {number}", has_left) as fields:
                file, original = await self._service.run(job := PageJob(**fields, number=number))
                metrics.PAGES.inc()
                self._keep(view, original, job.folder)
                return Pyramid(file)

        if number not in view.numbers:
            raise no_such_page()
        return await self._pages.get((view.record.copy, number), mark)

    async def shapes(self, view: View, has_left: HasLeft) -> list[Size]:
        """Return each page's shape. For a scan in a PDF, that is not its size in pixels."""

        async def measure() -> list[Size]:
            async with self._later_job(view, "the list of pages", has_left) as fields:
                shapes, original = await self._service.run(job := ShapesJob(**fields))
                self._keep(view, original, job.folder)
                return shapes

        if len(view.numbers) == 1:
            return [(await self.page(view, view.numbers[0], has_left)).size]
        return await self._shapes.get((view.record.copy.document, view.ticket.pages), measure)

    async def record_shown(self, view: View, number: int) -> None:
        async def record() -> None:
            add, view_id = self._installation.ledger.add_page_to_view, view.ticket.publication_id
            with self._telling_only_the_log(f"page {number} of view {view_id} was not recorded"):
                await asyncio.to_thread(add, view_id, view.record.copy, number)

        await self._shown.get((view.ticket, number), record)

    async def _current_seal(self) -> TicketSeal:
        """An earlier key opens no ticket, since it may have been replaced for having leaked."""
        with self._telling_only_the_log("the views' key was not read"):
            return TicketSeal((await asyncio.to_thread(self._installation.refreshed)).keys.current)

    @asynccontextmanager
    async def _later_job(
        self, view: View, subject: str, has_left: HasLeft
    ) -> AsyncIterator[dict[str, Any]]:
        """Wait for the view's turn, and yield the fields that its jobs share."""
        ticket, record, seconds = view.ticket, view.record, self._service.capacity.seconds
        async with self._turns.taken(ticket.publication_id):
            if await has_left():
                raise RefusalError(Reason.CANCELLED, "the client hung up")
            kept = self._originals.peek((record.source, record.copy.document))
            failed = f"{subject} of view {ticket.publication_id} was not shown"
            with self._telling_only_the_log(failed), scratch_folder() as folder:
                marking = MarkJob(
                    file=File(folder, record.source, "", ticket.password),
                    recipient=Recipient(record.copy.name),
                    pages=tuple(view.numbers),
                    keep_text=True,
                    caller=record.caller,
                    request_id=record.request_id,
                    pass_on=ticket.pass_on,
                )
                original = kept.original if kept else None
                async with within(seconds, f"{subject} took over the limit of {seconds:g} s"):
                    yield {"marking": marking, "document": record.copy.document, "kept": original}

    def _keep(self, view: View, original: Original, folder: Path) -> None:
        """Keep the original if a job downloaded it to its `folder`."""
        if original.path.parent == folder:
            self._originals.put((view.record.source, original.sha256), KeptOriginal(original))

    @contextmanager
    def _telling_only_the_log(self, what_failed: str) -> Iterator[None]:
        """A reader is not a caller, and must not learn of paths or of other people's copies."""
        try:
            yield
        except Exception as error:
            refusal = refusal_of(error)
            self._service.log(f"warning: {what_failed}: {refusal.cause or refusal.message}")
            raise _for_reader(refusal) from None


def no_such_page() -> RefusalError:
    return RefusalError(Reason.NOT_FOUND, "this view has no such page; its manifest lists them")


def _no_such_view() -> RefusalError:
    return RefusalError(Reason.NOT_FOUND, "there is no such view; open the document again")


def _for_reader(refusal: RefusalError) -> RefusalError:
    match refusal.reason:
        case Reason.NOT_FOUND | Reason.FORBIDDEN | Reason.SOURCE_CHANGED:
            message = "the document has changed or moved since this view began; open it again"
        case Reason.INVALID | Reason.TOO_LARGE | Reason.BLOCKED:
            message = "this page cannot be marked, so it is not shown; the service's log says why"
        case _:
            return refusal
    return RefusalError(Reason.BLOCKED, message)
