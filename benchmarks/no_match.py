"""Time traces that find nothing against those that name a copy, for docs/results/tracing.md.

    python -m benchmarks.no_match CORPUS TOOLS WORK [--split train]

Like pages are paired: neighbours in a folder of scans, or in a PDF. One of each pair is
marked, all in one ledger, and the other never is. Both then leak in the same way. TOOLS holds
photograph.py, leaks.py and replay_paper.py. WORK keeps the ledger and the leaks for another run.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby
from pathlib import Path

import cv2
import pymupdf

import screennet
from benchmarks.real_paper import replayed, source_of
from benchmarks.tracing import ROUTES, read_page
from screennet.camera import screenshot

LEAKER = "reader00"
SCENES = (
    *("40cm", "screenshot", "angle45-side", "chat", "print-folded", "quarter", "100cm"),
    *("dark-mode", "30cm", "scanner-app", "paragraph", "video-call", "fax", "zoomed", "two-lines"),
)
# The pages that are paired, counted from 1.
TYPESET = {
    "train": {"book-619-pages": range(301, 351), "manual-pdfium": range(1, 19)},
    "test": {
        "book-619-pages": range(351, 391),
        "gazette-itext": range(1, 7),
        "table-excel-tagged": range(1, 5),
    },
}


@dataclass(frozen=True)
class Pair:
    kind: str
    marked: Path
    unmarked: Path


@dataclass(frozen=True)
class Timing:
    row: str
    found: float
    nothing: float
    is_named: bool
    """Whether the marked page's leak named its copy and no other."""
    is_nobody_named: bool


def pairs_in(corpus: Path, split: str, work: Path) -> Iterator[Pair]:
    def paired(kind: str, files: Sequence[Path]) -> Iterator[Pair]:
        return (Pair(kind, *two) for two in zip(files[::2], files[1::2], strict=False))

    yield from paired("Scans", sorted((corpus / "pages" / split).iterdir()))
    for name, numbers in TYPESET[split].items():
        source = corpus / "typeset" / f"{name}.pdf"
        yield from paired("Typeset pages", [_one_page(source, n, work) for n in numbers])
    printed = sorted(set(map(source_of, (corpus / "paper" / split).glob("*.*.jpg"))))
    for _, alike in groupby(sorted(printed, key=lambda path: path.suffix), lambda p: p.suffix):
        yield from paired("Real photos of paper", list(alike))


def _one_page(source: Path, number: int, work: Path) -> Path:
    out = work / "sources" / f"{source.stem}-{number}.pdf"
    if not out.exists():
        with pymupdf.open(source) as whole, pymupdf.open() as page:
            page.insert_pdf(whole, from_page=number - 1, to_page=number - 1)
            page.save(out)
    return out


def leak_of(page: Path, scene: str, work: Path) -> Path:
    leak = work / "leaks" / f"{scene}.{page.stem}.{'png' if scene == 'screenshot' else 'jpg'}"
    if leak.exists():
        return leak
    pixels, camera = read_page(page, 1), importlib.import_module("photograph")
    if scene == "screenshot":
        cv2.imwrite(leak, screenshot(pixels)[..., ::-1])
    elif scene in ROUTES:
        leak.write_bytes(importlib.import_module("leaks").leak(pixels, scene, 0))
    else:
        leak.write_bytes(camera.photograph(pixels, camera.SCENES[scene], 0))
    return leak


def leaks_of(pair: Pair, scene: str, tools: Path, work: Path) -> tuple[Path, Path]:
    if pair.kind.startswith("Real"):
        marked, unmarked = (
            min(source.parent.glob(f"{source.stem}.*.jpg"))
            for source in (pair.marked, pair.unmarked)
        )
        kept = work / "leaks" / marked.name
        return kept if kept.exists() else replayed(marked, LEAKER, tools, work), unmarked
    copy = work / "copies" / LEAKER / pair.marked.name
    return leak_of(copy, scene, work), leak_of(pair.unmarked, scene, work)


def traced(leak: Path, home: Path) -> tuple[float, list[str]]:
    """Return the CPU time, and the document of each copy that is named."""
    started = time.process_time()
    [verdict] = screennet.trace(leak, home=home)
    seconds = time.process_time() - started
    print(f"{leak.name}: {verdict.verdict}, {seconds:.2f} s", flush=True)
    return seconds, [copy.document for copy in verdict.recipients]


def report(timings: Sequence[Timing]) -> None:
    print("| Leaks | Pairs | Copy named | Nobody named | Median CPU s | Mean CPU s |")
    print("|---|---|---|---|---|---|")
    for row in (*dict.fromkeys(one.row for one in timings), "All"):
        own = [one for one in timings if row in (one.row, "All")]
        cells = [len(own), sum(o.is_named for o in own), sum(o.is_nobody_named for o in own)]
        times = []
        for average in (statistics.median, statistics.mean):
            found, nothing = average(o.found for o in own), average(o.nothing for o in own)
            times.append(f"{nothing:.2f} against {found:.2f}: {nothing / found:.2f}x")
        print("|", " | ".join(map(str, [row, *cells, *times])), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--split", choices=TYPESET, default="test", help="the pages that leak")
    parser.add_argument("--most", type=int, default=8, help="pairs of each kind")
    args = parser.parse_args()
    for folder in ("leaks", "sources"):
        (args.work / folder).mkdir(parents=True, exist_ok=True)
    sys.path.append(str(args.tools))
    pairs = {split: list(pairs_in(args.corpus, split, args.work)) for split in TYPESET}
    sources, home = [pair.marked for own in pairs.values() for pair in own], args.work / "home"
    if not home.exists():
        result = screennet.mark(sources, to=LEAKER, out=args.work / "copies", home=home)
        if result.failures:
            raise SystemExit(f"marking failed: {result.failures}")
    print(f"The ledger has {len(sources)} pages.")

    timings, scenes = list[Timing](), cycle(SCENES)
    for kind, alike in groupby(pairs[args.split], lambda pair: pair.kind):
        own = list(alike)
        for pair in own[:: -(-len(own) // args.most)] if args.most else ():
            marked, unmarked = leaks_of(pair, next(scenes), args.tools, args.work)
            if not timings:
                traced(marked, home)  # which pays for the imports
            (found, named), (nothing, others) = traced(marked, home), traced(unmarked, home)
            timings.append(Timing(kind, found, nothing, named == [str(pair.marked)], not others))
    report(timings)


if __name__ == "__main__":
    main()
