"""Measure tracing from real photos of printouts, for docs/results/tracing.md.

    python -m benchmarks.real_paper PHOTOS TOOLS WORK [--flatten]

In PHOTOS, NAME.HOW.jpg is a photo of the page NAME.pdf or NAME.jpg. TOOLS holds replay_paper.py,
which carries a copy's mark into such a photo, and photograph.py, which simulates a flat screen to
compare the time with. WORK is a new folder, which keeps each failed leak and a line a trace.
"""

import argparse
import importlib
import json
import re
import statistics
import subprocess
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import pymupdf

import screennet
from benchmarks.tracing import RECIPIENTS, Outcome, read_page, report
from screennet.imaging.pixels import resize
from screennet.index.features import size_for
from screennet.tracing.picture import as_jpeg, decoded

DPI = 300
FLAT = "Simulated, a flat screen"


def source_of(photo: Path) -> Path:
    name = photo.name.split(".")[0]
    return next(
        path for kind in ("pdf", "jpg") if (path := photo.with_name(f"{name}.{kind}")).exists()
    )


def drawn(document: Path, image: Path) -> Path:
    if document.suffix == ".pdf":
        with pymupdf.open(document) as opened:
            opened[0].get_pixmap(dpi=DPI).save(image)
    else:
        cv2.imwrite(image, np.asarray(cv2.imread(document)))
    return image


def replayed(photo: Path, leaker: str, tools: Path, work: Path) -> Path:
    source, leak = source_of(photo), work / "leaks" / photo.name
    clean = drawn(source, work / "clean.png")
    marked = drawn(work / "copies" / leaker / source.name, work / "marked.png")
    command = [sys.executable, tools / "replay_paper.py", clean, marked, photo, leak]
    subprocess.run(list(map(str, command)), check=True)
    return leak


def on_a_screen(photo: Path, leaker: str, work: Path) -> Path:
    """Simulate a photo of the same copy on a flat screen, with as many pixels."""
    source, camera = source_of(photo), importlib.import_module("photograph")
    page = read_page(drawn(work / "copies" / leaker / source.name, work / "marked.png"), 1)
    screen = decoded(camera.photograph(page, camera.SCENES["40cm"], 0))
    size = size_for(read_page(photo, 1).size / 3, screen.shape[1] / len(screen))
    leak = work / "leaks" / f"{source.stem}.jpg"
    leak.write_bytes(as_jpeg(resize(screen, size), 92))
    return leak


def traced(row: str, leak: Path, source: Path, leakers: set[str], home: Path) -> Outcome:
    started = time.process_time()
    [verdict] = screennet.trace(leak, home=home)
    seconds = time.process_time() - started
    wanted = {(leaker, str(source)) for leaker in leakers}
    outcome = Outcome.of(row, leak.name, verdict, wanted, seconds)
    if [(found.document, found.page) for found in verdict.pages] != [(str(source), 1)]:
        outcome = replace(outcome, is_right=False)
    if not outcome.is_right:
        print(f"{row}, {leak.name}: {verdict.reason}")
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--flatten", action="store_true", help="mark PDF pages as pictures")
    parser.add_argument("--only", default="", help="trace only what matches this, as 'ROW PHOTO'")
    args = parser.parse_args()
    (args.work / "leaks").mkdir(parents=True)
    sys.path.append(str(args.tools))
    photos, home = sorted(args.photos.glob("*.*.jpg")), args.work / "home"
    sources = sorted(set(map(source_of, photos)))
    result = screennet.mark(
        sources, to=RECIPIENTS, out=args.work / "copies", home=home, flatten=args.flatten
    )
    if result.failures:
        raise SystemExit(f"marking failed: {result.failures}")

    outcomes = []
    for number, photo in enumerate(photos):
        source, leaker = source_of(photo), RECIPIENTS[number % len(RECIPIENTS)]
        row = "Replayed, " + ("PDFs" if source.suffix == ".pdf" else "images")
        if re.search(args.only, f"{row} {photo.name}"):
            leak = replayed(photo, leaker, args.tools, args.work)
            outcomes.append(traced(row, leak, source, {leaker}, home))
            if outcomes[-1].is_right:
                leak.unlink()
        if re.search(args.only, f"Unmarked {photo.name}"):
            outcomes.append(traced("Unmarked", photo, source, set(), home))
        # Each page's first photo is followed by a screen, so that both meet the same load.
        is_first = number == 0 or source != source_of(photos[number - 1])
        if is_first and re.search(args.only, f"{FLAT} {photo.name}"):
            leak = on_a_screen(photo, leaker, args.work)
            outcomes.append(traced(FLAT, leak, source, {leaker}, home))
        lines = (json.dumps(asdict(outcome)) + "\n" for outcome in outcomes)
        (args.work / "traces.jsonl").write_text("".join(lines))
    report(outcomes)
    bent, flat = (
        [one.seconds for one in outcomes if one.row.startswith(row)] for row in ("Replayed", FLAT)
    )
    if bent and flat:
        for average in (statistics.median, statistics.mean):
            times = average(bent) / average(flat)
            print(f"By the {average.__name__}, paper takes {times:.2f} times a screen's CPU time.")


if __name__ == "__main__":
    main()
