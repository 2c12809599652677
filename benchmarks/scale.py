"""Measure tracing and marking among a million entries, and among many recipients.

    python -m benchmarks.scale CORPUS TOOLS WORK [times] [pages] [marking] [strays] [recipients]

TOOLS holds the outside simulators. WORK needs 7 GB. It keeps the archives, the photos and each
trace's result, so a later run goes on where this one stopped.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import cv2
import numpy as np

import screennet
from benchmarks import made_up_archive, made_up_entries, real_entries
from benchmarks.crowd import issue_to_crowd
from benchmarks.inputs import a4_scans, colour_scans
from screennet.imaging.warps import Leak
from screennet.index.codebook import shipped_codebook
from screennet.index.page_index import PROBES, QUERIES, PageIndex
from screennet.index.segment_store import SegmentStore
from screennet.installation.opening import LEDGER_FILE, Access, open_installation
from screennet.installation.promotions import current_release
from screennet.runtime.allocator import reuse_freed_memory
from screennet.runtime.digests import digest_file
from screennet.runtime.progress import silent
from screennet.runtime.threads import using_cores
from screennet.settings import Settings
from screennet.storage import find_sources
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.locate.views import crop_view
from screennet.tracing.score import NAMING_BOUND, error_bound, score_copies

ENTRIES, INNOCENTS = 1_000_000, 100_000
# One leak in so many is timed in both archives. It shares no factor with the three kinds of leak.
TIMED = 8
MARKING_ROUNDS = 2


def linked_copy(home: Path, copy: Path) -> None:
    shutil.copytree(home, copy, copy_function=os.link, ignore=shutil.ignore_patterns(LEDGER_FILE))
    shutil.copy(home / LEDGER_FILE, copy)


def make_archives(corpus: Path, work: Path) -> None:
    real_entries.make(corpus, work)
    for name in ("small", "real"):
        with open_installation(Settings.of(work / name), Access.EXISTING) as opened:
            SegmentStore(opened, work).update()
    shutil.rmtree(work / "draft", ignore_errors=True)
    linked_copy(work / "real", work / "draft")
    with open_installation(Settings.of(work / "draft"), Access.EXISTING) as opened:
        made_up_entries.fill(opened, ENTRIES)
    (work / "draft").rename(work / "large")


def kept(file: Path, work_out: Callable[[], Any]) -> Any:
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(work_out()))
    return json.loads(file.read_text())


def command_cost(home: Path, photo: Path) -> tuple[float, float]:
    """Return the CPU seconds and peak megabytes of a whole trace, from start to exit."""
    command = [sys.executable, "-m", "screennet", "trace", str(photo)]
    environment = os.environ | {"SCREENNET_HOME": str(home)}
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{photo} named nobody in {home}"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def times(corpus: Path, work: Path) -> None:
    costs = defaultdict(list)
    for _, _, photo in list(real_entries.photos(work))[::TIMED]:
        for name in ("small", "large"):
            file = work / "times" / f"{photo.stem}.{name}.json"
            costs[name].append(kept(file, partial(command_cost, work / name, photo)))
    for name, own in costs.items():
        seconds, megabytes = zip(*own, strict=True)
        print(
            f"{len(own)} leaks in the {name} archive: a median of {median(seconds):.2f} CPU s, "
            f"a mean of {mean(seconds):.2f}, and at most {max(megabytes):.0f} MB."
        )
    ratios = np.divide(costs["large"], costs["small"])[:, 0]
    print(f"Leak by leak, the ratio is {ratios.min():.2f} to {ratios.max():.2f}.")


def outcome(home: Path, source: Path, photo: Path) -> tuple[bool, bool, bool]:
    """Say whether the verdict has just the right page, names bob, and names anyone else."""
    [verdict] = screennet.trace(photo, home=home)
    named = {copy.id for copy in verdict.recipients}
    is_right = [(page.document, page.page) for page in verdict.pages] == [(str(source), 1)]
    return is_right, "bob" in named, bool(named - {"bob"})


def pages(corpus: Path, work: Path) -> None:
    rows = defaultdict(list)
    for source, kind, photo in real_entries.photos(work):
        file = work / "outcomes" / f"{photo.stem}.json"
        result = kept(file, partial(outcome, work / "large", source, photo))
        if result != [True, True, False]:
            print(f"Missed: {photo.name}, {result}", flush=True)
        for row in (source.name.partition("-")[0], kind, "all"):
            rows[row].append(result)
    print("| Leaks | Number | Right page | Right copy | Others named |")
    for row, own in sorted(rows.items()):
        print(f"| {row} | {len(own)} | {' | '.join(map(str, np.sum(own, axis=0)))} |")


def marking(corpus: Path, work: Path) -> None:
    """Mark scans that neither archive has, in one run and then in a run each."""
    leaked = {path.name.removeprefix("scan-") for path in (work / "sources").iterdir()}
    new = [path for path in colour_scans(corpus / "pages/test") if path.name not in leaked]
    scans, seconds = a4_scans(new, len(new), work / "new"), defaultdict(list)
    ways = {"one run": [scans], "a run each": [[scan] for scan in scans]}
    for way, runs in [*ways.items()] * MARKING_ROUNDS:
        with tempfile.TemporaryDirectory(dir=work) as folder:
            linked_copy(work / "large", Path(folder, "large"))
            with open_installation(Settings.of(Path(folder, "empty")), Access.CREATE) as opened:
                current_release(opened)
            for name in ("empty", "large"):
                started, out = time.process_time(), Path(folder, f"{name}-copies")
                for run in runs:
                    result = screennet.mark(run, to="ann", out=out, home=Path(folder, name))
                    assert not result.failures, result.failures
                seconds[way, name].append((time.process_time() - started) / len(scans))
    for (way, name), own in seconds.items():
        print(f"{len(scans)} scans, {way}, {name}: {1000 * median(own):.0f} CPU ms a scan")


def strays(corpus: Path, work: Path) -> None:
    """Compare the hits that real and made-up entries get from quarters of other pages."""
    with open_installation(Settings.of(work / "real"), Access.EXISTING) as opened:
        real = PageIndex.open(opened).everything()
        kinds = np.array([made_up_entries.kind_of(opened, entry) for entry in real])
    counts = defaultdict(list)
    with open_installation(Settings.of(work / "large"), Access.EXISTING) as opened:
        index = PageIndex.open(opened)
        size = sum(len(segment.file or b"") for segment in index.segments)
        print(f"{len(index):,} entries, {len(real):,} of them real, take {size:,} bytes.")
        for source, kind, photo in real_entries.photos(work):
            if kind == "quarter" and not source.name.startswith("form"):
                view = crop_view(Leak(np.asarray(cv2.imread(photo, cv2.IMREAD_COLOR_RGB))))
                queries = view.by_size().only(slice(QUERIES)).surroundings
                codes = shipped_codebook().codes(queries, PROBES)
                hit = [s.entries[s.hits(codes, len(index)).owners] for s in index.segments]
                hits = np.bincount(np.concatenate(hit), minlength=len(index) + 1)[1:]
                counts["made up"].append(hits[len(real) :])
                for name in made_up_entries.KINDS:
                    counts[name].append(hits[: len(real)][kinds == name])
    figures = {
        name: np.array([np.mean(x), *(np.mean(x >= least) for least in (4, 8, 16))])
        for name, x in ((name, np.concatenate(own)) for name, own in counts.items())
    }
    kinds_mixed = [figures[name] * share for name, share in made_up_entries.KINDS.items()]
    figures["real, mixed alike"] = np.sum(kinds_mixed, axis=0)
    print("| Entries | Mean hits | With 4 or more | 8 or more | 16 or more |")
    for name, (hits, *shares) in figures.items():
        print(f"| {name} | {hits:.2f} | {' | '.join(f'{share:.2%}' for share in shares)} |")


def recipients(corpus: Path, work: Path) -> None:
    folder = work / "crowd"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    source, photo = folder / "prose.png", folder / "prose.jpg"
    cv2.imwrite(source, made_up_archive.prose(10_000))
    screennet.mark(source, to=made_up_archive.RECIPIENTS, out=folder, home=folder / "home")
    camera, page = importlib.import_module("photograph"), cv2.imread(folder / "bob" / source.name)
    photo.write_bytes(camera.photograph(page, camera.SCENES["30cm"], 0))
    issue_to_crowd(folder / "home", source, INNOCENTS)
    settings = Settings.of(folder / "home")
    with open_installation(settings, Access.EXISTING) as opened, using_cores():
        for repeats in (1, 50):
            files = [shutil.copy(photo, folder / f"again{n}.jpg") for n in range(repeats)]
            sources = find_sources([opened.storage.at(file) for file in files])
            [finding] = Tracer(opened, Hints(), None).trace_all(sources, silent, together=True)
            assert finding.scores
            z, tests = np.sort(finding.scores.z)[:-1], finding.scores.tests
            named = [copy.id for copy in finding.verdict.recipients]
            print(f"One photo {repeats} times names {named}; the best innocent has {z[-1]:.2f}.")
            for level in (2, 3, 4, 5):
                allowed = tests * error_bound(level, 1)
                print(f"  {np.sum(z >= level)} reach {level}; the bound allows {allowed:.1f}")
            if repeats == 1:
                started = time.perf_counter()
                readings = [reading for seen in finding.seen for reading in seen.readings]
                issued = opened.ledger.issued([digest_file(source)])
                score_copies(readings, issued, opened.keys).within(NAMING_BOUND)
                print(
                    f"Fetching and scoring the copies takes {time.perf_counter() - started:.1f} s."
                )


def main() -> None:
    parts = {part.__name__: part for part in (times, pages, marking, strays, recipients)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sys.path.append(str(args.tools))
    reuse_freed_memory()
    # A child inherits this process's peak memory as its own. So the archives are made in another
    # process, and `times` comes first.
    if args.parts != ["recipients"] and not (args.work / "large").exists():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(make_archives, args.corpus, args.work).result()
    for name in sorted(args.parts, key=list(parts).index):
        parts[name](args.corpus, args.work)


if __name__ == "__main__":
    main()
