"""Measure how typeset copies trace, for docs/results/typeset.md.

    python -m benchmarks.typeset_tracing TOOLS WORK SOURCE...

TOOLS holds the outside simulators photograph.py and leaks.py. WORK keeps the copies, the leaks and
a line for each trace, so a run that was stopped goes on where it left off.
"""

import argparse
import importlib
import json
import multiprocessing
import re
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pymupdf

import screennet
from benchmarks.tracing import RECIPIENTS, ROUTES, Outcome, report
from benchmarks.viewers import PDFIUM, POPPLER, drawn, page_points, rewritten
from screennet.documents import open_document
from screennet.documents.typeset import LEAST_LETTERS_IN_PRINT
from screennet.imaging.arrays import Floats, Pixels
from screennet.installation.opening import Access, open_installation
from screennet.marking.embedding import draft_of_copy, stylist_for
from screennet.marking.prepared import prepare_page
from screennet.marks.mark import Mark
from screennet.marks.words import PageWords
from screennet.runtime.digests import digest_file
from screennet.settings import Settings

SCENES = (
    *("20cm", "30cm", "40cm", "50cm", "100cm", "chat", "grey", "overexposed", "scanner-app"),
    *("angle30-up", "angle30-down", "angle45-up", "angle45-down", "angle45-side", "tenth"),
)
# The width in pixels at which these routes put a page on a screen. The others take a fine drawing.
SCREEN_WIDTHS = {
    **dict.fromkeys(("waxy", "dark-mode", "video-call", "paragraph", "two-lines"), 1100),
    "curved-monitor": 1500,
}
TOOLS = ("Ghostscript's /ebook", "Printing to PDF", "qpdf")
WINDOW = (1920, 1020)
"""The room for a page on the simulated monitor."""
PRINT_DPI = 300
SHORT_PAGE = 400
"""A page with fewer letters than this is short."""
AS_IMAGES, AS_OFFSETS = "Five copies averaged as images", "Five copies averaged as offsets"


@dataclass(frozen=True)
class Case:
    row: str
    scene: str
    source: Path
    page: int
    leakers: tuple[str, ...]
    viewer: str

    @property
    def name(self) -> str:
        words = f"{self.row}.{self.source.name}.{self.page}.{self.viewer}"
        return re.sub(r"[^\w.]+", "-", words).strip("-")


@dataclass(frozen=True)
class Bench:
    work: Path

    def run(self, case: Case) -> Outcome:
        leak = self._leak(case)
        started = time.process_time()
        [verdict] = screennet.trace(leak, home=self.work / "home")
        seconds = time.process_time() - started
        wanted = {(leaker, str(case.source)) for leaker in case.leakers}
        return Outcome.of(case.row, case.name, verdict, wanted, seconds)

    def copy_of(self, source: Path, recipient: str, folder: str = "copies") -> Path:
        name = source.name if source.suffix == ".pdf" else f"{source.name}.pdf"
        return self.work / folder / recipient / name

    def _leak(self, case: Case) -> Path:
        kind = "pdf" if case.scene in TOOLS else "jpg" if case.scene else "png"
        leak = self.work / "leaks" / f"{case.name}.{kind}"
        if leak.exists():
            return leak
        files = [self.copy_of(case.source, leaker) for leaker in case.leakers] or [case.source]
        if case.scene in TOOLS:
            rewritten(files[0], case.page, case.scene, leak)
            return leak
        number, seed = case.page, zlib.crc32(case.name.encode())
        if case.row == AS_OFFSETS:
            files, number = [self._with_mean_offsets(case)], 1
        pages = [_as_viewed(file, number, case) for file in files]
        page = np.rint(np.mean(pages, axis=0)).astype(np.uint8)
        if case.scene in ROUTES:
            leak.write_bytes(importlib.import_module("leaks").leak(page, case.scene, seed))
        elif case.scene:
            camera = importlib.import_module("photograph")
            leak.write_bytes(camera.photograph(page, camera.SCENES[case.scene], seed))
        else:
            cv2.imwrite(leak, page[..., ::-1])
        return leak

    def _with_mean_offsets(self, case: Case) -> Path:
        """Write the page with each letter at the mean of its places in the leakers' copies."""
        out, part = (self.work / "leaks" / f"{case.name}.{end}" for end in ("pdf", "page"))
        with (
            open_installation(Settings.of(self.work / "home"), Access.EXISTING) as installation,
            open_document(
                case.source, only=[case.page], flatten=False, least_letters=LEAST_LETTERS_IN_PRINT
            ) as document,
        ):
            [page], sha256 = document.pages(), digest_file(case.source)
            copies = installation.ledger.issued([sha256])[sha256]
            copies = [copy for copy in copies if copy.name in case.leakers]
            prepared = prepare_page(page, stylist_for(copies[0].recipe, installation))
            words_of = PageWords.of

            def mean_words(words: PageWords, mark: Mark, layer: int, count: int) -> Floats:
                each = (replace(words, recipient=copy.recipient) for copy in copies)
                mean = np.mean([words_of(one, mark, layer, count) for one in each], axis=0)
                # The encoder takes only whole bits, so in pictures the majority's stand.
                return np.asarray(mean if mark.moves_letters else np.rint(mean).astype(np.uint8))

            with mock.patch.object(PageWords, "of", mean_words):
                draft = draft_of_copy(prepared.to_mark, case.page, copies[0], installation)
            prepared.write(draft, None, part)
            document.assemble([part], out)
        return out


def _as_viewed(path: Path, number: int, case: Case) -> Pixels:
    """Draw a page at the size at which the screen shows it, so that nothing resamples it."""
    across, down = page_points(path, number)
    width = int(min(WINDOW[0], WINDOW[1] * across / down))
    if case.scene in ROUTES:
        width = SCREEN_WIDTHS.get(case.scene, round(across * PRINT_DPI / 72))
    return drawn(path, number, case.viewer, width)[: None if case.scene in ROUTES else WINDOW[1]]


def cases_for(sources: Sequence[Path], bench: Bench, *, both_viewers: bool) -> Iterator[Case]:
    """The two viewers take turns, by document and by row, unless each is to draw every case."""
    for index, source in enumerate(sources):
        rng = np.random.default_rng(zlib.crc32(source.name.encode()))
        with pymupdf.open(bench.copy_of(source, RECIPIENTS[0])) as document:
            letters = [len("".join(page.get_text().split())) for page in document]
        fullest = int(np.argmax(letters)) + 1
        rows = [(f"`{scene}`", scene, fullest, 1) for scene in (*SCENES, *ROUTES)]
        if source.suffix == ".pdf":
            short = [n for n, count in enumerate(letters, 1) if count < SHORT_PAGE]
            rows += [("Short pages and slides, `40cm`", "40cm", number, 1) for number in short]
            rows += [(AS_IMAGES, "", fullest, 5), (AS_OFFSETS, "", fullest, 5)]
            rows += [(tool, tool, fullest, 1) for tool in TOOLS]
            rows += [("Unmarked original, `30cm`", "30cm", fullest, 0)]
        else:
            rows = [("Office files, `40cm`", "40cm", fullest, 1)]
        for turn, (row, scene, number, count) in enumerate(rows, index):
            leakers = tuple(rng.choice(RECIPIENTS, count, replace=False).tolist())
            viewers = (PDFIUM, POPPLER) if turn % 2 else (POPPLER, PDFIUM)
            for viewer in viewers[: 2 if both_viewers and scene not in TOOLS else 1]:
                yield Case(row, scene, source, number, leakers, viewer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, count in (("tools", None), ("work", None), ("sources", "+")):
        parser.add_argument(name, nargs=count, type=lambda text: Path(text).resolve())
    parser.add_argument("--only", default="", help="run only the leaks that match this pattern")
    parser.add_argument("--both-viewers", action="store_true", help="draw each leak with both")
    parser.add_argument("--processes", type=int)
    args = parser.parse_args()
    bench, log = Bench(args.work), args.work / "traces.jsonl"
    sys.path.append(str(args.tools))
    if not (args.work / "leaks").exists():
        out, home = args.work / "copies", args.work / "home"
        if failures := screennet.mark(args.sources, to=RECIPIENTS, out=out, home=home).failures:
            raise SystemExit(f"marking failed: {failures}")
        (args.work / "leaks").mkdir()
    log.touch()

    outcomes = [Outcome(**json.loads(line)) for line in log.read_text().splitlines()]
    done = {outcome.leak for outcome in outcomes}
    cases = cases_for(args.sources, bench, both_viewers=args.both_viewers)
    waiting = [case for case in cases if case.name not in done and re.search(args.only, case.name)]
    with multiprocessing.get_context("spawn").Pool(args.processes) as pool:
        for outcome in pool.imap_unordered(bench.run, waiting):
            outcomes.append(outcome)
            with log.open("a") as file:
                print(json.dumps(asdict(outcome)), file=file)
    report(outcomes)


if __name__ == "__main__":
    main()
