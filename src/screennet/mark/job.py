"""Marking documents: reserve each copy, mark page by page, record, then publish."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfile

from screennet.documents import Document, open_document
from screennet.documents.sources import Source, printable
from screennet.durable import draft_of
from screennet.errors import DocumentError, cause_of
from screennet.installation import Installation
from screennet.ledger import Copy, Publication, Recipe
from screennet.mark.destination import is_published
from screennet.mark.pages import mark_pages
from screennet.mark.recipients import Recipient
from screennet.mark.result import Failure, IssuedCopy, MarkResult, MarkWarning
from screennet.mark.screening import OwnCopies
from screennet.mark.style import STYLE
from screennet.mark.words import SCHEME
from screennet.progress import Progress
from screennet.store import digest_file

_Event = IssuedCopy | Failure | MarkWarning


@dataclass(frozen=True)
class Order:
    """What to make of each source."""

    recipients: Sequence[Recipient]
    out: Path
    release: str
    strength: float
    password: str | None
    keep_text: bool


class Marker:
    def __init__(self, installation: Installation, order: Order) -> None:
        self._installation = installation
        self._ledger = installation.ledger
        self._order = order
        self._own_copies = OwnCopies(installation)

    def mark_all(self, sources: Sequence[Source], progress: Progress) -> MarkResult:
        """Mark each source. One that fails leaves no partial copy, and does not stop the others."""
        events: list[_Event] = []
        for done, source in enumerate(sources):

            def advance(share: float, name: str = source.name, done: int = done) -> None:
                progress(name, done + share, len(sources))

            advance(0)
            try:
                for event in self._mark(source, advance):
                    events.append(event)  # noqa: PERF402 - copies made before a failure count
            except OSError as error:
                events.append(Failure(source.name, f"its copies cannot be written: {error}"))
            except Exception as error:
                events.append(Failure(source.name, cause_of(error)))
        progress("", len(sources), len(sources))
        return MarkResult(
            tuple(event for event in events if isinstance(event, IssuedCopy)),
            tuple(event for event in events if isinstance(event, Failure)),
            tuple(event for event in events if isinstance(event, MarkWarning)),
        )

    def _mark(self, source: Source, advance: Callable[[float], None]) -> Iterator[_Event]:
        order, content = self._order, source.content()
        self._own_copies.refuse_by_hash(content)
        published = {r: self._is_published(source, content, r) for r in order.recipients}
        yield from (self._issued(source, r) for r in order.recipients if published[r])
        due = [recipient for recipient in order.recipients if not published[recipient]]
        if not due:
            return

        with (
            open_document(
                source.path, password=order.password, keep_text=order.keep_text
            ) as opened,
            tempfile.TemporaryDirectory(prefix="screennet-") as scratch,
        ):
            copies = self._reserve(source, content, opened, due)
            marked = mark_pages(
                opened, copies, self._installation, self._own_copies, Path(scratch), advance
            )
            if source.content() != content:
                raise DocumentError("changed while it was being marked")
            self._ledger.add_pages(marked.records)
            yield from (MarkWarning(source.name, note.page, note.message) for note in marked.notes)
            for recipient, copy in zip(due, copies, strict=True):
                whole = Path(scratch) / "copy"
                opened.assemble(marked.packed[copy], whole)
                self._publish(whole, source, recipient, copy)
                whole.unlink()
                yield self._issued(source, recipient)
                if (kept := copy.recipe.strength) != order.strength:
                    note = f"{copy.name}'s copy was first made at strength {kept:g}, and stays so"
                    yield MarkWarning(source.name, None, note)

    def _reserve(
        self, source: Source, content: str, document: Document, recipients: Sequence[Recipient]
    ) -> list[Copy]:
        order, key = self._order, self._installation.key
        recipe = Recipe(order.release, key.id, STYLE, order.strength, document.renderer, SCHEME)
        names = {recipient.id: recipient.name for recipient in recipients}
        copies = self._ledger.reserve(content, names, recipe)
        return [copies[recipient.id] for recipient in recipients]

    def _publish(self, whole: Path, source: Source, recipient: Recipient, copy: Copy) -> None:
        target = self._target(source, recipient)
        publication = Publication(
            copy,
            _absolute(source.path),
            _absolute(target),
            digest_file(whole),
            self._order.keep_text,
        )
        with self._installation.lock:  # another run may be publishing to the same path
            if not self._is_published(source, copy.document, recipient):
                self._ledger.add_publication(publication)
                with draft_of(target) as draft:
                    copyfile(whole, draft)

    def _is_published(self, source: Source, content: str, recipient: Recipient) -> bool:
        target, origin = self._target(source, recipient), _absolute(source.path)
        keeps_text = self._order.keep_text
        return is_published(target, origin, content, recipient.id, keeps_text, self._ledger)

    def _target(self, source: Source, recipient: Recipient) -> Path:
        return self._order.out / recipient.folder / source.relative

    def _issued(self, source: Source, recipient: Recipient) -> IssuedCopy:
        return IssuedCopy(source.name, recipient.name, printable(self._target(source, recipient)))


def _absolute(path: Path) -> str:
    return printable(Path(os.path.abspath(path)))
