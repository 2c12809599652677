"""Marking a document's pages for all its copies, with one page in memory for each core."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from screennet.documents import Document, Page
from screennet.documents.base import Note, Pack
from screennet.errors import InstallationError
from screennet.imaging.arrays import Pixels
from screennet.index.features import Features, describe_page, for_reference, load_features
from screennet.installation.ledger import Copy, PageRecord, Recipe, Reference
from screennet.installation.opening import Installation
from screennet.installation.private_store import PrivateStore, ScratchStore
from screennet.installation.references import differ_only_by_rounding, save_image
from screennet.marking.page_checks import check_shape, warning_for
from screennet.marking.screening import OwnCopies
from screennet.marking.style.choice import sample_for
from screennet.marking.style.stylist import Stylist
from screennet.marks.canvas import canvases_for
from screennet.marks.compose import StyledPage, prepare
from screennet.marks.embedding import embed_marks
from screennet.marks.words import PageWords
from screennet.runtime.threads import in_parallel

# A page with more pixels takes gigabytes, so a process holds one such page, and one copy of it.
LARGE_PAGE = 40_000_000
_LARGE_PAGES = threading.Lock()


@dataclass(frozen=True)
class MarkedPages:
    records: list[PageRecord]
    notes: list[Note]
    references: PrivateStore
    """A passing one, so that a document which fails leaves no page in the installation's."""
    _scratch: Path
    numbers: Sequence[int]

    def packed(self, copy: Copy) -> list[Path]:
        """Return the files that hold a copy's compressed pages."""
        return [_packed(self._scratch, copy, number) for number in self.numbers]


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
        self._earlier: dict[int, list[PageRecord]] = defaultdict(list)
        for record in installation.ledger.catalogue.pages_of(self._content):
            self._earlier[record.number].append(record)
        self._alike: dict[Recipe, list[Copy]] = defaultdict(list)
        for copy in copies:
            self._alike[replace(copy.recipe, key_id="")].append(copy)
        self._stylists = {recipe: stylist_for(recipe, installation) for recipe in self._alike}
        self._references = ScratchStore(scratch)
        self._most = 1 if document.most_pixels > LARGE_PAGE else None
        done, total = count(1), len(copies) * len(document.numbers)
        self._count: Callable[[], None] = lambda: advance(next(done) / total)

    def mark_all(self) -> MarkedPages:
        document = self._document
        with _LARGE_PAGES if self._most else nullcontext():
            pages = in_parallel(self._mark, document.pages(), most=self._most)
        records = [record for own, _ in pages for record in own]
        notes = [note for _, note in pages if note] + document.notes
        return MarkedPages(records, notes, self._references, self._scratch, document.numbers)

    def _mark(self, page: Page) -> tuple[list[PageRecord], Note | None]:
        check_shape(page)
        found = cache(partial(_describe, page))
        if self._own_copies and not self._earlier[page.number]:  # or else it has passed before
            self._own_copies.screen_page(self._content, page, found()[0])
        records = [self._mark_alike(page, found, recipe) for recipe in self._alike]
        features = load_features(self._references, records[0].references[0])
        warning = warning_for(page, features)
        return records, Note(page.number, warning) if warning else None

    def _references_for(
        self, number: int, styled: StyledPage, found: Callable[[], list[Features]]
    ) -> tuple[Reference, ...]:
        """Finding features is half of a page's work, so one that looks as it did keeps its own."""
        images = [save_image(self._references, layer) for layer in styled.layers]
        for record in self._earlier[number]:
            with suppress(InstallationError):  # a lost file is made again
                if (record.width, record.height) == styled.size and self._reuse(record, images):
                    return record.references
        canvases = [layer.canvas for layer in styled.layers]
        files = [self._references.put(f.to_bytes()) for f in map(for_reference, found(), canvases)]
        return tuple(map(Reference, canvases, images, files))

    def _reuse(self, record: PageRecord, images: Sequence[str]) -> bool:
        """Fetch an earlier record's files if it has these images, but for an engine's rounding."""
        store, files = self._installation.store, []
        for reference, image in zip(record.references, images, strict=True):
            if reference.image != image:
                files.append(store.get(reference.image))
                if not differ_only_by_rounding(files[-1], self._references.get(image)):
                    return False
        for content in (*files, *(store.get(one.features) for one in record.references)):
            self._references.put(content)
        return True

    def _mark_alike(
        self, page: Page, found: Callable[[], list[Features]], recipe: Recipe
    ) -> PageRecord:
        styled = prepare(self._stylists[recipe].style(page.pixels, has_images=page.has_images))
        references = self._references_for(page.number, styled, found)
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
    words = PageWords(key, copy.document, copy.recipient, number)
    return embed_marks(styled, recipe.scheme, words, engine, recipe.strength)


def _describe(page: Page) -> list[Features]:
    # A style's grain would pass for features, by which no photo could find the page.
    canvases = canvases_for(*page.pixels.shape[1::-1])
    return [describe_page(page.pixels, canvas) for canvas in canvases]


def _packed(scratch: Path, copy: Copy, number: int) -> Path:
    return scratch / f"{copy.id}-{number}"
