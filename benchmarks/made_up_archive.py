"""An archive of generated pages that look much alike: one vocabulary, three typefaces, one form."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from screennet.imaging.arrays import Pixels
from screennet.index.features import describe_page, for_reference
from screennet.installation.ledger import PageRecord, Publication, Recipe, Reference
from screennet.installation.opening import Access, Installation, open_installation
from screennet.installation.promotions import current_release
from screennet.installation.references import save_image
from screennet.marks.canvas import canvases_for
from screennet.marks.compose import Layer
from screennet.marks.schemes import PAPER_AND_INK
from screennet.runtime.digests import digest
from screennet.settings import Settings

WIDTH, HEIGHT, MARGIN = 1240, 1754, 120
TYPEFACES = (("tiro", 24), ("helv", 22), ("cour", 21))
WORDS = 5000
LETTERS = "eeeeeetttttaaaaoooiiinnnssshhhrrrddlllccuummwwffggyyppbvk"
RECIPIENTS = ("alice", "bob", "carol")

# As in a language, a word's frequency is inverse to its rank.
_ZIPF = np.cumsum(1 / np.arange(1, WORDS + 1))


def prose(seed: int) -> Pixels:
    rng = np.random.default_rng([1, seed])
    page, face = np.full((HEIGHT, WIDTH), 255, np.uint8), int(rng.integers(len(TYPEFACES)))
    top, end = MARGIN, HEIGHT - MARGIN - int(rng.choice([0, int(rng.integers(900))]))
    while top < end:
        ends_paragraph = rng.random() < 0.15
        right = WIDTH - MARGIN - ends_paragraph * int(rng.integers(800))
        _write(page, rng, face, top, MARGIN, right)
        top += 60 if ends_paragraph else 36
    return page


def form(seed: int) -> Pixels:
    """Return the one form, with its eight boxes filled in for this seed."""
    printed, typed = np.random.default_rng(0), np.random.default_rng([2, seed])
    page = np.full((HEIGHT, WIDTH), 255, np.uint8)
    for top in (*range(MARGIN, 400, 36), *range(1200, HEIGHT - MARGIN, 36)):
        _write(page, printed, 0, top, MARGIN, WIDTH - MARGIN)
    for top in range(460, 1160, 90):
        _write(page, printed, 1, top + 14, MARGIN, 440)
        cv2.rectangle(page, (460, top), (WIDTH - MARGIN, top + 60), 0, 2)
        _write(page, typed, 2, top + 14, 475, int(typed.integers(640, 1000)))
    return page


def record(home: Path, kind: str, seeds: range, times_finer: int = 1) -> None:
    """Enter generated pages as scans at 150 dpi, or `times_finer` than that."""
    pages = map(form if kind == "form" else prose, seeds)
    with open_installation(Settings.of(home), Access.CREATE) as installation:
        enter(installation, f"{kind}-{seeds[0]}", pages, times_finer, is_later=True)


def enter(
    installation: Installation,
    name: str,
    pages: Iterable[Pixels],
    times_finer: int = 1,
    *,
    is_later: bool = False,
) -> None:
    """Enter a document as marking does, but without styling it or making its copies' files.

    Unless it `is_later`, it counts as listed before anything was marked, so it can hold no copy.
    """
    document, ledger, store = digest(name.encode()), installation.ledger, installation.store
    if ledger.name_of(document) == name:
        return
    promotions = ledger.promotions()
    recipe = Recipe(
        release=promotions[-1].release if promotions else current_release(installation).id,
        key_id=installation.keys.current.id,
        style="none",
        strength=1,
        renderer="pillow",
        scheme=PAPER_AND_INK,
    )
    recipients, records = {who: who for who in RECIPIENTS}, []
    copies = ledger.reserve(document, recipients, recipe, None if is_later else 0)
    for number, page in enumerate(pages, 1):
        height, width = page.shape[:2]
        canvas = canvases_for(width, height)[0]
        image, features = canvas.draw(page), for_reference(describe_page(page, canvas), canvas)
        files = save_image(store, Layer(canvas, image)), store.put(features.to_bytes())
        size = times_finer * width, times_finer * height
        records.append(PageRecord(document, number, *size, (Reference(canvas, *files),)))
    ledger.catalogue.add(records)
    for who, copy in copies.items():
        path = f"{who}/{name}"
        publication = Publication(
            copy=copy, source=name, path=path, sha256=digest(path.encode()), keeps_text=False
        )
        ledger.add_publication(publication, [record.number for record in records])


def _write(
    page: Pixels, rng: np.random.Generator, face: int, top: int, left: int, right: int
) -> None:
    for rank in np.searchsorted(_ZIPF, rng.uniform(0, _ZIPF[-1], 30)):
        word = _word(int(rank), face)
        if left + word.shape[1] > right:
            return
        page[top : top + word.shape[0], left : left + word.shape[1]] = word
        left += word.shape[1] + 8


@cache
def _word(rank: int, face: int) -> Pixels:
    rng = np.random.default_rng([3, rank])
    text = "".join(rng.choice(list(LETTERS), 2 + rng.integers(2 + int(np.log1p(rank)))))
    font, size = TYPEFACES[face]
    with pymupdf.open() as document:
        page = document.new_page(width=pymupdf.get_text_length(text, font, size) + 1, height=32)
        page.insert_text((0, 23), text, fontname=font, fontsize=size)
        drawn = page.get_pixmap(colorspace=pymupdf.csGRAY)
    return np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width)
