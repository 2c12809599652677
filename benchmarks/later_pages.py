"""What the search for figures costs: for each later page when naming, and each earlier in a purge.

python -m benchmarks.later_pages SCAN TOOLS WORK

TOOLS holds the outside simulator photograph.py. WORK is a new folder.
"""

import argparse
import importlib
import sys
import time
from pathlib import Path

import cv2

import screennet
from benchmarks import made_up_archive
from benchmarks.tracing import read_page
from screennet.installation.opening import Access, open_installation
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.upkeep.purge import purge

PAGES = 60


def leaks_of(copy: Path, work: Path) -> dict[str, Path]:
    camera, page = importlib.import_module("photograph"), read_page(copy, 1)
    leaks = {scene: work / f"{scene}.jpg" for scene in ("40cm", "quarter", "tenth")}
    for scene, path in leaks.items():
        path.write_bytes(camera.photograph(page, camera.SCENES[scene], 0))
    strip = page[len(page) * 42 // 100 : len(page) // 2]
    cv2.imwrite(work / "strip.png", strip[..., ::-1])
    return leaks | {"a strip of the file": work / "strip.png"}


def cpu_seconds_to_name(leak: Path, scan: Path, home: Path) -> float:
    """The hint keeps the cost of finding the page the same. It does not narrow the search timed."""
    started = time.process_time()
    [verdict] = screennet.trace(leak, document=scan, home=home)
    if [copy.id for copy in verdict.recipients] != ["alice"]:
        raise SystemExit(f"{leak} does not name alice: {verdict}")
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scan", "tools", "work"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    for dpi in (150, 300):
        work = given.work / str(dpi)
        home = work / "home"
        screennet.mark(given.scan, to="alice", out=work / "copies", home=home)
        leaks = leaks_of(work / "copies" / "alice" / given.scan.name, work)
        cpu_seconds_to_name(leaks["40cm"], given.scan, home)  # the first trace also imports
        alone = {name: cpu_seconds_to_name(leak, given.scan, home) for name, leak in leaks.items()}
        made_up_archive.record(home, "prose", range(PAGES), dpi // 150)
        for name, leak in leaks.items():
            more = cpu_seconds_to_name(leak, given.scan, home) - alone[name]
            print(f"{name}: {1000 * more / PAGES:.0f} CPU ms for each later page at {dpi} dpi")
    last = work / "last.png"
    cv2.imwrite(last, made_up_archive.prose(PAGES))
    screennet.mark(last, to="bob", out=work / "copies", home=home)
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        started = time.process_time()
        purge(installation, digest_file(last))
        each = 1000 * (time.process_time() - started) / (PAGES + 1)
    print(f"A purge of one page: {each:.0f} CPU ms for each earlier page")


if __name__ == "__main__":
    main()
