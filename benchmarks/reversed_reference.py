"""Trace real scans and photos of printed PDFs, with nothing modelled.

    python -m benchmarks.reversed_reference FOLDER WORK

FOLDER holds each NAME.pdf, and images NAME.HOW.jpg or .png of a printout of its first page. WORK is
a new folder.

The printouts have no mark. But to a camera, one placing of the letters is as good as another. So
the reference is drawn with one copy's moves reversed, and against it the printout is that copy.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pymupdf

import screennet
from benchmarks.tracing import RECIPIENTS, read_page
from screennet.documents import Page
from screennet.imaging.arrays import Bits
from screennet.imaging.pixels import resize
from screennet.marking import pages
from screennet.marking.prepared import PreparedPage, prepare_page
from screennet.marking.style.stylist import Stylist
from screennet.marks.compose import prepare
from screennet.marks.mark import Mark
from screennet.marks.words import PageWords

LEAKER = RECIPIENTS[7]


def first_page(source: Path, folder: Path) -> Path:
    with pymupdf.open(source) as document:
        document.select([0])
        document.save(folder / source.name, no_new_id=True)
    return folder / source.name


def mark_reversed(source: Path, work: Path) -> None:
    """Issue a source's copies into `work / "home"`, with references that reverse `LEAKER`'s."""
    words_of = PageWords.of

    def opposite(words: PageWords, mark: Mark, layer: int, count: int) -> Bits:
        # A reversed texture would be read without ever having passed a printer, so pictures get
        # the words of someone who has no copy.
        own = words if mark.moves_letters else replace(words, recipient="nobody")
        return 1 - words_of(own, mark, layer, count)

    with mock.patch.object(PageWords, "of", opposite):
        screennet.mark(source, to=LEAKER, out=work / "reversed", home=work / "first")
    pixels = read_page(work / "reversed" / LEAKER / source.name, 1)

    def with_reversed_reference(page: Page, stylist: Stylist) -> PreparedPage:
        prepared = prepare_page(page, stylist)
        own = prepared.reference
        return replace(prepared, reference=prepare(resize(pixels, own.size), own.typesetting))

    (work / "home").mkdir(mode=0o700, exist_ok=True)
    shutil.copy(work / "first" / "key", work / "home" / "key")
    with mock.patch.object(pages, "prepare_page", with_reversed_reference):
        screennet.mark(source, to=RECIPIENTS, out=work / "copies", home=work / "home")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("folder", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    args = parser.parse_args()
    (args.work / "sources").mkdir(parents=True)
    sources = [first_page(one, args.work / "sources") for one in sorted(args.folder.glob("*.pdf"))]
    for source in sources:
        mark_reversed(source, args.work)

    print("| Image | Verdict | Score | Others named |\n|---|---|---|---|")
    for source in sources:
        for image in sorted(args.folder.glob(f"{source.stem}.*.[jp][pn]g")):
            [verdict] = screennet.trace(image, home=args.work / "home")
            named = {(copy.id, copy.document): copy.score for copy in verdict.recipients}
            score = named.pop((LEAKER, str(source)), 0)
            print(f"| {image.name} | {verdict.verdict} | {score:.1f} | {len(named)} |", flush=True)


if __name__ == "__main__":
    main()
