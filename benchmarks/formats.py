"""Mark a folder of files in awkward formats, and check each copy's looks, size and mark.

    python -m benchmarks.formats CORPUS TOOLS WORK

TOOLS holds the outside simulator photograph.py. WORK is a new folder, which keeps the copies.
"""

import argparse
import importlib
import sys
from itertools import zip_longest
from pathlib import Path

import cv2

import screennet
from screennet.documents import open_document
from screennet.imaging.pixels import as_grey, as_rgb

PASSWORD = "openpassword"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--renderer", default="pymupdf")
    parser.add_argument("--folder", default="formats", help="below CORPUS")
    parser.add_argument("--only", default="*", help="a pattern of file names")
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    print("| File | Size | Lowest PSNR | Score, file | Score, `30cm` | Reported |")
    print("|---|---|---|---|---|---|")
    for source in sorted((given.corpus / given.folder).glob(given.only)):
        cells = measure(source, given.work / source.name, given.renderer)
        print(f"| {source.name} | {' | '.join(cells)} |", flush=True)


def measure(source: Path, work: Path, renderer: str) -> list[str]:
    """Use a ledger for each file, since several show the same page."""
    home, out = work / "home", work / "copies"
    result = screennet.mark(
        source, to=["alice", "bob"], out=out, password=PASSWORD, renderer=renderer, home=home
    )
    if result.failures:
        return ["-"] * 4 + [result.failures[0].error]
    copy, photo, psnrs = out / "bob" / source.name, work / "photo.jpg", []
    with (
        open_document(source, password=PASSWORD, for_copies=False, renderer=renderer) as before,
        open_document(copy, password=PASSWORD, for_copies=False) as after,
    ):
        for original, marked in zip_longest(before.pages(), after.pages()):
            psnrs.append(cv2.PSNR(as_grey(original.pixels), as_grey(marked.pixels)))
            if marked.number == 1:
                camera = importlib.import_module("photograph")
                photo.write_bytes(
                    camera.photograph(as_rgb(marked.pixels), camera.SCENES["30cm"], 0)
                )
    scores = [
        ", ".join(f"{found.score:.0f}" if found.id == "bob" else "WRONG" for found in v.recipients)
        or v.verdict
        for v in screennet.trace([copy, photo], password=PASSWORD, home=home)
    ]
    size = (
        f"{copy.stat().st_size / 1000:.0f} kB, {copy.stat().st_size / source.stat().st_size:.2f}x"
    )
    notes = dict.fromkeys(warning.message for warning in result.warnings)
    return [size, f"{min(psnrs):.1f} dB", *scores, "; ".join(notes)]


if __name__ == "__main__":
    main()
