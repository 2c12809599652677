"""Marking a document's pages for all its copies, with one page in memory for each core."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from screennet.arrays import Pixels
from screennet.documents import Document, Page
from screennet.documents.base import Note, Pack
from screennet.installation import Installation
from screennet.ledger import Copy, PageRecord, Recipe
from screennet.mark.canvas import canvases_for
from screennet.mark.compose import StyledPage, compose, prepare
from screennet.mark.screening import OwnCopies, check_findable, check_shape
from screennet.mark.style import Stylist
from screennet.mark.styles import sample_for
from screennet.mark.words import MARKS, Mark, words_for
from screennet.references import save_reference
from screennet.store import ScratchStore, Store
from screennet.threads import in_parallel
from screennet.trace.features import Features, describe_page, for_reference

# A page with more pixels takes gigabytes, so a process holds one such page, and one copy of it.
LARGE_PAGE = 40_000_000
_LARGE_PAGES = threading.Lock()


@dataclass(frozen=True)
class MarkedPages:
    records: list[PageRecord]
    notes: list[Note]
    references: Store
    """A passing one, so that a document which fails leaves no page in the installation's."""
    _scratch: Path
    _page_count: int

    def packed(self, copy: Copy) -> list[Path]:
        """Return the files that hold a copy's compressed pages."""
        return [_packed(self._scratch, copy, n + 1) for n in range(self._page_count)]


class PageMarker:
    def __init__(
        self,
        document: Document,
        copies: Sequence[Copy],
        installation: Installation,
        own_copies: OwnCopies | None,
        scratch: Path,
        advance: Callable[[float], None],
    ) -> None:
        self._document, self._installation, self._scratch = document, installation, scratch
        self._content = copies[0].document
        self._own_copies = own_copies
        self._alike: dict[Recipe, list[Copy]] = defaultdict(list)
        for copy in copies:
            self._alike[replace(copy.recipe, key_id="")].append(copy)
        self._stylists = {recipe: stylist_for(recipe, installation) for recipe in self._alike}
        self._references = ScratchStore(scratch)
        self._most = 1 if document.most_pixels > LARGE_PAGE else None
        done, total = count(1), len(copies) * document.page_count
        self._count: Callable[[], None] = lambda: advance(next(done) / total)

    def mark_all(self) -> MarkedPages:
        document = self._document
        with _LARGE_PAGES if self._most else nullcontext():
            pages = in_parallel(self._mark, document.pages(), most=self._most)
        records = [record for own, _ in pages for record in own]
        notes = [note for _, note in pages if note] + document.notes
        return MarkedPages(records, notes, self._references, self._scratch, document.page_count)

    def _mark(self, page: Page) -> tuple[list[PageRecord], Note | None]:
        check_shape(page)
        canvases = canvases_for(*page.pixels.shape[1::-1])
        # A style's grain would pass for features, by which no photo could find the page.
        found = [describe_page(page.pixels, canvas) for canvas in canvases]
        features = list(map(for_reference, found, canvases))
        warning = check_findable(page, features[0])
        if self._own_copies:
            self._own_copies.refuse_by_mark(page, found[0])
        records = [self._mark_alike(page, features, recipe) for recipe in self._alike]
        return records, Note(page.number, warning) if warning else None

    def _mark_alike(self, page: Page, features: Sequence[Features], recipe: Recipe) -> PageRecord:
        styled = prepare(self._stylists[recipe].style(page.pixels, has_images=page.has_images))
        references = tuple(
            save_reference(self._references, layer, found)
            for layer, found in zip(styled.layers, features, strict=True)
        )
        pack: Pack = page.packer(styled.cell_px)

        def make(copy: Copy) -> None:
            pixels = mark_page(styled, page.number, copy, self._installation)
            pack(pixels, _packed(self._scratch, copy, page.number))
            self._count()

        in_parallel(make, self._alike[recipe], most=self._most)
        return PageRecord(self._content, page.number, *styled.size, references)


def stylist_for(recipe: Recipe, installation: Installation) -> Stylist:
    sample = sample_for(recipe.style, installation.store)
    return Stylist(sample, installation.engines[recipe.release].stylize)


def mark_page(styled: StyledPage, number: int, copy: Copy, installation: Installation) -> Pixels:
    """Return one page of one copy, before it is compressed."""
    recipe = copy.recipe
    key, engine = installation.keys[recipe.key_id], installation.engines[recipe.release]
    words = {
        mark: [
            words_for(key, mark, copy.document, copy.recipient, number, index, layer.canvas.tiles)
            for index, layer in enumerate(styled.layers)
        ]
        for mark in MARKS[recipe.scheme]
    }
    return compose(styled, words[Mark.PAPER], engine, recipe.strength, words.get(Mark.INK, ()))


def _packed(scratch: Path, copy: Copy, number: int) -> Path:
    return scratch / f"{copy.id}-{number}"
