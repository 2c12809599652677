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
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import cycle, islice, starmap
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
BEFORE = ("Crop", "Photo", "Hinted", "Unmarked source, crop")
AFTER = ("Purged, whole", "Purged, crop or photo", "Purged, unmarked source, crop")
BOBS, SOURCE_LEAKS = BEFORE[:3], (BEFORE[-1], AFTER[-1])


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

    def run(self, is_wanted: Callable[[str, str], bool]) -> Iterator[Outcome]:
        """Trace and purge in a copy of the ledger. `is_wanted` is given a kind and a leak."""
        shutil.rmtree(self._traced_home, ignore_errors=True)
        shutil.copytree(self._home, self._traced_home)
        reuses = [Reused(**one) for one in json.loads(self._list.read_text())]
        own, before, after = Reused(OWN, 0, "", was_refused=False), [], []
        for one in reuses:
            whole, unmarked = f"copies/bob/{one.source}", f"unmarked{one.number}.png"
            parts = f"crop{one.number}.png", f"photo{one.number}.jpg"
            before += [(one, *x) for x in zip(BEFORE, (*parts, whole, unmarked), strict=True)]
            part = parts[self._number // 2 % 2]
            after += [(one, *x) for x in zip(AFTER, (whole, part, unmarked), strict=True)]
        before, after = (
            [(one, leak, file) for one, leak, file in traces if is_wanted(one.kind, leak)]
            for traces in (
                [*before, (own, "Photo", "own.jpg")],
                [*after, (own, "Purged, photo", "own.jpg")],
            )
        )
        yield from starmap(self._trace, before)
        with open_installation(Settings.of(self._traced_home), Access.EXISTING) as installation:
            for one in reuses if after else ():
                purge(installation, digest_file(self._folder / one.source))
        yield from starmap(self._trace, after)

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

    def _trace(self, reuse: Reused, leak: str, file: str) -> Outcome:
        started, path = time.process_time(), self._folder / file
        hint = self._scan if leak == "Hinted" else None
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
        f"{' | '.join(BOBS)} |\n{'|---' * 8}|"
    )
    for kind in KINDS:
        own = [one for one in outcomes if one.kind == kind]
        refused = {one.scan: one.was_refused for one in own}
        named = [[one.named == ["bob"] for one in own if one.leak == leak] for leak in BOBS]
        counts = len(refused), sum(refused.values()), len(own), sum(map(is_wrong, own))
        cells = [*map(str, counts), *(f"{sum(each)} of {len(each)}" for each in named)]
        print(f"| {kind} | {' | '.join(cells)} |")
    print("\n| Leak | Traced | Wrong |\n|---|---|---|")
    rows = [(f"{OWN}: {x.leak}" if x.kind == OWN else x.leak, is_wrong(x)) for x in outcomes]
    for name, count in Counter(name for name, _ in rows).items():
        print(f"| {name} | {count} | {rows.count((name, True))} |")


def outcomes_in(record: Path) -> list[Outcome]:
    return [Outcome(**one) for one in json.loads(record.read_text())] if record.exists() else []


def trace_the_rest(trial: Trial, record: Path, leaks: list[str] | None) -> None:
    outcomes = outcomes_in(record)
    done = {(one.kind, one.leak) for one in outcomes}
    for new in trial.run(lambda kind, leak: (kind, leak) not in done and leak in (leaks or [leak])):
        outcomes.append(new)
        record.write_text(json.dumps([asdict(one) for one in outcomes], indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pages", "tools", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", type=int, nargs="+", help="these scans, counted from 0")
    parser.add_argument("--leaks", nargs="+", help="trace only these, such as Photo or Crop")
    parser.add_argument("--report", action="store_true", help="run no more scans")
    parser.add_argument("--prepare", action="store_true", help="mark, but do not trace yet")
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    reuse_freed_memory()
    for number, scan in enumerate(sorted(given.pages.iterdir())):
        folder, record = given.work / str(number), given.work / f"{number}.json"
        if given.report or (given.only and number not in given.only):
            continue
        trial = Trial(scan, number, folder)
        trial.prepare()
        if not given.prepare:
            trace_the_rest(trial, record, given.leaks)
    records = sorted(given.work.glob("*.json"))
    print_tables([one for record in records for one in outcomes_in(record)])


if __name__ == "__main__":
    main()
