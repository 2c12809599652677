"""The scale benchmark's real pages: those that fill the archive, and those that will leak."""

import importlib
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path

import cv2
import numpy as np
import pymupdf

import screennet
from benchmarks.made_up_archive import RECIPIENTS, enter, form, prose
from benchmarks.tracing import read_page
from screennet.imaging.arrays import Pixels
from screennet.installation.opening import Access, open_installation
from screennet.settings import Settings

FORMS, PROSE, PAGES_A_DOCUMENT = 494, 2000, 20
BOOK = "book-619-pages.pdf"
# Pages are counted from 0. The index was tuned on the book's first 300.
LEAKED_TYPESET = [
    *((BOOK, number) for number in range(320, 600, 35)),
    ("gazette-itext.pdf", 3),
    ("manual-pdfium.pdf", 5),
    ("korean-distiller.pdf", 1),
    ("article-tex.pdf", 0),
]
LEAKED_SCANS, LEAKED_FORMS, LEAKED_PROSE, FIRST_LEAKED_SEED = 14, 6, 4, 10_000

SMALL_ARCHIVE = 1000
SCENES = ("30cm", "40cm", "angle30-up", "chat", "50cm")
BENT = ("print-curled", "print-folded", "print-crumpled")

Document = tuple[str, Iterable[Pixels]]
"""A name, which starts with the pages' kind, and the pages."""


def make(corpus: Path, work: Path) -> None:
    """Make the installations `small` and `real`, with the same copies, and photos of bob's.

    A later run goes on where this one stopped.
    """
    home, documents = work / "real", filling(corpus)
    sources = sorted((work / "sources").glob("*")) or to_leak(corpus, work / "sources")
    with open_installation(Settings.of(home), Access.CREATE) as opened:
        if not (work / "small").exists():
            while opened.ledger.catalogue.last_entry() + len(sources) < SMALL_ARCHIVE:
                enter(opened, *next(documents))
            result = screennet.mark(sources, to=RECIPIENTS, out=work / "copies", home=home)
            assert not result.failures, result.failures
            shutil.copytree(home, work / "small")
        for document in documents:
            enter(opened, *document)


def photos(work: Path) -> Iterator[tuple[Path, str, Path]]:
    """Yield each source, a kind of leak, and such a photo of bob's copy."""
    camera, routes = map(importlib.import_module, ("photograph", "leaks"))
    (work / "photos").mkdir(exist_ok=True)
    for seed, source in enumerate(sorted((work / "sources").iterdir())):
        ways = {"whole": SCENES[seed % len(SCENES)], "quarter": "quarter", "bent": BENT[seed % 3]}
        for kind, way in ways.items():
            if not (photo := work / "photos" / f"{source.stem}.{way}.jpg").exists():
                page = read_page(work / "copies" / "bob" / source.name, 1)
                if kind == "bent":
                    photo.write_bytes(routes.leak(page, way, seed))
                else:
                    photo.write_bytes(camera.photograph(page, camera.SCENES[way], seed))
            yield source, kind, photo


def filling(corpus: Path) -> Iterator[Document]:
    """Yield the forms, and then the other kinds by turns, so that a small archive has each."""
    yield from ((f"form-{seed}", map(form, [seed])) for seed in range(FORMS))
    scans = map(_read, sorted((corpus / "pages/train").iterdir()))
    yield "scan-train", scans
    written = (
        (f"prose-{first}", map(prose, range(first, first + PAGES_A_DOCUMENT)))
        for first in range(0, PROSE, PAGES_A_DOCUMENT)
    )
    yield from filter(None, chain.from_iterable(zip_longest(_typeset(corpus), written)))


def to_leak(corpus: Path, folder: Path) -> list[Path]:
    """Write each page as a file of its own, whose name starts with its kind."""
    folder.mkdir(exist_ok=True)
    scans = sorted((corpus / "pages/test").iterdir())
    for index in np.linspace(0, len(scans) - 1, LEAKED_SCANS).round().astype(int):
        (folder / f"scan-{scans[index].name}").write_bytes(scans[index].read_bytes())
    for name, number in LEAKED_TYPESET:
        with pymupdf.open(corpus / "typeset" / name) as whole, pymupdf.open() as one:
            one.insert_pdf(whole, from_page=number, to_page=number)
            one.save(folder / f"typeset-{number}-{name}", garbage=3, no_new_id=True)
    for draw, count in ((form, LEAKED_FORMS), (prose, LEAKED_PROSE)):
        for seed in range(FIRST_LEAKED_SEED, FIRST_LEAKED_SEED + count):
            cv2.imwrite(folder / f"{draw.__name__}-{seed}.png", draw(seed))
    return sorted(folder.iterdir())


def _typeset(corpus: Path) -> Iterator[Document]:
    for path in sorted((corpus / "typeset").glob("*.pdf")):
        with pymupdf.open(path) as file:
            kept = [n for n in range(len(file)) if (path.name, n) not in LEAKED_TYPESET]
            for first in range(0, len(kept), PAGES_A_DOCUMENT):
                pages = (drawn(file[n]) for n in kept[first : first + PAGES_A_DOCUMENT])
                yield f"typeset-{path.stem}-{first}", pages


def drawn(page: pymupdf.Page) -> Pixels:
    drawn = page.get_pixmap(dpi=150, colorspace=pymupdf.csGRAY)
    return np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width)


def _read(path: Path) -> Pixels:
    return np.asarray(cv2.imread(path, cv2.IMREAD_COLOR_RGB))
