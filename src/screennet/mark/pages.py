"""Marking a document's pages for all its copies, with one page in memory at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from screennet.arrays import Pixels
from screennet.documents import Document
from screennet.documents.base import Note
from screennet.installation import Installation
from screennet.ledger import Copy, PageRecord
from screennet.mark.canvas import as_grey, canvases_for, resize
from screennet.mark.compose import StyledPage, compose, prepare
from screennet.mark.screening import OwnCopies, check_findable, check_shape
from screennet.mark.styles import sample_for
from screennet.mark.words import MARKS, Mark, words_for
from screennet.references import save_reference
from screennet.storage import LocalLocation
from screennet.store import Store
from screennet.trace.features import describe_reference


@dataclass(frozen=True)
class MarkedPages:
    records: list[PageRecord]
    packed: dict[Copy, list[Path]]
    """The files that hold each copy's compressed pages."""
    notes: list[Note]
    references: Store
    """A passing one, so that a document which fails leaves no page in the installation's."""


def mark_pages(
    document: Document,
    copies: Sequence[Copy],
    installation: Installation,
    own_copies: OwnCopies,
    scratch: Path,
    advance: Callable[[float], None],
) -> MarkedPages:
    content = copies[0].document
    is_screened = installation.ledger.catalogue.has(content)
    marked = MarkedPages([], {copy: [] for copy in copies}, [], Store(LocalLocation(scratch)))
    looks: dict[tuple[str, str], list[Copy]] = defaultdict(list)
    for copy in copies:
        looks[copy.recipe.release, copy.recipe.style].append(copy)
    samples = {style: sample_for(style, installation.store) for _, style in looks}
    for page in document.pages():
        check_shape(page)
        height, width = page.pixels.shape[:2]
        # A style's grain would pass for features, by which no photo could find the page.
        features = [
            describe_reference(resize(as_grey(page.pixels), canvas.size), canvas, width / height)
            for canvas in canvases_for(width, height)
        ]
        if warning := check_findable(page, features[0]):
            marked.notes.append(Note(page.number, warning))
        if not is_screened:
            own_copies.refuse_by_mark(page)

        done = 0
        for (release, style), alike in looks.items():
            styled = prepare(page.pixels, samples[style], installation.engines[release])
            references = tuple(
                save_reference(marked.references, layer, found)
                for layer, found in zip(styled.layers, features, strict=True)
            )
            marked.records.append(PageRecord(content, page.number, width, height, references))

            for copy in alike:
                path = scratch / f"{copy.id}-{page.number}"
                pixels = mark_page(styled, page.number, copy, installation)
                path.write_bytes(page.pack(pixels, styled.cell_px))
                marked.packed[copy].append(path)
                done += 1
                advance((page.number - 1 + done / len(copies)) / document.page_count)
    marked.notes.extend(document.notes)
    return marked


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
