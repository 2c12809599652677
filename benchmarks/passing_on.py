"""Who is named when alice's copy is reused in a later document, and bob leaks that.

    python -m benchmarks.passing_on PAGES TOOLS WORK

PAGES is a folder of scans, and TOOLS holds the outside simulator photograph.py. WORK keeps a line
for every trace, and each ledger in which one went wrong. A run that was stopped goes on from there.
With --report, it only prints the tables for the scans that are done.
"""

import argparse
import importlib
import json
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import screennet
from benchmarks.crowd import issue_to_crowd
from benchmarks.reuses import KINDS, LaterDocument
from benchmarks.tracing import read_page
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb
from screennet.installation.opening import Access, open_installation
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.upkeep.purge import purge

REUSES_A_SCAN = 5
SCENES = ("40cm", "30cm", "angle30-up", "chat", "50cm", "scanner-app", "angle45-side")
OWN_SCENES = ("40cm", "30cm", "angle30-down", "chat")
# They are on record, and are scored like bob. Only their files, which nobody leaks, are not made.
OTHER_READERS = 19
OWN = "Alice's own page"
LEAKS = ("Crop", "Photo", "Hinted", "Purged, whole", "Purged, crop or photo")
SOURCE_LEAKS = ("Unmarked source, crop", "Purged, unmarked source, crop")


@dataclass(frozen=True)
class Outcome:
    scan: str
    kind: str
    leak: str
    named: list[str]
    step: str | None
    was_refused: bool
    seconds: float


class Trial:
    """One scan, its reuses and their leaks, in a ledger of their own."""

    def __init__(self, scan: Path, number: int, folder: Path) -> None:
        self._scan, self._number, self._folder = scan, number, folder
        self._home, self._out = folder / "home", folder / "copies"
        self._refused: set[str] = set()

    def run(self) -> Iterator[Outcome]:
        screennet.mark(self._scan, to=["alice", "dave"], out=self._out, home=self._home)
        copy = as_rgb(read_page(self._out / "alice" / self._scan.name, 1))
        first, rng = self._number * REUSES_A_SCAN, np.random.default_rng(self._number)
        kinds = list(islice(cycle(KINDS), first, first + REUSES_A_SCAN))
        sources = {
            kind: self._reuse(kind, KINDS[kind](copy, rng), n)
            for n, kind in enumerate(kinds, first)
        }
        own = self._photo(copy, OWN_SCENES[self._number // 2 % len(OWN_SCENES)], "own")
        for kind, (source, crop, photo, unmarked) in sources.items():
            yield self._trace(kind, LEAKS[0], crop)
            yield self._trace(kind, LEAKS[1], photo)
            yield self._trace(kind, LEAKS[2], self._out / "bob" / source.name, self._scan)
            yield self._trace(kind, SOURCE_LEAKS[0], unmarked)
        yield self._trace(OWN, "Photo", own)
        with open_installation(Settings.of(self._home), Access.EXISTING) as installation:
            for source, *_ in sources.values():
                purge(installation, digest_file(source))
        for kind, (source, *parts, unmarked) in sources.items():
            yield self._trace(kind, LEAKS[3], self._out / "bob" / source.name)
            yield self._trace(kind, LEAKS[4], parts[self._number // 2 % 2])
            yield self._trace(kind, SOURCE_LEAKS[1], unmarked)
        yield self._trace(OWN, "Purged, photo", own)

    def _reuse(self, kind: str, later: LaterDocument, number: int) -> tuple[Path, ...]:
        """Mark a later document. Return it, a crop and a photo of bob's figure, and its own."""
        source = self._folder / f"later{number}{later.suffix}"
        source.write_bytes(later.content)
        for pass_on in (False, True):
            result = screennet.mark(
                source, to="bob", out=self._out, home=self._home, pass_on=pass_on
            )
            if not result.failures:
                break
            self._refused.add(kind)
        issue_to_crowd(self._home, source, OTHER_READERS)
        crop, unmarked = (self._folder / f"{name}{number}.png" for name in ("crop", "unmarked"))
        figure = _cropped(self._out / "bob" / source.name, later, crop)
        _cropped(source, later, unmarked)
        photo = self._photo(figure, SCENES[number % len(SCENES)], f"photo{number}")
        return source, crop, photo, unmarked

    def _photo(self, image: Pixels, scene: str, name: str) -> Path:
        camera, path = importlib.import_module("photograph"), self._folder / f"{name}.jpg"
        shown = np.ascontiguousarray(image)
        path.write_bytes(camera.photograph(shown, camera.SCENES[scene], self._number))
        return path

    def _trace(self, kind: str, leak: str, path: Path, hint: Path | None = None) -> Outcome:
        started = time.process_time()
        [verdict] = screennet.trace(path, document=hint, home=self._home)
        if verdict.error:
            raise RuntimeError(f"{path}: {verdict.error}")
        named, seconds = [copy.id for copy in verdict.recipients], time.process_time() - started
        return Outcome(
            self._scan.name, kind, leak, named, verdict.step, kind in self._refused, seconds
        )


def _cropped(file: Path, later: LaterDocument, path: Path) -> Pixels:
    page = as_rgb(read_page(file, 1))
    left, top, right, bottom = np.rint(np.multiply(later.figure, page.shape[1::-1] * 2)).astype(int)
    figure = page[top:bottom, left:right]
    cv2.imwrite(path, figure[..., ::-1])
    return figure


def is_wrong(outcome: Outcome) -> bool:
    if outcome.kind == OWN:
        return outcome.named != ["alice"]
    return bool(set(outcome.named) - (set() if outcome.leak in SOURCE_LEAKS else {"bob"}))


def print_tables(outcomes: list[Outcome]) -> None:
    print(
        "| Reuse | Count | Refused without `--pass-on` | Leaks | Others named | Bob named: "
        f"{' | '.join(LEAKS[:3])} |\n{'|---' * 8}|"
    )
    for kind in KINDS:
        own = [one for one in outcomes if one.kind == kind]
        crops = [one for one in own if one.leak == LEAKS[0]]
        bobs = (sum(one.named == ["bob"] for one in own if one.leak == leak) for leak in LEAKS[:3])
        counts = len(crops), sum(x.was_refused for x in crops), len(own), sum(map(is_wrong, own))
        print(f"| {kind} | {' | '.join(map(str, (*counts, *bobs)))} |")
    for leak in ("Photo", "Purged, photo"):
        own = [one for one in outcomes if (one.kind, one.leak) == (OWN, leak)]
        print(f"{OWN}, {leak.lower()}: named for {sum(not is_wrong(x) for x in own)} of {len(own)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pages", "tools", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", type=int, nargs="+", help="these scans, counted from 0")
    parser.add_argument("--report", action="store_true", help="run no more scans")
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    for number, scan in enumerate(sorted(given.pages.iterdir())):
        folder, record = given.work / str(number), given.work / f"{number}.json"
        if given.report or record.exists() or (given.only and number not in given.only):
            continue
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        outcomes = list(Trial(scan, number, folder).run())
        record.write_text(json.dumps([asdict(outcome) for outcome in outcomes], indent=1))
        if not any(map(is_wrong, outcomes)):
            shutil.rmtree(folder)
    records = sorted(given.work.glob("*.json"))
    print_tables([Outcome(**one) for path in records for one in json.loads(path.read_text())])


if __name__ == "__main__":
    main()
