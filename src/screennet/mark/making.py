"""Making a document's copies: reserve each, mark page by page, and record the references."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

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
class Made:
    """A copy that nobody may see until it is in the ledger. Its file lasts until the next."""

    recipient: Recipient
    copy: Copy
    file: Path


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
        self.own_copies.refuse_by_hash(content)
        purged = self._installation.ledger.purged_recipients(content)
        cause = "was purged, and can never be traced; use another id for a new copy"
        return {r: Blocked(r, f"{r.name}'s copy {cause}") for r in recipients if r.id in purged}

    def make(
        self,
        path: Path,
        content: str,
        recipients: Sequence[Recipient],
        advance: Callable[[float], None],
    ) -> Generator[Made | Note | Blocked, None, None]:
        """Take a file and its hash, and recipients who are not among its `refusals`."""
        order, by_renderer = self._order, defaultdict[str, dict[Recipient, Copy]](dict)
        with self._open(path, order.renderer) as document:
            copies = self._reserve(content, document, recipients)
            for recipient, copy in zip(recipients, copies, strict=True):
                if cause := _why_not(copy.recipe):
                    yield Blocked(recipient, f"{copy.name}'s copy was first made {cause}")
                else:
                    by_renderer[copy.recipe.renderer][recipient] = copy
            if due := by_renderer.pop(document.renderer, None):
                yield from self._make_from(document, path, due, advance)
        for renderer, due in by_renderer.items():
            with self._open(path, renderer) as document:
                yield from self._make_from(document, path, due, advance)

    def _open(self, path: Path, renderer: str) -> AbstractContextManager[Document]:
        password, keep_text = self._order.password, self._order.keep_text
        return open_document(path, password=password, keep_text=keep_text, renderer=renderer)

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
        path: Path,
        due: dict[Recipient, Copy],
        advance: Callable[[float], None],
    ) -> Iterator[Made | Note]:
        with tempfile.TemporaryDirectory(prefix="screennet-") as folder:
            copies, scratch = list(due.values()), Path(folder)
            marked = PageMarker(
                document, copies, self._installation, self.own_copies, scratch, advance
            ).mark_all()
            if not path.exists() or digest_file(path) != copies[0].document:
                raise SourceChangedError("changed while it was being marked")
            self._record(marked.records, marked.references)
            yield from marked.notes
            for recipient, copy in due.items():
                document.assemble(marked.packed(copy), scratch / "copy")
                yield Made(recipient, copy, scratch / "copy")
                (scratch / "copy").unlink(missing_ok=True)
                for how in self._differences(copy.recipe):
                    yield Note(None, f"{copy.name}'s copy was first made {how}, and stays so")

    def _record(self, pages: Sequence[PageRecord], references: Store) -> None:
        store = self._installation.store
        files = {a for page in pages for one in page.references for a in (one.image, one.features)}
        in_parallel(lambda address: store.put(references.get(address)), files, most=FETCHED_AT_ONCE)
        self._installation.ledger.catalogue.add(pages)
        for address in files:  # until now, a purge could take one that another document shared
            store.put(references.get(address))

    def _differences(self, kept: Recipe) -> Iterator[str]:
        order = self._order
        if kept.strength != order.strength:
            yield f"at strength {kept.strength:g}"
        if kept.style != order.style:
            yield "in another style"
        if kept.scheme != order.scheme:
            yield f"{'without' if order.ink else 'with'} the ink mark"
        if kept.renderer in RENDERERS and kept.renderer != order.renderer:
            yield f"with {kept.renderer}"


def _why_not(recipe: Recipe) -> str | None:
    if not is_known(recipe.style):
        return f"in the style {recipe.style}, which this version cannot make"
    return None if is_installed(recipe.renderer) else f"with {recipe.renderer}, which is missing"
