"""Who is named when alice's copy is reused in a later document, and bob leaks that.

    python -m benchmarks.passing_on PAGES TOOLS WORK

PAGES is a folder of scans, and TOOLS holds the outside simulator photograph.py. WORK keeps each
scan's ledger and leaks in a folder N, and their verdicts in N.json. A run that was stopped goes on
from there. To trace a scan's leaks again, delete its N.json.
"""

import argparse
import importlib
import json
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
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
from screennet.runtime.allocator import reuse_freed_memory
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


@dataclass(frozen=True)
class Reused:
    """A later document that was marked. Its files are numbered, in the trial's folder."""

    kind: str
    number: int
    source: str
    was_refused: bool


class Trial:
    """One scan, its reuses and their leaks, in a ledger of their own."""

    def __init__(self, scan: Path, number: int, folder: Path) -> None:
        self._scan, self._number, self._folder = scan, number, folder
        self._home, self._out = folder / "home", folder / "copies"
        self._traced_home, self._list = folder / "traced", folder / "reuses.json"

    def prepare(self) -> None:
        """Mark the documents and make the leaks, unless an earlier run did."""
        if self._list.exists():
            return
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True)
        screennet.mark(self._scan, to=["alice", "dave"], out=self._out, home=self._home)
        copy = as_rgb(read_page(self._out / "alice" / self._scan.name, 1))
        first, rng = self._number * REUSES_A_SCAN, np.random.default_rng(self._number)
        kinds = islice(cycle(KINDS), first, first + REUSES_A_SCAN)
        reuses = [self._reuse(x, KINDS[x](copy, rng), n) for n, x in enumerate(kinds, first)]
        self._photo(copy, OWN_SCENES[self._number // 2 % len(OWN_SCENES)], "own")
        self._list.write_text(json.dumps([asdict(reuse) for reuse in reuses]))

    def run(self) -> Iterator[Outcome]:
        """Trace and purge in a copy of the ledger, so that it can be done again."""
        shutil.rmtree(self._traced_home, ignore_errors=True)
        shutil.copytree(self._home, self._traced_home)
        reuses = [Reused(**one) for one in json.loads(self._list.read_text())]
        own = Reused(OWN, 0, "", was_refused=False)
        for one in reuses:
            yield self._trace(one, LEAKS[0], f"crop{one.number}.png")
            yield self._trace(one, LEAKS[1], f"photo{one.number}.jpg")
            yield self._trace(one, LEAKS[2], f"copies/bob/{one.source}", self._scan)
            yield self._trace(one, SOURCE_LEAKS[0], f"unmarked{one.number}.png")
        yield self._trace(own, "Photo", "own.jpg")
        with open_installation(Settings.of(self._traced_home), Access.EXISTING) as installation:
            for one in reuses:
                purge(installation, digest_file(self._folder / one.source))
        for one in reuses:
            parts = f"crop{one.number}.png", f"photo{one.number}.jpg"
            yield self._trace(one, LEAKS[3], f"copies/bob/{one.source}")
            yield self._trace(one, LEAKS[4], parts[self._number // 2 % 2])
            yield self._trace(one, SOURCE_LEAKS[1], f"unmarked{one.number}.png")
        yield self._trace(own, "Purged, photo", "own.jpg")

    def _reuse(self, kind: str, later: LaterDocument, number: int) -> Reused:
        """Mark a later document. Crop and photograph bob's figure, and crop the source's."""
        source = self._folder / f"later{number}{later.suffix}"
        source.write_bytes(later.content)
        mark = partial(screennet.mark, source, to="bob", out=self._out, home=self._home)
        if was_refused := bool(mark().failures):
            mark(pass_on=True)
        issue_to_crowd(self._home, source, OTHER_READERS)
        crop, unmarked = (self._folder / f"{name}{number}.png" for name in ("crop", "unmarked"))
        figure = _cropped(self._out / "bob" / source.name, later, crop)
        _cropped(source, later, unmarked)
        self._photo(figure, SCENES[number % len(SCENES)], f"photo{number}")
        return Reused(kind, number, source.name, was_refused)

    def _photo(self, image: Pixels, scene: str, name: str) -> None:
        camera, path = importlib.import_module("photograph"), self._folder / f"{name}.jpg"
        shown = np.ascontiguousarray(image)
        path.write_bytes(camera.photograph(shown, camera.SCENES[scene], self._number))

    def _trace(self, reuse: Reused, leak: str, file: str, hint: Path | None = None) -> Outcome:
        started, path = time.process_time(), self._folder / file
        [verdict] = screennet.trace(path, document=hint, home=self._traced_home)
        if verdict.error:
            raise RuntimeError(f"{path}: {verdict.error}")
        named, seconds = [copy.id for copy in verdict.recipients], time.process_time() - started
        return Outcome(
            self._scan.name, reuse.kind, leak, named, verdict.step, reuse.was_refused, seconds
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
    parser.add_argument("--prepare", action="store_true", help="mark, but do not trace yet")
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    reuse_freed_memory()
    for number, scan in enumerate(sorted(given.pages.iterdir())):
        folder, record = given.work / str(number), given.work / f"{number}.json"
        if given.report or record.exists() or (given.only and number not in given.only):
            continue
        trial = Trial(scan, number, folder)
        trial.prepare()
        if not given.prepare:
            record.write_text(json.dumps([asdict(outcome) for outcome in trial.run()], indent=1))
    records = sorted(given.work.glob("*.json"))
    print_tables([Outcome(**one) for path in records for one in json.loads(path.read_text())])


if __name__ == "__main__":
    main()
