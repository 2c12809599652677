"""What marking costs, beside a plain save and another tool, for docs/results/speed.md.

    python -m benchmarks.speed CORPUS WORK [PART]... [--other-python PYTHON]

WORK keeps the inputs for another run. This needs Linux and two cores. The parts `other`, `cores`
and `growth` read the clock, so they also need an idle machine.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
import pymupdf

import screennet
from benchmarks.inputs import a4_scans, colour_scans, large_map, scanned_pdf, typed_pdf
from screennet.imaging.arrays import Floats

YARDSTICK = Path(__file__).with_name("yardstick.py")
PAGES = 100
# A shared machine's speed varies too much for one run's ratio to be trusted.
ROUNDS = 3
LOSSLESS = (("LZW TIFF", "tif", 4), ("plain TIFF", "tiff", 10), ("PNG", "png", 2))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    megabytes: float = 0


@dataclass(frozen=True)
class Load:
    name: str
    files: tuple[Path, ...]
    pages: int


def timed(command: Sequence[str | Path], cores: int, home: Path | None = None) -> tuple[Cost, str]:
    """Run a command on so many cores, under GNU time: a child inherits its parent's peak."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    ours = ("SCREENNET_", "MALLOC_", "OMP_", "OPENBLAS_", "OPENCV_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "-f", "%U %S %M", "taskset", "-c", allowed, *command],
        env=env | {"SCREENNET_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Cost(time.perf_counter() - start, user + system, kilobytes / 1000), done.stdout


class Bench:
    def __init__(self, given: argparse.Namespace) -> None:
        self._work: Path = given.work
        self._other, self._rounds = given.other_python, given.rounds
        self._corpus, self._only = given.corpus, given.only
        self._originals = colour_scans(given.corpus / "pages/train")
        self._scans = a4_scans(self._originals, PAGES, given.work / "scans")

    @cached_property
    def loads(self) -> list[Load]:
        typed, scanned = self._work / "typed.pdf", self._work / "scanned.pdf"
        return [
            Load("A4 scans, JPEG", tuple(self._scans), PAGES),
            Load("PDF, born digital", (typed_pdf(PAGES, typed),), PAGES),
            Load("PDF of A4 scans", (scanned_pdf(self._scans, PAGES, scanned),), PAGES),
        ]

    def page(self) -> None:
        runs = "First recipient", "Each further", "In a later run"
        head("A page, in CPU ms", "Plain save", *runs)
        for load in self._chosen_loads():
            rounds = np.array([self._cpu_seconds(load) for _ in range(self._rounds)])
            plain, *costs = 1000 * np.median(rounds, axis=0) / load.pages
            ratios = map(spread, rounds.T[1:] / rounds.T[0])
            cells = (f"{cost:.0f}, or {ratio}" for cost, ratio in zip(costs, ratios, strict=True))
            row(load.name, f"{plain:.0f}", *cells)

    def other(self) -> None:
        head("One recipient", "dwtDct, s", "ScreenNet, s", "Faster by", "In CPU time")
        for load in self.loads:
            ours, theirs = self._mark(load.files, 1, 2), self._yardstick("dwtDct", load)
            ratios = theirs.seconds / ours.seconds, theirs.cpu / ours.cpu
            times = (f"{cost.seconds:.1f}" for cost in (theirs, ours))
            row(load.name, *times, *(f"{ratio:.2f}" for ratio in ratios))

    def cores(self) -> None:
        head("Seconds", "Recipients", "One core", "Two", "Faster by")
        page = Load("One A4 scan", (self._scans[0],), 1)
        for load, recipients in (*((load, 1) for load in self.loads), (page, 300)):
            runs = (self._mark(load.files, recipients, cores) for cores in (1, 2) * self._rounds)
            pairs = np.reshape([run.seconds for run in runs], (-1, 2))
            times = (f"{seconds:.1f}" for seconds in np.median(pairs, axis=0))
            row(load.name, str(recipients), *times, spread(pairs[:, 0] / pairs[:, 1]))

    def growth(self) -> None:
        head("Ten times as many", "Seconds", "Ratio", "Peak MB", "Ratio")
        mark = cache(self._mark)
        scans, typed, scanned = (load.files for load in self.loads)
        few_typed = (typed_pdf(10, self._work / "few-typed.pdf"),)
        few_scanned = (scanned_pdf(self._scans, 10, self._work / "few-scanned.pdf"),)
        for name, small, large in (
            ("10 and 100 A4 scans", (scans[:10], 1), (scans, 1)),
            ("10 and 100 pages, born digital", (few_typed, 1), (typed, 1)),
            ("10 and 100 pages of scans", (few_scanned, 1), (scanned, 1)),
            ("1 and 10 recipients, A4 scans", (scans, 1), (scans, 10)),
            ("1 and 10 recipients, born digital", (typed, 1), (typed, 10)),
            ("1 and 10 recipients, PDF of scans", (scanned, 1), (scanned, 10)),
            ("30 and 300 recipients, one scan", (scans[:1], 30), (scans[:1], 300)),
        ):
            a, b = mark(*small, 2), mark(*large, 2)
            times = f"{a.seconds:.1f}, {b.seconds:.1f}", f"{b.seconds / a.seconds:.1f}"
            peaks = f"{a.megabytes:.0f}, {b.megabytes:.0f}", f"{b.megabytes / a.megabytes:.2f}"
            row(name, *times, *peaks)

    def cold(self) -> None:
        head("One page, from start to exit", "CPU seconds", "By the clock")
        pdfs = [typed_pdf(1, self._work / f"one-{n}.pdf", 2 + n) for n in range(7)]
        for name, files, is_new in (
            ("A4 scan, making the installation", self._scans[:7], True),
            ("A4 scan", self._scans[:7], False),
            ("PDF, born digital", pdfs, False),
        ):
            costs = [self._mark((file,), 1, 2, is_new=is_new) for file in files]
            row(name, *(f"{x:.2f}" for x in np.median([(c.cpu, c.seconds) for c in costs], axis=0)))

    def large(self) -> None:
        head("One recipient", "CPU seconds", "Peak MB", "Copy", "A screenshot of a part")
        big_map = large_map(self._scans, self._work / "map.jpg")
        for name, source in (
            ("A map of 200 megapixels", big_map),
            ("A born-digital PDF of 2,000 pages", typed_pdf(2000, self._work / "book.pdf", 9)),
        ):
            if not re.search(self._only, name):
                continue
            cost = self._mark((source,), 1, 2)
            copy, part = self._work / "out/reader0" / source.name, self._work / "part.png"
            if source == big_map:
                cv2.imwrite(part, np.asarray(cv2.imread(copy))[6000:8160, 4000:7840])
            else:
                pymupdf.open(copy)[-1].get_pixmap(dpi=110).save(part)
            [verdict] = screennet.trace(part, home=self._work / "home")
            found = ", ".join(f"{one.id}, score {one.score:.0f}" for one in verdict.recipients)
            costs = f"{cost.cpu:.0f}", f"{cost.megabytes:.0f}"
            row(name, *costs, f"{copy.stat().st_size / 1e6:.0f} MB", found or verdict.verdict)

    def _chosen_loads(self) -> Iterator[Load]:
        yield from (load for load in self.loads if re.search(self._only, load.name))
        for form, kind, count in LOSSLESS:
            if re.search(self._only, name := f"A4 scans, {form}"):
                files = a4_scans(self._originals, count, self._work / kind, kind)
                yield Load(name, tuple(files), count)

    def _cpu_seconds(self, load: Load) -> tuple[float, float, float, float]:
        """Time a plain save, and a first, further and later recipient, in turn: speeds drift."""
        one, before = self._mark(load.files, 1, 2), self._yardstick("plain", load)
        later = self._mark_again(load.files, ["latecomer"], 2)
        ten, after = self._mark(load.files, 10, 2), self._yardstick("plain", load)
        return (before.cpu + after.cpu) / 2, one.cpu, (ten.cpu - one.cpu) / 9, later.cpu

    def _mark(
        self, files: tuple[Path, ...], recipients: int, cores: int, *, is_new: bool = False
    ) -> Cost:
        """Mark into a ledger that already holds 120 other pages, so that sources are screened."""
        filled, home = self._work / "filled", self._fresh("home")
        if not filled.exists():
            scans, old = (self._corpus / "pages/test").iterdir(), self._work / "old.pdf"
            self._mark_again((*scans, typed_pdf(100, old, 1)), ["ann"], 2)
            home.rename(filled)
        if not is_new:
            shutil.copytree(filled, home, dirs_exist_ok=True)
        return self._mark_again(files, [f"reader{number}" for number in range(recipients)], cores)

    def _mark_again(self, files: tuple[Path, ...], recipients: Sequence[str], cores: int) -> Cost:
        """Mark into the ledger as the last run left it."""
        command: list[str | Path] = [sys.executable, "-m", "screennet", "mark", *files]
        command += [*(f"--to={name}" for name in recipients), "--out", self._fresh("out")]
        os.sync()
        cost, summary = timed(command, cores, self._work / "home")
        assert summary.startswith(f"{len(files) * len(recipients)} cop"), summary
        return cost

    def _yardstick(self, mode: str, load: Load) -> Cost:
        python = sys.executable if mode == "plain" else self._other
        _, printed = timed([python, YARDSTICK, mode, self._fresh("out"), *load.files], 2)
        return Cost(*map(float, printed.split()[-2:]))

    def _fresh(self, name: str) -> Path:
        shutil.rmtree(self._work / name, ignore_errors=True)
        (self._work / name).mkdir()
        return self._work / name


def spread(ratios: Floats) -> str:
    extremes = f" ({ratios.min():.2f} to {ratios.max():.2f})" if len(ratios) > 1 else ""
    return f"{np.median(ratios):.2f}x{extremes}"


def head(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part
    for part in (Bench.page, Bench.other, Bench.cores, Bench.growth, Bench.cold, Bench.large)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--other-python", type=Path, help="has invisible-watermark and PyMuPDF")
    parser.add_argument("--only", default="", help="a pattern for the rows of `page` and `large`")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    given = parser.parse_args()
    if "other" in given.parts and not given.other_python:
        parser.error("the part `other` needs --other-python")
    bench = Bench(given)
    for name in given.parts or (part for part in PARTS if part != "other" or given.other_python):
        PARTS[name](bench)


if __name__ == "__main__":
    main()
