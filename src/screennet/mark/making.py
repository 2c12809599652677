"""Making a document's copies: reserve each, mark page by page, and record the references."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

from screennet.digests import digest_file
from screennet.documents import Document, open_document
from screennet.documents.base import Note
from screennet.documents.renderers import RENDERERS, is_installed
from screennet.errors import SourceChangedError
from screennet.installation import Installation
from screennet.ledger import Copy, PageRecord, Recipe
from screennet.mark.pages import PageMarker
from screennet.mark.recipients import Recipient
from screennet.mark.screening import OwnCopies
from screennet.mark.styles import is_known
from screennet.mark.words import PAPER_AND_INK, PAPER_ONLY
from screennet.promotions import seconds_to_load
from screennet.store import FETCHED_AT_ONCE, Store
from screennet.threads import in_parallel

DELIVERED_AT_ONCE = 8

_Delivered = TypeVar("_Delivered")


@dataclass(frozen=True)
class Order:
    """What to make of each source."""

    release: str
    style: str
    strength: float
    password: str | None
    keep_text: bool
    ink: bool
    renderer: str
    last_entry: int
    """The catalogue's `last_entry`, read after the sources were listed."""

    @property
    def scheme(self) -> int:
        return PAPER_AND_INK if self.ink else PAPER_ONLY


@dataclass(frozen=True)
class Original:
    """A source, on this machine."""

    path: Path
    content: str
    """Its hash."""
    written_at: datetime | None = None
    only: Collection[int] = ()
    """The pages that its copies are to have, if not all."""


@dataclass(frozen=True)
class Made:
    """A copy that nobody may see until it is in the ledger. Its file is soon deleted."""

    recipient: Recipient
    copy: Copy
    file: Path
    pages: Sequence[int]


@dataclass(frozen=True)
class Blocked:
    """One recipient's copy cannot be made, or put at its path. The others still get theirs."""

    recipient: Recipient
    error: str


class Maker:
    def __init__(self, installation: Installation, order: Order) -> None:
        installation.engines.pin(order.release, seconds_to_load(installation, order.release))
        self._installation, self._order = installation, order
        self.own_copies = OwnCopies(installation, order.last_entry)

    def refusals(self, content: str, recipients: Sequence[Recipient]) -> dict[Recipient, Blocked]:
        """Raise if the document is itself a copy, and return those who can have none of it."""
        self.own_copies.screen_file(content)
        purged = self._installation.ledger.purged_recipients(content)
        cause = "was purged, and can never be traced; use another id for a new copy"
        return {r: Blocked(r, f"{r.name}'s copy {cause}") for r in recipients if r.id in purged}

    def make(
        self,
        original: Original,
        recipients: Sequence[Recipient],
        deliver: Callable[[Made], _Delivered],
        advance: Callable[[float], None],
    ) -> Generator[_Delivered | Note | Blocked, None, None]:
        """Take recipients who are not among the `refusals`.

        Several threads may call `deliver` at once.
        """
        order, by_renderer = self._order, defaultdict[str, dict[Recipient, Copy]](dict)
        with self._open(original, order.renderer) as document:
            copies = self._reserve(original.content, document, recipients)
            for recipient, copy in zip(recipients, copies, strict=True):
                if cause := _why_not(copy.recipe):
                    yield Blocked(recipient, f"{copy.name}'s copy was first made {cause}")
                else:
                    by_renderer[copy.recipe.renderer][recipient] = copy
            if due := by_renderer.pop(document.renderer, None):
                yield from self._make_from(document, original, due, deliver, advance)
        for renderer, due in by_renderer.items():
            with self._open(original, renderer) as document:
                yield from self._make_from(document, original, due, deliver, advance)

    def _open(self, original: Original, renderer: str) -> AbstractContextManager[Document]:
        password, keep_text = self._order.password, self._order.keep_text
        return open_document(
            original.path,
            password=password,
            keep_text=keep_text,
            renderer=renderer,
            only=original.only,
        )

    def _reserve(
        self, content: str, document: Document, recipients: Sequence[Recipient]
    ) -> list[Copy]:
        order, key = self._order, self._installation.keys.current
        recipe = Recipe(
            order.release, key.id, order.style, order.strength, document.renderer, order.scheme
        )
        names = {recipient.id: recipient.name for recipient in recipients}
        copies = self._installation.ledger.reserve(content, names, recipe)
        return [copies[recipient.id] for recipient in recipients]

    def _make_from(
        self,
        document: Document,
        original: Original,
        due: dict[Recipient, Copy],
        deliver: Callable[[Made], _Delivered],
        advance: Callable[[float], None],
    ) -> Iterator[_Delivered | Note]:
        is_old = self.own_copies.are_all_newer_than(original.written_at)
        own_copies = None if is_old else self.own_copies
        with tempfile.TemporaryDirectory(prefix="screennet-") as folder:
            copies, scratch = list(due.values()), Path(folder)
            marked = PageMarker(
                document, copies, self._installation, own_copies, scratch, advance
            ).mark_all()
            if not original.path.exists() or digest_file(original.path) != original.content:
                raise SourceChangedError("changed while it was being marked")
            self._record(marked.records, marked.references)
            yield from marked.notes

            def finish(recipient: Recipient) -> _Delivered | Exception:
                copy, file = due[recipient], scratch / f"copy-{due[recipient].id}"
                try:
                    document.assemble(marked.packed(copy), file)
                    return deliver(Made(recipient, copy, file, marked.numbers))
                except Exception as error:  # raised once those delivered beside it are reported
                    return error
                finally:
                    for path in (file, *marked.packed(copy)):
                        path.unlink(missing_ok=True)

            recipients = iter(due)
            while some := list(islice(recipients, DELIVERED_AT_ONCE)):
                outcomes = in_parallel(finish, some)
                for recipient, outcome in zip(some, outcomes, strict=True):
                    if not isinstance(outcome, Exception):
                        yield outcome
                        yield from self._differences(due[recipient])
                for error in (x for x in outcomes if isinstance(x, Exception)):
                    raise error

    def _record(self, pages: Sequence[PageRecord], references: Store) -> None:
        store = self._installation.store
        files = {a for page in pages for one in page.references for a in (one.image, one.features)}

        def keep_all() -> None:
            with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:  # these wait for a disk or S3
                list(pool.map(lambda address: store.put(references.get(address)), files))

        keep_all()
        self._installation.ledger.catalogue.add(pages)
        keep_all()  # until now, a purge could take one that another document shared

    def _differences(self, copy: Copy) -> Iterator[Note]:
        order, kept = self._order, copy.recipe
        for differs, how in (
            (kept.strength != order.strength, f"at strength {kept.strength:g}"),
            (kept.style != order.style, "in another style"),
            (kept.scheme != order.scheme, f"{'without' if order.ink else 'with'} the ink mark"),
            (kept.renderer in set(RENDERERS) - {order.renderer}, f"with {kept.renderer}"),
        ):
            if differs:
                yield Note(None, f"{copy.name}'s copy was first made {how}, and stays so")


def _why_not(recipe: Recipe) -> str | None:
    if not is_known(recipe.style):
        return f"in the style {recipe.style}, which this version cannot make"
    return None if is_installed(recipe.renderer) else f"with {recipe.renderer}, which is missing"
