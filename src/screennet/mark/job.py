"""Marking documents: reserve each copy, mark page by page, record, then publish."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from screennet.digests import digest_file
from screennet.documents import Document, open_document
from screennet.errors import (
    DocumentError,
    ScreenNetError,
    ServiceError,
    SourceChangedError,
    UsageError,
    cause_of,
)
from screennet.installation import Installation
from screennet.ledger import Copy, PageRecord, Publication, Recipe
from screennet.mark.audience import Audience
from screennet.mark.destination import holds_copy
from screennet.mark.pages import mark_pages
from screennet.mark.recipients import Recipient
from screennet.mark.result import Failure, IssuedCopy, MarkResult, MarkWarning
from screennet.mark.screening import OwnCopies
from screennet.mark.styles import is_known
from screennet.mark.words import PAPER_AND_INK, PAPER_ONLY
from screennet.progress import Progress
from screennet.promotions import seconds_to_load
from screennet.storage import Location, Occupant, Source, printable
from screennet.store import Store
from screennet.trace.shelf import Shelf


@dataclass(frozen=True)
class Order:
    """What to make of each source."""

    out: Location
    release: str
    style: str
    strength: float
    password: str | None
    keep_text: bool
    ink: bool
    last_entry: int
    """The catalogue's `last_entry`, read after the sources were listed."""

    @property
    def scheme(self) -> int:
        return PAPER_AND_INK if self.ink else PAPER_ONLY

    def target(self, source: Source, recipient: Recipient) -> Location:
        return self.out / recipient.folder / source.relative


@dataclass(frozen=True)
class Blocked:
    """One recipient's copy cannot be made, or put at its path. The others still get theirs."""

    recipient: Recipient
    error: str


class Marker:
    def __init__(self, installation: Installation, order: Order) -> None:
        installation.engines.pin(order.release, seconds_to_load(installation, order.release))
        self._installation = installation
        self._ledger = installation.ledger
        self._order = order
        self.own_copies = OwnCopies(installation, order.last_entry)

    def mark_all(
        self, sources: Sequence[Source], audience: Audience, progress: Progress
    ) -> MarkResult:
        """Mark each source. One that fails leaves no partial copy, and does not stop the others."""
        events: list[IssuedCopy | Failure | MarkWarning] = []
        sources = [source for source in sources if audience.of(source)]
        for done, source in enumerate(sources):

            def advance(share: float, name: str = source.name, done: int = done) -> None:
                progress(name, done + share, len(sources))

            advance(0)
            try:
                with self.turn_at(source):
                    for event in self.mark(source, audience.of(source), advance):
                        if isinstance(event, Blocked):
                            events.append(Failure(source.name, event.error))
                        else:
                            events.append(event)
            except (ServiceError, UsageError) as error:  # each later one would wait and fail too
                events.append(Failure(source.name, cause_of(error)))
                stopped = f"not tried, because the run stopped at {source.name}"
                events += [Failure(later.name, stopped) for later in sources[done + 1 :]]
                break
            except OSError as error:
                events.append(Failure(source.name, f"its copies cannot be written: {error}"))
            except Exception as error:
                events.append(Failure(source.name, cause_of(error)))
        if trouble := self.update_index():
            events.append(MarkWarning(self._ledger.name, None, trouble))
        progress("", len(sources), len(sources))
        return MarkResult(
            tuple(event for event in events if isinstance(event, IssuedCopy)),
            tuple(event for event in events if isinstance(event, Failure)),
            tuple(event for event in events if isinstance(event, MarkWarning)),
        )

    def update_index(self) -> str | None:
        """Return what went wrong, if anything: pages that are not indexed are still traced."""
        try:
            Shelf(self._installation, self._installation.settings.cache).update()
        except (ScreenNetError, OSError) as error:
            return f"the page index was not brought up to date: {cause_of(error)}"
        return None

    def turn_at(self, source: Source) -> AbstractContextManager[object]:
        """Wait until no other run is making copies that could have the same paths."""
        return self._ledger.lock(printable(source.relative).casefold())

    def mark(
        self, source: Source, recipients: Sequence[Recipient], advance: Callable[[float], None]
    ) -> Iterator[IssuedCopy | MarkWarning | Blocked]:
        """Yield each copy once it is in place. Call this within `turn_at`."""
        with source.fetch() as path:
            content = digest_file(path)
            self.own_copies.refuse_by_hash(content)
            due, purged = [], self._ledger.purged_recipients(content)
            for recipient in recipients:
                if recipient.id in purged:
                    cause = "was purged, and can never be traced; use another id for a new copy"
                    yield Blocked(recipient, f"{recipient.name}'s copy {cause}")
                    continue
                try:
                    there = self._order.target(source, recipient).occupant()
                    sha256 = self._copy_in(there, source, content, recipient)
                except DocumentError as error:
                    yield Blocked(recipient, str(error))
                    continue
                if sha256:
                    yield self._issued(source, recipient, sha256)
                else:
                    due.append(recipient)
            if due:
                yield from self._make(source, path, content, due, advance)

    def _make(
        self,
        source: Source,
        path: Path,
        content: str,
        recipients: Sequence[Recipient],
        advance: Callable[[float], None],
    ) -> Iterator[IssuedCopy | MarkWarning | Blocked]:
        order, installation = self._order, self._installation
        with (
            open_document(path, password=order.password, keep_text=order.keep_text) as opened,
            tempfile.TemporaryDirectory(prefix="screennet-") as scratch,
        ):
            due = dict(zip(recipients, self._reserve(content, opened, recipients), strict=True))
            for recipient in recipients:
                if not is_known(style := due[recipient].recipe.style):
                    cause = f"was first made in the style {style}, which this version cannot make"
                    yield Blocked(recipient, f"{due.pop(recipient).name}'s copy {cause}")
            if not (copies := list(due.values())):
                return
            marked = mark_pages(
                opened, copies, installation, self.own_copies, Path(scratch), advance
            )
            if not path.exists() or digest_file(path) != content:
                raise SourceChangedError("changed while it was being marked")
            self._record(marked.records, marked.references)
            yield from (MarkWarning(source.name, note.page, note.message) for note in marked.notes)
            for recipient, copy in due.items():
                whole = Path(scratch) / "copy"
                opened.assemble(marked.packed[copy], whole)
                yield self._publish(whole, source, recipient, copy)
                whole.unlink()
                if (kept := copy.recipe.strength) != order.strength:
                    note = f"{copy.name}'s copy was first made at strength {kept:g}, and stays so"
                    yield MarkWarning(source.name, None, note)
                if copy.recipe.style != order.style:
                    note = f"{copy.name}'s copy was first made in another style, and stays so"
                    yield MarkWarning(source.name, None, note)
                if copy.recipe.scheme != order.scheme:
                    first = "without" if order.ink else "with"
                    note = f"{copy.name}'s copy was first made {first} the ink mark, and stays so"
                    yield MarkWarning(source.name, None, note)

    def _record(self, pages: Sequence[PageRecord], references: Store) -> None:
        store = self._installation.store
        files = {a for page in pages for one in page.references for a in (one.image, one.features)}
        for address in files:
            store.put(references.get(address))
        self._ledger.catalogue.add(pages)
        for address in files:  # until now, a purge could take one that another document shared
            store.put(references.get(address))

    def _reserve(
        self, content: str, document: Document, recipients: Sequence[Recipient]
    ) -> list[Copy]:
        order, key = self._order, self._installation.keys.current
        recipe = Recipe(
            order.release, key.id, order.style, order.strength, document.renderer, order.scheme
        )
        names = {recipient.id: recipient.name for recipient in recipients}
        copies = self._ledger.reserve(content, names, recipe)
        return [copies[recipient.id] for recipient in recipients]

    def _publish(self, whole: Path, source: Source, recipient: Recipient, copy: Copy) -> IssuedCopy:
        target = self._order.target(source, recipient)
        there = target.occupant()  # marking took a while, and others can write here too
        if sha256 := self._copy_in(there, source, copy.document, recipient):
            return self._issued(source, recipient, sha256)
        sha256, keeps_text = digest_file(whole), self._order.keep_text
        origin, path = printable(source.location.address), printable(target.address)
        self._ledger.add_publication(Publication(copy, origin, path, sha256, keeps_text))
        target.publish(whole, sha256, replacing=there)
        return self._issued(source, recipient, sha256)

    def _copy_in(
        self, there: Occupant | None, source: Source, content: str, recipient: Recipient
    ) -> str | None:
        """Return the hash of what is there, if that is the copy wanted."""
        order, origin = self._order, printable(source.location.address)
        target = order.target(source, recipient)
        if there and holds_copy(
            target, there, origin, content, recipient.id, order.keep_text, self._ledger
        ):
            return there.sha256
        return None

    def _issued(self, source: Source, recipient: Recipient, sha256: str) -> IssuedCopy:
        target = self._order.target(source, recipient)
        return IssuedCopy(source.name, recipient.name, target.name, sha256)
