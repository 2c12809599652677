"""Measure tracing among many pages and many recipients, for docs/results.md.

    python -m benchmarks.scale TOOLS WORK [pages] [entries] [recipients]

TOOLS holds the outside simulator photograph.py. WORK keeps the archive, which takes about an
hour of one core to make and is used again by a later run. `entries` needs 11 GB there.
"""

import argparse
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import screennet
from benchmarks import made_up_archive
from benchmarks.crowd import issue_to_crowd
from screennet.imaging.warps import Leak
from screennet.index.page_index import PageIndex
from screennet.index.segment import Segment
from screennet.index.segment_store import SIZES, SegmentStore
from screennet.installation.opening import Access, open_installation
from screennet.runtime.digests import digest_file
from screennet.runtime.progress import silent
from screennet.runtime.threads import using_cores
from screennet.settings import Settings
from screennet.storage import find_sources
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.locate.views import views_of
from screennet.tracing.score import NAMING_BOUND, error_bound, score_copies

PAGES, FORMS, ENTRIES, INNOCENTS = 10_000, 500, 400_000, 100_000
# So many forms, and as many pages of prose, are really marked and then photographed.
LEAKED = 10
SCENES = ("30cm", "40cm", "angle30-up", "chat", "50cm")


def leaks(work: Path, home: Path, count: int) -> Iterator[tuple[Path, Path]]:
    """Yield each source, and a photo of bob's copy of it."""
    camera = importlib.import_module("photograph")
    for number in range(count):
        draw = made_up_archive.form if number % 2 else made_up_archive.prose
        source = work / f"{draw.__name__}{number}.png"
        photo = source.with_suffix(".jpg")
        if not photo.exists():
            cv2.imwrite(source, draw(PAGES + number))
            screennet.mark(source, to=made_up_archive.RECIPIENTS, out=work / "copies", home=home)
            page = cv2.imread(work / "copies" / "bob" / source.name)
            scene = camera.SCENES[SCENES[number % len(SCENES)]]
            photo.write_bytes(camera.photograph(page, scene, number))
        yield source, photo


def archive(work: Path) -> list[tuple[Path, Path]]:
    home = work / "home"
    if not (work / "made").exists():
        for kind, seeds in made_up_archive.documents(PAGES - 2 * LEAKED, FORMS - LEAKED):
            made_up_archive.record(home, kind, seeds)
        with open_installation(Settings.of(home), Access.EXISTING) as opened, using_cores():
            started = time.perf_counter()
            SegmentStore(opened, work).update()
            print(f"Indexing took {time.perf_counter() - started:.0f} s.")
        (work / "made").touch()
    return list(leaks(work, home, 2 * LEAKED))


def pages(work: Path) -> None:
    """Time the whole command, from start to exit."""
    right, seconds, peaks = 0, [], []
    for source, photo in archive(work):
        started = time.perf_counter()
        command = [sys.executable, "-m", "screennet", "trace", str(photo), "--json"]
        environment = os.environ | {"SCREENNET_HOME": str(work / "home")}
        with tempfile.TemporaryFile() as output:
            usage = os.wait4(subprocess.Popen(command, stdout=output, env=environment).pid, 0)[2]
            seconds.append(time.perf_counter() - started)
            output.seek(0)
            verdict = json.load(output)
        peaks.append(usage.ru_maxrss / 1024)
        named = [copy["id"] for copy in verdict["recipients"]]
        is_right = named == ["bob"] and verdict["pages"] == [{"document": str(source), "page": 1}]
        right += is_right
        print(f"{photo.name}: {verdict['verdict']}, {is_right=}, {seconds[-1]:.1f} s", flush=True)
    print(
        f"{right} of {len(seconds)} right among {PAGES:,} pages; median "
        f"{statistics.median(seconds):.1f} s, at most {max(seconds):.1f} s and {max(peaks):.0f} MB."
    )


def entries(work: Path) -> None:
    """Add synthetic entries: the archive's features, shuffled, with 1 bit in 8 flipped."""
    found, rng = archive(work), np.random.default_rng(0)
    with (
        open_installation(Settings.of(work / "home"), Access.EXISTING) as opened,
        tempfile.TemporaryDirectory(dir=work) as scratch,
        using_cores(),
    ):
        segments = SegmentStore(opened, work).segments(PAGES, [])
        real, numbers = segments[0], np.concatenate([s.entries for s in segments]).tolist()
        for first in range(PAGES, ENTRIES, SIZES[-1]):
            count = min(SIZES[-1], ENTRIES - first)
            owners = np.repeat(np.arange(count, dtype=np.uint16), real.counts[:count])
            bits = real.signatures.take(rng.integers(len(real.owners), size=len(owners)), axis=0)
            flips = (rng.bit_generator.random_raw(bits.size // 8) for _ in range(3))
            bits ^= (next(flips) & next(flips) & next(flips)).view(np.uint8).reshape(bits.shape)
            known = real.counts[:count], real.layouts[:count], real.centres, real.starts
            part = Segment(np.arange(count) + first + 1, *known, owners, bits)
            path = Path(scratch) / str(first)
            path.write_bytes(Segment.merged([part]).to_bytes())
            segments.append(Segment.open(path))
        size = sum(array.nbytes for segment in segments for array in vars(segment).values())
        index, seconds, listed = PageIndex(opened, segments), [], 0
        for source, photo in found:
            view = next(views_of(Leak(np.asarray(cv2.imread(photo, cv2.IMREAD_GRAYSCALE)))))
            started = time.perf_counter()
            best = np.argsort(-index.votes(view))[:24]
            seconds.append(time.perf_counter() - started)
            [own] = PageIndex.within(opened, digest_file(source), 1).everything()
            alike = {entry.number for entry in (own, *index.twins(own))}
            listed += any(numbers[n] in alike for n in best if n < len(numbers))
    print(
        f"{len(index):,} entries take {size / 1e9:.1f} GB. A look-up takes a median of "
        f"{statistics.median(seconds):.1f} s, and at most {max(seconds):.1f} s. The page or a "
        f"twin was shortlisted for {listed} of {len(found)}."
    )


def recipients(work: Path) -> None:
    folder = work / "crowd"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    [(source, photo)] = leaks(folder, folder / "home", 1)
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
    parts = {part.__name__: part for part in (pages, entries, recipients)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sys.path.append(str(args.tools))
    # `pages` must come first: a child process inherits this one's peak memory as its own.
    for name in sorted(args.parts, key=list(parts).index):
        parts[name](args.work)


if __name__ == "__main__":
    main()
