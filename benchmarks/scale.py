"""Measure tracing and marking among a million entries, and among many recipients.

    python -m benchmarks.scale CORPUS TOOLS WORK [traces] [marking] [strays] [recipients]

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
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np

import screennet
from benchmarks import made_up_archive, made_up_entries, real_entries
from benchmarks.crowd import issue_to_crowd
from benchmarks.inputs import a4_scans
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
from screennet.tracing.locate.views import first_view
from screennet.tracing.score import NAMING_BOUND, error_bound, score_copies

ENTRIES, INNOCENTS = 1_000_000, 100_000
TRACES_AT_ONCE = 2
# One leak in so many is also traced in the small archive. It shares no factor with the three kinds.
TIMED_IN_BOTH = 4
MARKING_ROUNDS = 3


@dataclass(frozen=True)
class Traced:
    is_right_page: bool
    named: list[str]
    seconds: float
    megabytes: float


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


def traced(home: Path, source: Path, photo: Path) -> Traced:
    """Run the whole command, from start to exit."""
    kept = home.with_name("results") / f"{photo.stem}.{home.name}.json"
    if not kept.exists():
        command = [sys.executable, "-m", "screennet", "trace", str(photo), "--json"]
        environment = os.environ | {"SCREENNET_HOME": str(home)}
        with tempfile.TemporaryFile() as output:
            usage = os.wait4(subprocess.Popen(command, stdout=output, env=environment).pid, 0)[2]
            output.seek(0)
            verdict = json.load(output)
        result = Traced(
            verdict["pages"] == [{"document": str(source), "page": 1}],
            [copy["id"] for copy in verdict["recipients"]],
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / 1024,
        )
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(asdict(result)))
    return Traced(**json.loads(kept.read_text()))


def traces(corpus: Path, work: Path) -> None:
    def in_archives(number: int, leak: tuple[Path, str, Path]) -> list[Traced]:
        names = ["large"] if number % TIMED_IN_BOTH else ["large", "small"]
        return [traced(work / name, leak[0], leak[2]) for name in names]

    leaks, rows = list(real_entries.photos(work)), defaultdict(list)
    with ThreadPoolExecutor(TRACES_AT_ONCE) as pool:
        results = list(pool.map(in_archives, range(len(leaks)), leaks))
    for (source, kind, photo), (large, *_) in zip(leaks, results, strict=True):
        for row in (source.name.partition("-")[0], kind, "all"):
            rows[row].append(large)
        if not large.is_right_page or large.named != ["bob"]:
            print(f"Missed: {photo.name}, {large}")
    print("| Leaks | Number | Right page | Right copy | Others named | Median CPU time |")
    for row, own in sorted(rows.items()):
        print(
            f"| {row} | {len(own)} | {sum(one.is_right_page for one in own)} "
            f"| {sum('bob' in one.named for one in own)} "
            f"| {sum(bool(set(one.named) - {'bob'}) for one in own)} "
            f"| {median(one.seconds for one in own):.1f} s |"
        )
    pairs = [result for result in results if len(result) == 2]
    for name, own in zip(("large", "small"), zip(*pairs, strict=True), strict=True):
        seconds = [one.seconds for one in own]
        print(
            f"{len(own)} leaks, {name} archive: {sum(one.is_right_page for one in own)} right,"
            f" a median of {median(seconds):.2f} CPU s, a mean of {mean(seconds):.2f}, and at most"
            f" {max(one.megabytes for one in own):.0f} MB."
        )
    print(f"The worst ratio is {max(large.seconds / small.seconds for large, small in pairs):.2f}.")
    print(f"No trace took over {max(one.megabytes for one in rows['all']):.0f} MB.")


def marking(corpus: Path, work: Path) -> None:
    """Mark scans that neither archive has, in one run and then in a run each."""
    leaked = {path.name.removeprefix("scan-") for path in (work / "sources").iterdir()}
    new = [path for path in sorted((corpus / "pages/test").iterdir()) if path.name not in leaked]
    scans, seconds = a4_scans(new, len(new), work / "new"), defaultdict(list)
    reuse_freed_memory()
    for way, runs in [("one run", [scans]), ("a run each", scans)] * MARKING_ROUNDS:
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
    """Compare the hits that real and made-up entries get from photos of other pages."""
    with open_installation(Settings.of(work / "real"), Access.EXISTING) as opened:
        real = PageIndex.open(opened).everything()
        kinds = np.array([made_up_entries.kind_of(opened, entry) for entry in real])
    counts = defaultdict(list)
    with open_installation(Settings.of(work / "large"), Access.EXISTING) as opened:
        index = PageIndex.open(opened)
        size = sum(len(segment.file or b"") for segment in index.segments)
        print(f"{len(index):,} entries, {len(real):,} of them real, take {size:,} bytes.")
        for source, kind, photo in real_entries.photos(work):
            if kind == "whole" and not source.name.startswith("form"):
                view = first_view(Leak(np.asarray(cv2.imread(photo, cv2.IMREAD_COLOR_RGB))))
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
    figures["real, mixed alike"] = sum(figures[k] * p for k, p in made_up_entries.KINDS.items())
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
        for times in (1, 50):
            files = [shutil.copy(photo, folder / f"again{n}.jpg") for n in range(times)]
            sources = find_sources([opened.storage.at(file) for file in files])
            [finding] = Tracer(opened, Hints(), None).trace_all(sources, silent, together=True)
            assert finding.scores
            z, tests = np.sort(finding.scores.z)[:-1], finding.scores.tests
            named = [copy.id for copy in finding.verdict.recipients]
            print(f"One photo {times} times names {named}; the best innocent has {z[-1]:.2f}.")
            for level in (2, 3, 4, 5):
                allowed = tests * error_bound(level, 1)
                print(f"  {np.sum(z >= level)} reach {level}; the bound allows {allowed:.1f}")
            if times == 1:
                started = time.perf_counter()
                readings = [reading for seen in finding.seen for reading in seen.readings]
                issued = opened.ledger.issued([digest_file(source)])
                score_copies(readings, issued, opened.keys).within(NAMING_BOUND)
                print(
                    f"Fetching and scoring the copies takes {time.perf_counter() - started:.1f} s."
                )


def main() -> None:
    parts = {part.__name__: part for part in (traces, marking, strays, recipients)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sys.path.append(str(args.tools))
    # A child inherits this process's peak memory as its own. So the archives are made in another
    # process, and `traces` comes first.
    if args.parts != ["recipients"] and not (args.work / "large").exists():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(make_archives, args.corpus, args.work).result()
    for name in sorted(args.parts, key=list(parts).index):
        parts[name](args.corpus, args.work)


if __name__ == "__main__":
    main()
