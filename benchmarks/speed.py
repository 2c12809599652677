"""What marking costs, beside a plain save and another tool, for docs/results.md.

    python -m benchmarks.speed CORPUS WORK OTHER_PYTHON [PART]...

OTHER_PYTHON has invisible-watermark and PyMuPDF. WORK keeps the inputs for another run. This needs
Linux, two cores and an idle machine.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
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
    def __init__(self, corpus: Path, work: Path, other: Path) -> None:
        self._work, self._other = work, other
        originals = colour_scans(corpus / "pages/train")
        self._scans = a4_scans(originals, PAGES, work / "scans")
        self._earlier = [*(corpus / "pages/test").iterdir(), typed_pdf(100, work / "old.pdf", 1)]
        typed, scanned = work / "typed.pdf", work / "scanned.pdf"
        self.loads = [
            Load("A4 scans, JPEG", tuple(self._scans), PAGES),
            Load("PDF, born digital", (typed_pdf(PAGES, typed),), PAGES),
            Load("PDF of A4 scans", (scanned_pdf(self._scans, PAGES, scanned),), PAGES),
        ]
        self._lossless = [
            Load(f"A4 scans, {name}", tuple(a4_scans(originals, count, work / kind, kind)), count)
            for name, kind, count in LOSSLESS
        ]

    def further(self) -> None:
        head("A page, in CPU ms", "Plain save", "First recipient", "Each further", "Ratio")
        for load in (*self.loads, *self._lossless):
            rounds = np.array([self._cpu_seconds(load) for _ in range(ROUNDS)])
            costs = (f"{1000 * cpu / load.pages:.0f}" for cpu in np.median(rounds, axis=0))
            row(load.name, *costs, spread(rounds[:, 2] / rounds[:, 0]))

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
            runs = (self._mark(load.files, recipients, cores) for cores in (1, 2) * ROUNDS)
            pairs = np.reshape([run.seconds for run in runs], (ROUNDS, 2))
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
        head("One page, from start to exit", "Median of 7", "Slowest")
        pdfs = [typed_pdf(1, self._work / f"one-{n}.pdf", 2 + n) for n in range(7)]
        for name, files, is_new in (
            ("A4 scan, making the installation", self._scans[:7], True),
            ("A4 scan", self._scans[:7], False),
            ("PDF, born digital", pdfs, False),
        ):
            times = [self._mark((file,), 1, 2, is_new=is_new).seconds for file in files]
            row(name, f"{statistics.median(times):.2f} s", f"{max(times):.2f} s")

    def large(self) -> None:
        head("One recipient", "Seconds", "Peak MB", "Copy", "A screenshot of a part")
        big_map = large_map(self._scans, self._work / "map.jpg")
        for name, source in (
            ("A map of 200 megapixels", big_map),
            ("A born-digital PDF of 2,000 pages", typed_pdf(2000, self._work / "book.pdf", 9)),
        ):
            cost = self._mark((source,), 1, 2)
            copy, part = self._work / "out/reader0" / source.name, self._work / "part.png"
            if source == big_map:
                cv2.imwrite(part, np.asarray(cv2.imread(copy))[6000:8160, 4000:7840])
            else:
                pymupdf.open(copy)[-1].get_pixmap(dpi=110).save(part)
            [verdict] = screennet.trace(part, home=self._work / "home")
            found = ", ".join(f"{one.id}, score {one.score:.0f}" for one in verdict.recipients)
            costs = f"{cost.seconds:.0f}", f"{cost.megabytes:.0f}"
            row(name, *costs, f"{copy.stat().st_size / 1e6:.0f} MB", found or verdict.verdict)

    def _cpu_seconds(self, load: Load) -> tuple[float, float, float]:
        """Time a plain save, a first recipient and a further one, in turn, since speeds drift."""
        one, before = self._mark(load.files, 1, 2), self._yardstick("plain", load)
        ten, after = self._mark(load.files, 10, 2), self._yardstick("plain", load)
        return (before.cpu + after.cpu) / 2, one.cpu, (ten.cpu - one.cpu) / 9

    def _mark(
        self, files: tuple[Path, ...], recipients: int, cores: int, *, is_new: bool = False
    ) -> Cost:
        """Mark into a ledger that already holds 120 other pages, so that sources are screened."""
        filled, home = self._work / "filled", self._fresh("home")
        command: list[str | Path] = [sys.executable, "-m", "screennet", "mark"]
        if not filled.exists():
            timed([*command, *self._earlier, "--to=ann", "--out", self._fresh("out")], 2, filled)
        if not is_new:
            shutil.copytree(filled, home, dirs_exist_ok=True)
        command += [*files, *(f"--to=reader{number}" for number in range(recipients))]
        out = self._fresh("out")
        os.sync()
        cost, summary = timed([*command, "--out", out], cores, home)
        assert summary.startswith(f"{len(files) * recipients} cop"), summary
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
    return f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"


def head(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part
    for part in (Bench.further, Bench.other, Bench.cores, Bench.growth, Bench.cold, Bench.large)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "work", "other_python"):
        parser.add_argument(name, type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    given = parser.parse_args()
    bench = Bench(given.corpus, given.work, given.other_python)
    for name in given.parts or PARTS:
        PARTS[name](bench)


if __name__ == "__main__":
    main()
