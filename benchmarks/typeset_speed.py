"""Compare the CPU time of typeset copies with drawing their pages, for docs/results/typeset.md.

    python -m benchmarks.typeset_speed SOURCE FIRST_PAGE PAGES [--flatten] [--office FILE...]

The time is that of whole runs, with the ledger, hashing and writing, and with the reader processes
and LibreOffice. Starting Python is left out. The first recipient's run has an empty ledger.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import psutil
import pymupdf
import pypdfium2

import screennet

DPI = 200
# Enough for their time to stand clear of the rest of a run's.
FURTHER_RECIPIENTS = 20
REPEATS = 3


def cpu_seconds(work: Callable[[], object]) -> float:
    def so_far() -> float:
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return float(sum(sum(process.cpu_times()[:4]) for process in processes))

    started = so_far()
    work()
    return so_far() - started


def draw(source: Path) -> None:
    with pypdfium2.PdfDocument(source) as document:
        for page in document:
            page.render(scale=DPI / 72).to_numpy()


def time_runs(source: Path, *, flatten: bool) -> tuple[float, float, float, int]:
    """Return the seconds for the first recipient, a further one and a later one, and kept bytes."""
    with tempfile.TemporaryDirectory() as folder:
        out, home = Path(folder, "copies"), Path(folder, "home")

        def mark(*names: str) -> float:
            def run() -> None:
                result = screennet.mark(source, to=names, out=out, home=home, flatten=flatten)
                if len(result.copies) < len(names):
                    raise SystemExit(f"marking failed: {result.failures}")

            return cpu_seconds(run)

        first = mark("first")
        later = statistics.median(mark(f"later{n}") for n in range(REPEATS))
        many = mark(*(f"further{n}" for n in range(1 + FURTHER_RECIPIENTS)))
        kept = sum(x.stat().st_size for x in home.glob("store/kept/*/*"))
        return first, (many - later) / FURTHER_RECIPIENTS, later, kept


def cut_out(source: Path, first: int, count: int, path: Path) -> Path:
    with pymupdf.open(source) as whole:
        whole.select(list(range(first - 1, first - 1 + count)))
        whole.save(path, garbage=3)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in (("source", Path), ("first_page", int), ("pages", int)):
        parser.add_argument(name, type=kind)
    parser.add_argument("--flatten", action="store_true")
    parser.add_argument("--office", type=Path, nargs="+", default=[])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = cut_out(args.source, args.first_page, args.pages, Path(folder, "pages.pdf"))
        warming = cut_out(source, 1, 1, Path(folder, "one.pdf"))  # imports, and starting a reader
        screennet.mark(warming, to="a", out=Path(folder, "out"), home=Path(folder, "home"))
        drawings = [cpu_seconds(lambda: draw(source)) for _ in range(REPEATS)]
        *seconds, kept = time_runs(source, flatten=args.flatten)
        drawing = statistics.median([*drawings, cpu_seconds(lambda: draw(source))])
    print("| A page | PDFium | First recipient | Each further one | One in a later run | Kept |")
    cells = (f"{1000 * x / args.pages:.1f} ms, {x / drawing:.2f}x" for x in (drawing, *seconds))
    print(f"| {args.source.name} | {' | '.join(cells)} | {kept / args.pages / 1000:.0f} kB |")
    for path in args.office:
        *seconds, kept = time_runs(path, flatten=args.flatten)
        cells = (f"{1000 * x:.0f} ms" for x in seconds)
        print(f"| All of {path.name} | | {' | '.join(cells)} | {kept / 1000:.0f} kB |")


if __name__ == "__main__":
    main()
