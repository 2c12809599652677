"""Making one document's copies, wherever they are to go.

Each copy is reserved in the ledger. Then the pages are marked (`pages.py`), their references are
recorded, and each copy is assembled and handed to the caller's `deliver`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

from screennet.documents.base import Note
from screennet.documents.renderers import RENDERERS
from screennet.documents.typeset import LEAST_LETTERS_IN_PRINT
from screennet.errors import SourceChangedError
from screennet.installation.ledger import Copy, Recipe
from screennet.installation.opening import Installation
from screennet.installation.promotions import seconds_to_load
from screennet.marking.kept_document import KeptDocument
from screennet.marking.observer import Blocked, Observer
from screennet.marking.options import MarkOptions
from screennet.marking.page_references import record_references
from screennet.marking.pages import MarkedPages, PageMarker
from screennet.marking.pinned import Pinned
from screennet.marking.recipes import reserve_copies, unmet_options, why_impossible
from screennet.marking.recipients.ids import Recipient
from screennet.marking.screening import OwnCopies
from screennet.marks.schemes import has_letters
from screennet.runtime.digests import digest_file
from screennet.runtime.leftovers import scratch_folder
from screennet.runtime.threads import in_parallel

# A lot of this many shares its commits to the ledger. An error stops the later lots.
DELIVERED_AT_ONCE = 32

_Delivered = TypeVar("_Delivered")


@dataclass(frozen=True, kw_only=True)
class Original:
    """A source, on this machine."""

    path: Path
    sha256: str
    written_at: datetime | None = None
    pages: Collection[int] = ()
    """The pages that its copies are to have, if not all."""

    def check_unchanged(self) -> None:
        if not self.path.exists() or digest_file(self.path) != self.sha256:
            raise SourceChangedError("changed while it was being marked; mark it once it is saved")


@dataclass(frozen=True, kw_only=True)
class CopyFile:
    """A finished copy, which nobody may see until it is in the ledger. It is soon deleted."""

    recipient: Recipient
    copy: Copy
    path: Path
    pages: Sequence[int]
    keeps_text: bool


Deliver = Callable[[Sequence[CopyFile]], Iterable[tuple[CopyFile, _Delivered]]]
"""Takes a lot of files, and gives each that it has delivered, with what the observer is to hear."""


@dataclass(frozen=True, kw_only=True)
class _OpenAs:
    """How a source is opened."""

    renderer: str
    keeps_text: bool
    flatten: bool
    keeps_tags: bool

    @classmethod
    def of(cls, recipe: Recipe, may_keep_text: bool) -> "_OpenAs":
        has_text = may_keep_text and recipe.keeps_text
        return cls(
            renderer=recipe.renderer,
            keeps_text=has_text,
            flatten=recipe.flatten or not has_text,
            keeps_tags=has_letters(recipe.scheme) and recipe.renderer in RENDERERS,
        )


@dataclass(frozen=True)
class _Group:
    """Copies that need the source opened in the same way, and so are made together."""

    open_as: _OpenAs
    copies: Mapping[Recipient, Copy]


class CopyMaker:
    """Makes copies of any number of documents, all with the same options and release."""

    def __init__(
        self,
        installation: Installation,
        options: MarkOptions,
        pinned: Pinned,
        password: str | None = None,
    ) -> None:
        """`options` are validated, and have their style stored."""
        installation.engines.pin(pinned.release, seconds_to_load(installation, pinned.release))
        self.installation, self.options = installation, options
        self._pinned, self._password = pinned, password
        self.own_copies = OwnCopies(installation, pinned.last_entry, pass_on=options.pass_on)

    def screen(self, sha256: str, recipients: Sequence[Recipient]) -> dict[Recipient, Blocked]:
        """Raise if the document is itself a copy, and return those who can have no copy of it."""
        self.own_copies.screen_file(sha256)
        purged = self.installation.ledger.purged_recipients(sha256)
        cause = "was purged, and can never be traced; use another id for a new copy"
        return {r: Blocked(r, f"{r.name}'s copy {cause}") for r in recipients if r.id in purged}

    def make_copies(
        self,
        original: Original,
        recipients: Sequence[Recipient],
        deliver: Deliver[_Delivered],
        observer: Observer[_Delivered],
        *,
        without_text: Collection[Recipient] = (),
    ) -> None:
        """Make and deliver a copy for each recipient, all of whom have passed `screen`.

        A file has text only if the options and its copy's recipe both keep it, and its recipient
        is not among `without_text`.
        """
        keep_text = self.options.keep_text
        keeps_text = {r: keep_text and r not in without_text for r in recipients}
        as_asked = _OpenAs(
            renderer=self.options.renderer,
            keeps_text=keep_text,
            flatten=self.options.flattens,
            keeps_tags=True,
        )
        with self._open(original, as_asked) as document:
            groups = self._reserve(original, document, keeps_text, observer.copy_blocked)
            as_opened = replace(as_asked, renderer=document.renderer)
            if document.renderer not in RENDERERS:  # an image file has no letters and no tags
                as_opened = replace(as_opened, flatten=True, keeps_tags=False)
            if group := groups.pop(as_opened, None):
                self._issue_group(original, document, group, deliver, observer)
        for group in groups.values():  # their recipes were fixed earlier, under other options
            with self._open(original, group.open_as) as document:
                self._issue_group(original, document, group, deliver, observer)

    def _issue_group(
        self,
        original: Original,
        document: KeptDocument,
        group: _Group,
        deliver: Deliver[_Delivered],
        observer: Observer[_Delivered],
    ) -> None:
        predates_all_copies = self.own_copies.are_all_newer_than(original.written_at)
        own_copies = None if predates_all_copies else self.own_copies
        copies, has_text = list(group.copies.values()), group.open_as.keeps_text
        with scratch_folder() as scratch:
            pages = PageMarker(
                document, copies, self.installation, own_copies, scratch, observer.advance
            ).mark_pages()
            original.check_unchanged()
            record_references(self.installation, pages.records, pages.reference_files)
            document.keep(pages.records, pages.notes)
            for note in pages.notes:
                observer.warn(note)
            for copy, delivered in _assemble_and_deliver(document, pages, group, deliver):
                observer.copy_delivered(delivered)
                for difference in unmet_options(copy, self.options, has_text=has_text):
                    observer.warn(Note(None, difference))

    def _open(self, original: Original, open_as: _OpenAs) -> closing[KeptDocument]:
        document = KeptDocument(
            self.installation,
            original.path,
            original.sha256,
            password=self._password,
            keep_text=open_as.keeps_text,
            flatten=open_as.flatten,
            least_letters=LEAST_LETTERS_IN_PRINT,
            keep_tags=open_as.keeps_tags,
            renderer=open_as.renderer,
            only=original.pages,
        )
        return closing(document)

    def _reserve(
        self,
        original: Original,
        document: KeptDocument,
        keeps_text: Mapping[Recipient, bool],
        report_blocked: Callable[[Blocked], None],
    ) -> dict[_OpenAs, _Group]:
        """Reserve the copies, and group those that can be made."""
        pinned = self._pinned
        if self.own_copies.are_all_newer_than(original.written_at):  # no trace need search it
            pinned = replace(pinned, last_entry=0)
        reserved = reserve_copies(
            self.installation,
            self.options,
            keeps_text,
            document=original.sha256,
            pinned=pinned,
            renderer=document.renderer,
        )
        alike: dict[_OpenAs, dict[Recipient, Copy]] = defaultdict(dict)
        for recipient, copy in reserved.items():
            if cause := why_impossible(copy):
                report_blocked(Blocked(recipient, cause))
            else:
                alike[_OpenAs.of(copy.recipe, keeps_text[recipient])][recipient] = copy
        return {open_as: _Group(open_as, copies) for open_as, copies in alike.items()}


def _assemble_and_deliver(
    document: KeptDocument, pages: MarkedPages, group: _Group, deliver: Deliver[_Delivered]
) -> Iterator[tuple[Copy, _Delivered]]:
    def assemble(recipient: Recipient) -> CopyFile:
        copy = group.copies[recipient]
        path, packed = pages.folder / f"copy-{copy.id}", pages.files_of(copy)
        document.assemble(packed, path)
        for page in packed:
            page.unlink(missing_ok=True)
        has_text = group.open_as.keeps_text
        return CopyFile(
            recipient=recipient, copy=copy, path=path, pages=pages.numbers, keeps_text=has_text
        )

    waiting = iter(group.copies)
    while lot := in_parallel(assemble, islice(waiting, DELIVERED_AT_ONCE)):
        yield from ((file.copy, delivered) for file, delivered in deliver(lot))
        for file in lot:
            file.path.unlink(missing_ok=True)
