"""Making a document's copies: reserve each, mark page by page, and record the references."""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

from screennet.documents import Document
from screennet.documents.base import Note
from screennet.documents.isolation.document import open_isolated
from screennet.documents.renderers import RENDERERS, is_installed
from screennet.errors import SourceChangedError
from screennet.installation.ledger import Copy, PageRecord, Recipe
from screennet.installation.opening import Installation
from screennet.installation.private_store import FETCHED_AT_ONCE, PrivateStore
from screennet.installation.promotions import seconds_to_load
from screennet.marking.pages import PageMarker
from screennet.marking.recipients.ids import Recipient
from screennet.marking.screening import OwnCopies
from screennet.marking.style.choice import is_known
from screennet.marks.schemes import PAPER_AND_INK, PAPER_ONLY
from screennet.runtime.digests import digest_file
from screennet.runtime.leftovers import scratch_folder
from screennet.runtime.threads import in_parallel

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
    pass_on: bool = False
    """Whether to mark a copy that came back, and record its lineage."""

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
    keeps_text: bool


@dataclass(frozen=True)
class Blocked:
    """One recipient's copy cannot be made, or put at its path. The others still get theirs."""

    recipient: Recipient
    error: str


@dataclass(frozen=True)
class _Reading:
    """How a source is opened. Copies that agree on this are made together."""

    renderer: str
    keeps_text: bool


class Maker:
    def __init__(self, installation: Installation, order: Order) -> None:
        installation.engines.pin(order.release, seconds_to_load(installation, order.release))
        self._installation, self._order = installation, order
        self.own_copies = OwnCopies(installation, order.last_entry, pass_on=order.pass_on)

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
        without_text: Collection[Recipient] = (),
    ) -> Generator[_Delivered | Note | Blocked, None, None]:
        """Take recipients who are not among the `refusals`.

        A file has text only if the order and its copy's recipe both keep it, and its recipient is
        not among `without_text`. Several threads may call `deliver` at once.
        """
        order, groups = self._order, defaultdict[_Reading, dict[Recipient, Copy]](dict)
        keeps_text = {r: order.keep_text and r not in without_text for r in recipients}
        with self._open(original, _Reading(order.renderer, order.keep_text)) as document:
            for recipient, copy in self._reserve(original.content, document, keeps_text).items():
                if cause := _why_not(copy.recipe):
                    yield Blocked(recipient, f"{copy.name}'s copy was first made {cause}")
                else:
                    has_text = keeps_text[recipient] and copy.recipe.keeps_text
                    groups[_Reading(copy.recipe.renderer, has_text)][recipient] = copy
            reading = _Reading(document.renderer, order.keep_text)
            if due := groups.pop(reading, None):
                yield from self._make_from(document, reading, original, due, deliver, advance)
        for reading, due in groups.items():
            with self._open(original, reading) as document:
                yield from self._make_from(document, reading, original, due, deliver, advance)

    def _open(self, original: Original, reading: _Reading) -> AbstractContextManager[Document]:
        return open_isolated(
            original.path,
            self._installation.settings.stall_seconds,
            password=self._order.password,
            keep_text=reading.keeps_text,
            renderer=reading.renderer,
            only=original.only,
        )

    def _reserve(
        self, content: str, document: Document, keeps_text: Mapping[Recipient, bool]
    ) -> dict[Recipient, Copy]:
        order, key = self._order, self._installation.keys.current
        copies: dict[str, Copy] = {}
        look = order.style, order.strength, document.renderer, order.scheme
        for with_text in set(keeps_text.values()):
            names = {r.id: r.name for r, keeps in keeps_text.items() if keeps == with_text}
            recipe = Recipe(order.release, key.id, *look, with_text)
            copies |= self._installation.ledger.reserve(content, names, recipe)
        return {recipient: copies[recipient.id] for recipient in keeps_text}

    def _make_from(
        self,
        document: Document,
        reading: _Reading,
        original: Original,
        due: dict[Recipient, Copy],
        deliver: Callable[[Made], _Delivered],
        advance: Callable[[float], None],
    ) -> Iterator[_Delivered | Note]:
        is_old = self.own_copies.are_all_newer_than(original.written_at)
        own_copies = None if is_old else self.own_copies
        with scratch_folder() as scratch:
            copies = list(due.values())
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
                    return deliver(Made(recipient, copy, file, marked.numbers, reading.keeps_text))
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
                        yield from self._differences(due[recipient], reading)
                for error in (x for x in outcomes if isinstance(x, Exception)):
                    raise error

    def _record(self, pages: Sequence[PageRecord], references: PrivateStore) -> None:
        store = self._installation.store
        files = {a for page in pages for one in page.references for a in (one.image, one.features)}

        def keep_all() -> None:
            with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:  # these wait for a disk or S3
                list(pool.map(lambda address: store.put(references.get(address)), files))

        keep_all()
        self._installation.ledger.catalogue.add(pages)
        keep_all()  # until now, a purge could take one that another document shared

    def _differences(self, copy: Copy, reading: _Reading) -> Iterator[Note]:
        order, kept = self._order, copy.recipe
        for differs, how in (
            (kept.strength != order.strength, f"at strength {kept.strength:g}"),
            (kept.style != order.style, "in another style"),
            (kept.scheme != order.scheme, f"{'without' if order.ink else 'with'} the ink mark"),
            (kept.renderer in set(RENDERERS) - {order.renderer}, f"with {kept.renderer}"),
        ):
            if differs:
                yield Note(None, f"{copy.name}'s copy was first made {how}, and stays so")
        if kept.renderer in RENDERERS and not reading.keeps_text:
            if order.keep_text:
                yield Note(None, stays_without_text(copy.name))
            elif kept.keeps_text:
                yield Note(None, f"{copy.name}'s copy was first made with the text that this lacks")


def stays_without_text(name: str) -> str:
    return f"{name}'s copy was made without its text, and stays so"


def _why_not(recipe: Recipe) -> str | None:
    if not is_known(recipe.style):
        return f"in the style {recipe.style}, which this version cannot make"
    return None if is_installed(recipe.renderer) else f"with {recipe.renderer}, which is missing"
