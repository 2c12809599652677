"""Marking a document's pages for all its copies, with one page in memory for each core.

A page is screened, styled, put on its canvases and kept as a reference. Then each copy's words
are encoded in it, and the result is compressed into a scratch file.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from screennet.documents import Page
from screennet.documents.base import Note
from screennet.documents.stamp import Strip
from screennet.index.features import Features, describe_page, load_features
from screennet.installation.ledger import Copy, PageRecord, Recipe
from screennet.installation.opening import Installation
from screennet.installation.private_store import PrivateStore
from screennet.marking.embedding import draft_of_copy, stylist_for
from screennet.marking.kept_document import KeptDocument
from screennet.marking.notice import line_on
from screennet.marking.page_checks import check_shape, warning_for
from screennet.marking.page_references import DraftReferences
from screennet.marking.prepared import Write, prepare_page
from screennet.marking.screening import OwnCopies
from screennet.marking.text_pages import TextPage
from screennet.marks.canvas import canvases_for
from screennet.marks.compose import StyledPage
from screennet.runtime.threads import in_parallel

# A page with more pixels takes gigabytes, so a process holds one such page, and one copy of it.
LARGE_PAGE = 40_000_000
_LARGE_PAGES = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class MarkedPages:
    """Every page of every copy, and the pages' references, all still in a scratch folder."""

    folder: Path
    numbers: Sequence[int]
    records: Sequence[PageRecord]
    reference_files: PrivateStore
    notes: Sequence[Note]

    def files_of(self, copy: Copy) -> list[Path]:
        """Return the files that hold a copy's compressed pages."""
        return [_page_file(self.folder, copy, number) for number in self.numbers]


@dataclass(frozen=True)
class _MarkedPage:
    records: Sequence[PageRecord]
    """One for each recipe."""
    warning: Note | None


class PageMarker:
    def __init__(
        self,
        document: KeptDocument,
        copies: Sequence[Copy],
        installation: Installation,
        own_copies: OwnCopies | None,
        scratch: Path,
        advance: Callable[[float], None],
    ) -> None:
        """Without `own_copies`, the pages are not searched for copies that came back."""
        self._document, self._sha256 = document, copies[0].document
        self._installation, self._own_copies, self._scratch = installation, own_copies, scratch
        self._references = DraftReferences(installation, self._sha256, scratch)
        self._by_recipe: dict[Recipe, list[Copy]] = defaultdict(list)
        for copy in copies:  # keys and notices play no part in the work that copies share
            self._by_recipe[replace(copy.recipe, key_id="", notice="", notice_date="")].append(copy)
        self._stylists = {recipe: stylist_for(recipe, installation) for recipe in self._by_recipe}
        self._is_large = document.most_pixels > LARGE_PAGE
        self._most_threads = 1 if self._is_large else None
        done, total = count(1), len(copies) * len(document.numbers)
        self._count_page: Callable[[], None] = lambda: advance(next(done) / total)

    def mark_pages(self) -> MarkedPages:
        document = self._document
        with _LARGE_PAGES if self._is_large else nullcontext():
            pages = in_parallel(self._screen_and_mark, document.pages(), most=self._most_threads)
            in_parallel(self._mark_again, document.kept_pages(), most=self._most_threads)
        return MarkedPages(
            folder=self._scratch,
            numbers=document.numbers,
            records=[record for page in pages for record in page.records],
            reference_files=self._references.files,
            notes=[page.warning for page in pages if page.warning] + document.notes,
        )

    def _screen_and_mark(self, page: Page) -> _MarkedPage:
        check_shape(page)
        find_features = cache(partial(_find_features, page))  # slow, and not always needed
        if self._own_copies and not self._references.was_marked_before(page.number):
            self._own_copies.screen_page(self._sha256, page, find_features()[0])
        records = [self._follow_recipe(recipe, page, find_features) for recipe in self._by_recipe]
        features = load_features(self._references.files, records[0].references[0])
        warning = warning_for(page, features)
        return _MarkedPage(records, Note(page.number, warning) if warning else None)

    def _follow_recipe(
        self, recipe: Recipe, page: Page, find_features: Callable[[], list[Features]]
    ) -> PageRecord:
        """Do the work that a recipe's copies share once, and then write the page for each."""
        prepared = prepare_page(page, self._stylists[recipe])
        record = self._references.add(page.number, prepared.reference, find_features)
        strip = cache(partial(Strip.of, page.pixels))  # only copies with a notice need it
        self._write(page.number, prepared.to_mark, prepared.write, strip, self._by_recipe[recipe])
        return record

    def _mark_again(self, page: TextPage) -> None:
        """An earlier run screened it and recorded its reference, which no style changes."""
        copies = [copy for own in self._by_recipe.values() for copy in own]
        self._write(page.number, page.to_mark(), page.write, lambda: page.strip, copies)

    def _write(
        self,
        number: int,
        to_mark: StyledPage,
        write: Write,
        strip: Callable[[], Strip],
        copies: Sequence[Copy],
    ) -> None:
        def write_page(copy: Copy) -> None:
            draft = draft_of_copy(to_mark, number, copy, self._installation)
            line = line_on(copy)
            stamp = strip().stamp(line) if line else None
            write(draft, stamp, _page_file(self._scratch, copy, number))
            self._count_page()

        in_parallel(write_page, copies, most=self._most_threads)


def _find_features(page: Page) -> list[Features]:
    """Describe the page before it is styled.

    A style's grain would pass for features, and no photo shows it well enough to match them.
    """
    height, width = page.pixels.shape[:2]
    return [describe_page(page.pixels, canvas) for canvas in canvases_for(width, height)]


def _page_file(scratch: Path, copy: Copy, number: int) -> Path:
    return scratch / f"{copy.id}-{number}"
