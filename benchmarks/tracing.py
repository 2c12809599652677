"""Measure tracing and image quality under default settings, for docs/results.md.

    python -m benchmarks.tracing CORPUS TOOLS WORK

CORPUS holds pages/test, screen/test and formats. TOOLS holds the outside simulators photograph.py,
leaks.py and replay.py. WORK keeps the copies, each failed leak and a line a trace. Given the same
folder again, the benchmark goes on where it stopped, and reports all that the folder holds.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np

import screennet
from benchmarks.quality import measure_quality
from screennet.camera import screenshot
from screennet.documents import open_document
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, as_rgb, resize

RECIPIENTS = [f"reader{number:02}" for number in range(20)]
BORN_DIGITAL = ("pdf-born-digital.pdf", "pdf-google-docs.pdf")
SCENES = (
    *("20cm", "30cm", "40cm", "50cm", "100cm"),
    *("angle30-up", "angle30-down", "angle45-up", "angle45-down", "angle45-side"),
    *("chat", "grey", "zoomed", "quarter", "tenth", "screenshot", "screenshot-jpeg"),
    *("overexposed", "scanner-app"),
)
ROUTES = (
    *("print-scan", "print-photo", "print-curled", "print-folded", "print-crumpled"),
    *("print-curled-chat", "print-folded-scanner-app", "photocopy", "fax", "waxy"),
    *("curved-monitor", "dark-mode", "video-call", "paragraph", "two-lines", "scrubbed"),
)


@dataclass(frozen=True)
class Case:
    """One leak. It shows the average of the copies of `leakers`, or the original if none."""

    row: str
    scene: str
    source: Path
    page: int
    leakers: tuple[str, ...]
    pairs: tuple[str, ...] = ()
    edit: str = ""
    """`spliced` joins the copies' halves instead. `turned` mirrors the photo and turns it."""
    beside: "Case | None" = None
    """Another page on the same screen."""

    @property
    def name(self) -> str:
        return f"{self.scene}{self.edit}.{len(self.leakers)}.{self.source.stem}.{self.page}"


@dataclass(frozen=True)
class Outcome:
    row: str
    leak: str
    verdict: str
    is_right: bool
    others_named: int
    weakest_score: float
    seconds: float
    """The tracing process's CPU time."""

    @classmethod
    def of(
        cls,
        row: str,
        leak: str,
        verdict: screennet.Verdict,
        wanted: set[tuple[str, str]],
        seconds: float,
    ) -> "Outcome":
        """`wanted` has the recipient and the document of each copy that leaked."""
        named = {(copy.id, copy.document) for copy in verdict.recipients}
        weakest = min((copy.score for copy in verdict.recipients), default=0)
        others = len(named - wanted)
        return cls(row, leak, verdict.verdict, named == wanted, others, weakest, seconds)


@dataclass(frozen=True)
class Bench:
    tools: Path
    work: Path

    def run(self, case: Case) -> Outcome:
        leak = self._leak(case)
        started = time.process_time()
        [verdict] = screennet.trace(leak, home=self.work / "home")
        seconds = time.process_time() - started
        shown = [case, case.beside] if case.beside else [case]
        wanted = {(leaker, str(one.source)) for one in shown for leaker in one.leakers}
        outcome = Outcome.of(case.row, leak.name, verdict, wanted, seconds)
        pages = sorted((found.document, found.page) for found in verdict.pages)
        if wanted and pages != sorted((str(one.source), one.page) for one in shown):
            outcome = replace(outcome, is_right=False)
        if outcome.is_right:
            leak.unlink()
        return outcome

    def _leak(self, case: Case) -> Path:
        name = case.name
        is_lossless = case.scene in ("file", "binarised", "screenshot")
        leak = self.work / "leaks" / f"{name}.{'png' if is_lossless else 'jpg'}"
        if case.scene == "replay":
            self.replay("leak", self._files(case)[0], leak, *case.pairs)
            return leak
        page = self._page(case)
        if case.beside:
            page = side_by_side(page, self._page(case.beside))
        if case.scene == "binarised":
            cv2.imwrite(leak, cv2.threshold(as_grey(page), 0, 255, cv2.THRESH_OTSU)[1])
        elif is_lossless or case.scene == "screenshot-jpeg":
            image = page if case.scene == "file" else screenshot(page)
            options = [] if is_lossless else [cv2.IMWRITE_JPEG_QUALITY, 75]
            cv2.imwrite(leak, image[..., ::-1], options)
        elif case.scene in ROUTES:
            routes = importlib.import_module("leaks")
            leak.write_bytes(routes.leak(page, case.scene, zlib.crc32(name.encode())))
        else:
            camera = importlib.import_module("photograph")
            seed = zlib.crc32(name.encode())
            leak.write_bytes(camera.photograph(page, camera.SCENES[case.scene], seed))
            if case.edit == "turned":
                cv2.imwrite(leak, np.rot90(np.asarray(cv2.imread(leak))[:, ::-1], seed % 4))
        return leak

    def _files(self, case: Case) -> list[Path]:
        copies = [self.work / "copies" / leaker / case.source.name for leaker in case.leakers]
        return copies or [case.source]

    def _page(self, case: Case) -> Pixels:
        shown = [read_page(file, case.page) for file in self._files(case)]
        if case.edit == "spliced":
            half = len(shown[0]) // 2
            return np.vstack([shown[0][:half], shown[1][half:]])
        return np.asarray(np.rint(np.mean(shown, axis=0)), np.uint8)

    def replay(self, *arguments: str | Path) -> None:
        subprocess.run([sys.executable, self.tools / "replay.py", *arguments], check=True)


def read_page(path: Path, number: int) -> Pixels:
    with open_document(path, for_copies=False) as document:
        return as_rgb(next(page for page in document.pages() if page.number == number).pixels)


def side_by_side(*pages: Pixels) -> Pixels:
    left, right = (resize(page, (1600 * page.shape[1] // len(page), 1600)) for page in pages)
    return np.hstack([left, np.full((1600, 30, 3), 84, np.uint8), right])


def page_cases(sources: Sequence[Path]) -> Iterator[Case]:
    rng, pages = np.random.default_rng(0), []
    for source in sources:
        with open_document(source) as document:
            pages += [(source, number) for number in document.numbers]

    def some(count: int) -> tuple[str, ...]:
        return tuple(rng.choice(RECIPIENTS, count, replace=False).tolist())

    for page, other in zip(pages, pages[7:] + pages[:7], strict=True):
        for scene in SCENES:
            yield Case(f"`{scene}`", scene, *page, some(1))
        for route in ROUTES:
            yield Case(f"Route `{route}`", route, *page, some(1))
        yield Case("The copy made black and white", "binarised", *page, some(1))
        yield Case("`30cm`, mirrored and turned", "30cm", *page, some(1), edit="turned")
        second = Case("", "", *other, some(1))
        yield Case("Two pages side by side, `30cm`", "30cm", *page, some(1), (), "beside", second)
        for count, word in ((3, "Three"), (5, "Five")):
            yield Case(f"{word} copies averaged, as a file", "file", *page, some(count))
            yield Case(f"{word} copies averaged, then `30cm`", "30cm", *page, some(count))
        yield Case("Ten copies averaged, as a file", "file", *page, some(10))
        yield Case("Two copies' halves, then `30cm`", "30cm", *page, some(2), edit="spliced")
        for scene in ("30cm", "40cm"):
            yield Case("Unmarked original, `30cm` and `40cm`", scene, *page, ())


def sheet_cases(bench: Bench, folder: Path) -> Iterator[Case]:
    """Make one sheet for each real photo, from it and the next three."""
    pairs = [str(path).removesuffix(".clean.jpg") for path in sorted(folder.glob("*.clean.jpg"))]
    for first in range(len(pairs)):
        four, sheet = tuple((pairs * 2)[first : first + 4]), bench.work / f"sheet{first:02}.png"
        if not sheet.exists():
            bench.replay("sheet", sheet, *four)
        yield Case("`replay.py` sheets", "replay", sheet, 1, (RECIPIENTS[first % 20],), four)
        yield Case("Unmarked `replay.py` sheets", "replay", sheet, 1, (), four)


def logged(log: Path) -> dict[str, Outcome]:
    """Return each case's latest outcome, by the case's name."""
    lines = log.read_text().splitlines() if log.exists() else []
    outcomes = (Outcome(**json.loads(line)) for line in lines)
    return {Path(outcome.leak).stem: outcome for outcome in outcomes}


def report(outcomes: Sequence[Outcome]) -> None:
    print("| Leak | Right | Others named | Lowest score | Median score | Median CPU seconds |")
    print("|---|---|---|---|---|---|")
    for row in dict.fromkeys(outcome.row for outcome in outcomes):
        mine = [outcome for outcome in outcomes if outcome.row == row]
        scores = [outcome.weakest_score for outcome in mine if outcome.weakest_score]
        spread = f"{min(scores):.1f} | {statistics.median(scores):.1f}" if scores else "- | -"
        right, others = sum(o.is_right for o in mine), sum(o.others_named for o in mine)
        seconds = statistics.median(outcome.seconds for outcome in mine)
        print(f"| {row} | {right} of {len(mine)} | {others} | {spread} | {seconds:.1f} |")
    seconds = statistics.median(outcome.seconds for outcome in outcomes)
    print(f"\n{len(outcomes)} traces, with a median of {seconds:.1f} s of CPU time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--rows", default="", help="run only the rows that match this pattern")
    parser.add_argument("--every", type=int, default=1, help="use only each n-th document")
    parser.add_argument("--processes", type=int, help="by default, one for each core")
    parser.add_argument("--again", default="", help="trace again the leaks whose names match this")
    args = parser.parse_args()
    (args.work / "leaks").mkdir(parents=True, exist_ok=True)
    sys.path.append(str(args.tools))
    bench, home = Bench(args.tools, args.work), args.work / "home"

    scans = sorted((args.corpus / "pages" / "test").iterdir())
    sources = scans + [args.corpus / "formats" / name for name in BORN_DIGITAL]
    sources = sources[:: args.every]
    cases = list(page_cases(sources))
    if args.every == 1:
        cases += sheet_cases(bench, args.corpus / "screen" / "test")
    everything = list(dict.fromkeys(case.source for case in cases))
    result = screennet.mark(everything, to=RECIPIENTS, out=args.work / "copies", home=home)
    if result.failures:
        raise SystemExit(f"marking failed: {result.failures}")
    log = args.work / "traces.jsonl"
    if args.every == 1 and not log.exists():
        measure_quality(sources, home)

    os.environ |= {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    done = {name for name in logged(log) if not (args.again and re.search(args.again, name))}
    due = [case for case in cases if re.search(args.rows, case.row) and case.name not in done]
    with multiprocessing.get_context("spawn").Pool(args.processes) as pool:
        for outcome in pool.imap(bench.run, due):
            with log.open("a") as file:
                print(json.dumps(asdict(outcome)), file=file)
    outcomes = logged(log)
    report([outcomes[case.name] for case in cases if case.name in outcomes])


if __name__ == "__main__":
    main()
