"""Measure tracing from real photos of printouts, for docs/results/tracing.md.

    python -m benchmarks.real_paper PHOTOS TOOLS WORK [--flatten]

In PHOTOS, NAME.HOW.jpg is a photo of the page NAME.pdf or NAME.jpg. TOOLS holds replay_paper.py,
which carries a copy's mark into such a photo. WORK is a new folder, which keeps each failed leak
and a line for every trace. Its seconds are the tracing process's CPU time.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import pymupdf

import screennet
from benchmarks.tracing import RECIPIENTS, Outcome, report

DPI = 300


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


def traced(row: str, leak: Path, source: Path, leakers: set[str], home: Path) -> Outcome:
    started = time.process_time()
    [verdict] = screennet.trace(leak, home=home)
    seconds = time.process_time() - started
    named = {(copy.id, copy.document) for copy in verdict.recipients}
    wanted = {(leaker, str(source)) for leaker in leakers}
    pages = [(found.document, found.page) for found in verdict.pages]
    is_right = named == wanted and pages == [(str(source), 1)]
    score = max((copy.score for copy in verdict.recipients), default=0)
    if not is_right:
        print(f"{row}, {leak.name}: {verdict.reason}")
    return Outcome(row, leak.name, verdict.verdict, is_right, len(named - wanted), score, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--flatten", action="store_true", help="mark PDF pages as pictures")
    parser.add_argument("--only", default="", help="trace only what matches this, as 'ROW PHOTO'")
    args = parser.parse_args()
    (args.work / "leaks").mkdir(parents=True)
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
        lines = (json.dumps(asdict(outcome)) + "\n" for outcome in outcomes)
        (args.work / "traces.jsonl").write_text("".join(lines))
    report(outcomes)


if __name__ == "__main__":
    main()
