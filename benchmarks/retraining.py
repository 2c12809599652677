"""Whether retraining on a field test's photos pays, through the DAG, for docs/results.md.

    python -m benchmarks.retraining CORPUS TOOLS WORK

A field test of the training scans is photographed while its pages scroll. The test scans are marked
before the retraining, and traced after it. TOOLS holds photograph.py and leaks.py.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2

import screennet
from benchmarks.scrolling import photograph_scrolling
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb
from screennet.installation.opening import Access, Installation, open_installation
from screennet.marking.source_pages import page_of
from screennet.settings import Settings
from screennet.storage import Source, Storage, find_sources
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.read.readings import Reading
from screennet.tracing.score import NAMING_BOUND, score_copies
from stack.pipeline import running

RECIPIENTS = [f"reader{number:02}" for number in range(20)]
SCROLLING = "scrolling"
PHOTOS_OF_A_SHEET = 2
# Each test scan also leaks in one of these ways.
ELSEWHERE = {
    "40cm": ("photograph.py", "--scene"),
    "tenth": ("photograph.py", "--scene"),
    "print-photo": ("leaks.py", "--route"),
    "video-call": ("leaks.py", "--route"),
}
READERS: Mapping[str, Callable[[Reading], bool]] = {
    "Shipped decoder": lambda reading: not reading.place.later_decoder,
    "Retrained decoder": lambda reading: bool(reading.place.later_decoder),
    "Both, as a trace reads": lambda reading: True,
}


@dataclass(frozen=True)
class Result:
    score: float
    """Of the copy that leaked, or 0 if its page was not found."""
    is_named: bool
    others_named: int


def files_in(folder: Path) -> list[Source]:
    return find_sources([Storage().at(folder)])


def command(*arguments: object, env: Mapping[str, str]) -> None:
    """A photo in which no page is found makes a command exit 1, which is no failure here."""
    line = [sys.executable, "-m", "screennet", *map(str, arguments)]
    if subprocess.run(line, env={**os.environ, **env}, check=False).returncode > 1:
        raise SystemExit(f"{arguments[0]} failed")


def make_field_test(pages: Path, kit: Path) -> None:
    command("fieldtest", "make", kit, pages, env={"SCREENNET_HOME": f"{kit}-home"})
    for seed, sheet in enumerate(files_in(kit / "sheets") * PHOTOS_OF_A_SHEET):
        photo = photograph_scrolling(page_of(sheet), seed)
        (kit / "photos" / f"{Path(sheet.relative).stem}.{seed}.jpg").write_bytes(photo)


def leak(page: Pixels, kind: str, seed: int, tools: Path, path: Path) -> None:
    if kind == SCROLLING:
        path.write_bytes(photograph_scrolling(page, seed))
    else:
        (tool, option), shown = ELSEWHERE[kind], path.with_suffix(".png")
        cv2.imwrite(shown, as_rgb(page)[..., ::-1])
        arguments = [tools / tool, shown, path, option, kind, "--seed", seed]
        subprocess.run([sys.executable, *map(str, arguments)], check=True)


def results_of(photo: Path, leaker: str, installation: Installation) -> dict[str, Result]:
    finding = Tracer(installation, Hints(), None).trace(files_in(photo)[0])
    readings = [reading for seen in finding.seen for reading in seen.readings]
    issued = installation.ledger.issued({reading.place.document for reading in readings})
    results = {}
    for reader, is_its in READERS.items():
        scores = score_copies(filter(is_its, readings), issued, installation.keys)
        own = [z for copy, z in zip(scores.copies, scores.z, strict=True) if copy.name == leaker]
        named = {one.copy.name for one in scores.within(NAMING_BOUND)}
        results[reader] = Result(max(own, default=0), leaker in named, len(named - {leaker}))
    return results


def report(results: Mapping[str, list[dict[str, Result]]]) -> None:
    print("| Leak | Read by | Named | Others named | Median score | Largest fall |")
    print("|---|---|---|---|---|---|")
    for kind, leaks in results.items():
        for reader in READERS:
            own, before = ([one[name] for one in leaks] for name in (reader, "Shipped decoder"))
            fall = max(old.score - new.score for old, new in zip(before, own, strict=True))
            print(
                f"| {kind} | {reader} | {sum(one.is_named for one in own)} of {len(own)} "
                f"| {sum(one.others_named for one in own)} "
                f"| {statistics.median(one.score for one in own):.1f} | {max(fall, 0):.1f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--steps", type=int, default=2000)
    given = parser.parse_args()
    train, test = (given.corpus / "pages" / name for name in ("train", "test"))
    kit, folder = given.work / "field-test", given.work / "pipeline"
    if not kit.exists():
        make_field_test(train, kit)
    folder.mkdir()
    with running(folder) as pipeline:
        os.environ |= {k: v for k, v in pipeline.env.items() if k != "SCREENNET_SERVING"}
        screennet.mark(test, to=RECIPIENTS, out=folder / "copies")
        command("fieldtest", "add", kit, env={})
        started, airflow = time.monotonic(), pipeline.airflow
        dag_run = airflow.trigger("screennet_retrain", pages=str(train), steps=given.steps)
        print(airflow.finish(dag_run, 7200), f"after {time.monotonic() - started:.0f} s")
        decision = airflow.returned(dag_run, "evaluate")
        print(Storage().at(decision["report"]).read().decode(), flush=True)
        airflow.stop()
        if decision["outcome"] != "accepted":
            raise SystemExit("The candidate was not promoted.")

        results = defaultdict(list)
        with open_installation(Settings.read(), Access.EXISTING) as installation:
            for number, leaker in enumerate(RECIPIENTS):
                page = page_of(files_in(folder / "copies" / leaker)[number])
                for kind in (SCROLLING, list(ELSEWHERE)[number % len(ELSEWHERE)]):
                    photo = folder / f"{number}.{kind}.jpg"
                    leak(page, kind, 1000 + number, given.tools, photo)
                    results[kind].append(results_of(photo, leaker, installation))
    report(results)


if __name__ == "__main__":
    main()
