"""Measure how well copies of typeset PDFs keep their text, for docs/results/typeset.md.

    python -m benchmarks.typeset_text FOLDER [--pages N] [--at-limits]

Each PDF in FOLDER is marked, and its copy is compared with it. With --at-limits the copy has no
mark: every letter is shifted and stretched at random, by the most that it may be.
"""

import argparse
import logging
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pymupdf
import pypdfium2

import screennet
from screennet.documents import open_document
from screennet.documents.pdf.layout import Layout
from screennet.documents.pdf.letters import Wording
from screennet.documents.pdf.painting import Painting
from screennet.documents.typeset import LEAST_LETTERS_IN_PRINT, Letters, Moves
from screennet.errors import DocumentError

FULL_PAGE = 400
"""The letters of a page that should stay text."""
USUAL_SHIFT = 0.012


def by_pdfium(path: Path) -> list[str]:
    with pypdfium2.PdfDocument(path) as document:
        return [page.get_textpage().get_text_range() for page in document]


def by_mupdf(path: Path) -> list[str]:
    with pymupdf.open(path) as document:
        return [page.get_text() for page in document]


def by_poppler(path: Path) -> list[str]:
    text = subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout
    return text.decode(errors="replace").split("\f")[:-1]


EXTRACTORS: dict[str, Callable[[Path], list[str]]] = {
    "PDFium": by_pdfium,
    "MuPDF": by_mupdf,
    "Poppler": by_poppler,
}


@dataclass
class Result:
    stays_text: list[bool] = field(default_factory=list)
    is_type_alone: list[bool] = field(default_factory=list)
    is_full: list[bool] = field(default_factory=list)
    units: int = 0
    first_seconds: float = 0
    further_seconds: list[float] = field(default_factory=list)
    """To write one more copy of each page of type alone."""
    words: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    deleted: Counter[str] = field(default_factory=Counter)
    """Of those changed, the words that are part of what the page hides."""
    ratio: float = 0
    growth: float = 0
    """In bytes a page."""


def moves_for(letters: Letters, rng: np.random.Generator, *, at_limits: bool) -> Moves:
    signs = rng.choice([-1, 1], (2, len(letters)))
    if at_limits:
        return Moves(signs[0] * letters.most_shifts, signs[1] * letters.most_stretches)
    return Moves(signs[0] * USUAL_SHIFT)


def write_unmarked(source: Path, copy: Path) -> Result:
    """Write a copy whose letters are at their limits, and time its pages."""
    result, rng, packed = Result(), np.random.default_rng(0), list[Path]()
    with open_document(source, flatten=False, least_letters=LEAST_LETTERS_IN_PRINT) as document:
        start = time.process_time()
        for page in document.pages():
            result.first_seconds += time.process_time() - start
            packed.append(copy.with_name(f"{page.number}.packed"))
            result.stays_text.append(page.typeset is not None)
            result.is_type_alone.append(bool(page.typeset and not page.typeset.pictures))
            if typeset := page.typeset:
                result.units += len(typeset.letters)
                pictures = [picture.pixels for picture in typeset.pictures]
                if not pictures:
                    moves = moves_for(typeset.letters, rng, at_limits=False)
                    start = time.process_time()
                    typeset.write(moves, [], packed[-1])
                    result.further_seconds.append(time.process_time() - start)
                typeset.write(moves_for(typeset.letters, rng, at_limits=True), pictures, packed[-1])
            else:
                page.packer(4)(page.pixels, packed[-1])
            start = time.process_time()
        document.assemble(packed, copy)
    return result


@cache
def hidden_words(source: Path, number: int) -> set[str]:
    """Return the words that a page has and does not show, which any copy must lack."""
    with pymupdf.open(source) as document:
        page = document[number]
        page.set_rotation(0)
        layout = Layout.of(Painting.of(page), number + 1)
        wording = Wording.of(page, layout.painting, layout.painting.draw(layout.size))
        return set(" ".join(wording.hidden).split())


def measure(source: Path, work: Path, *, at_limits: bool) -> Result:
    result = write_unmarked(source, copy := work / "copy.pdf")
    if not at_limits:
        screennet.mark(source, out=work / "out", to="alice", home=work.parent / "home")
        copy = work / "out" / "alice" / source.name
    for name, extract in EXTRACTORS.items():
        before, after = extract(source), extract(copy)
        result.is_full = result.is_full or [len("".join(x.split())) >= FULL_PAGE for x in before]
        for number, (old, new) in enumerate(zip(before, after, strict=True)):
            if result.stays_text[number]:
                lost = Counter(old.split()) - Counter(new.split())
                result.words[name] += len(old.split())
                result.changed[name] += lost.total()
                if lost:
                    hidden = hidden_words(source, number)
                    result.deleted[name] += sum(
                        n for x, n in lost.items() if any(y in x for y in hidden)
                    )
                    found = Counter(new.split()) - Counter(old.split())
                    logging.warning(
                        "%s, page %d: %s became %s", name, number + 1, [*lost], [*found]
                    )
    sizes = source.stat().st_size, copy.stat().st_size
    result.ratio = sizes[1] / sizes[0]
    result.growth = (sizes[1] - sizes[0]) / len(result.stays_text)
    return result


def sampled(source: Path, most: int, work: Path) -> Path:
    """Return the file, or evenly spread pages of a longer one."""
    with pymupdf.open(source) as document:
        if document.needs_pass or not 0 < most < len(document):
            return source
        document.select([number * len(document) // most for number in range(most)])
        document.save(work / source.name, garbage=3, deflate=True, use_objstms=True)
    return work / source.name


def report(results: Sequence[Result]) -> None:
    full = [x for one in results for x, f in zip(one.stays_text, one.is_full, strict=True) if f]
    print(f"\nPages of {FULL_PAGE} letters or more that stay text: {sum(full)} of {len(full)}")
    for name in EXTRACTORS:
        words = sum(one.words[name] for one in results)
        changed = sum(one.changed[name] for one in results)
        deleted = sum(one.deleted[name] for one in results)
        print(
            f"{name}: {changed} of {words} words differ ({1 - changed / max(words, 1):.3%} same), "
            f"of which {deleted} are hidden on the page "
            f"({1 - (changed - deleted) / max(words - deleted, 1):.3%} of the rest same)"
        )
    print(f"Median size against the source: {statistics.median(x.ratio for x in results):.2f}")
    if plain := [one.growth for one in results if all(one.is_type_alone)]:
        print(f"Most bytes more for a page, in a document of type alone: {max(plain):.0f}")
    pages = sum(len(one.stays_text) for one in results)
    print(f"CPU to read a page: {sum(one.first_seconds for one in results) / pages:.2f} s")
    if further := [seconds for one in results for seconds in one.further_seconds]:
        print(f"CPU to write a page of type again: {1000 * statistics.mean(further):.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=0, help="the most to take of each file")
    parser.add_argument("--at-limits", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="list what is flattened or differs")
    arguments, results = parser.parse_args(), []
    logging.basicConfig(format="    %(message)s", level="WARNING" if arguments.verbose else "ERROR")
    if arguments.verbose:
        logging.getLogger("screennet.documents.pdf").setLevel(logging.DEBUG)
    print("| File | Pages | Stay text | Units | Words that differ | Size | Bytes more a page |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for source in sorted(arguments.folder.glob("*.pdf")):
            (work := Path(scratch) / source.stem).mkdir()
            try:
                part = sampled(source, arguments.pages, work)
                one = measure(part, work, at_limits=arguments.at_limits)
            except (DocumentError, pymupdf.FileDataError, pypdfium2.PdfiumError) as error:
                print(f"| {source.name} | not read: {error} |")
                continue
            results.append(one)
            changed = ", ".join(str(one.changed[name]) for name in EXTRACTORS)
            print(
                f"| {source.name} | {len(one.stays_text)} | {sum(one.stays_text)} | {one.units} "
                f"| {changed} | {one.ratio:.2f} | {one.growth:.0f} |",
                flush=True,
            )
    report(results)


if __name__ == "__main__":
    main()
