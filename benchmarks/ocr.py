"""Measure what marking does to Tesseract's character error rate, for docs/results.md.

    python benchmarks/ocr.py CORPUS

The pages are white, since the style touches no others: born-digital PDFs, whose own text is the
truth, and the demo's text in small type, as clean and as roughly scanned images.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pymupdf

import screennet
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb, resize
from screennet.marking.source_pages import pages_of
from screennet.simulation.sample import write_sample
from screennet.storage import LocalLocation

BORN_DIGITAL = ("pdf-born-digital.pdf", "pdf-google-docs.pdf")


def mistakes(truth: str, found: str) -> int:
    """Return the Levenshtein distance."""
    letters, places = np.array(list(found)), np.arange(len(found) + 1)
    row = places
    for letter in truth:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (letters != letter)))
        row = np.minimum.accumulate(row - places) + places
    return int(row[-1])


def recognised(page: Pixels) -> str:
    image = cv2.imencode(".png", page if page.ndim == 2 else page[..., ::-1])[1].tobytes()
    # As one block of text. Left to find columns, it reads some pages in another order.
    command = ["tesseract", "-", "-", "--psm", "6"]
    done = subprocess.run(command, input=image, capture_output=True, check=True)
    return " ".join(done.stdout.decode().split())


def texts(pdf: Path) -> list[str]:
    with pymupdf.open(pdf) as document:
        return [" ".join(page.get_text().split()) for page in document]


def pages(path: Path) -> Iterator[Pixels]:
    return pages_of(next(LocalLocation(path).files()))


def cases(corpus: Path, work: Path) -> Iterator[tuple[str, Path, list[str]]]:
    write_sample(sample := work / "sample.pdf")
    for pdf in (sample, *(corpus / "formats" / name for name in BORN_DIGITAL)):
        yield "Born-digital PDFs", pdf, texts(pdf)
    rng = np.random.default_rng(0)
    for number, (page, text) in enumerate(zip(pages(sample), texts(sample), strict=True)):
        for dpi in (72, 100, 150):
            small = as_rgb(resize(page, (page.shape[1] * dpi // 200, page.shape[0] * dpi // 200)))
            soft = cv2.GaussianBlur(small, (0, 0), 0.6) * 0.6 + 104
            rough = np.clip(soft + rng.normal(0, 3, (*soft.shape[:2], 1)), 0, 255).astype(np.uint8)
            for kind, image in (("Clean", small), ("Faded and noisy", rough)):
                cv2.imwrite(str(path := work / f"{kind}-{number}-{dpi}.png"), image[..., ::-1])
                yield f"{kind} images, 72 to 150 dpi", path, [text]


def main() -> None:
    os.environ["OMP_THREAD_LIMIT"] = "1"  # Tesseract's threads spin
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus, totals = parser.parse_args().corpus, dict[str, Pixels]()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for number, (row, source, truths) in enumerate(cases(corpus, work)):
            result = screennet.mark(source, to="reader", out=work / "out", home=work / str(number))
            copy = Path(result.copies[0].path)
            for truth, *versions in zip(truths, pages(source), pages(copy), strict=True):
                counts = np.array(
                    [1, len(truth), *(mistakes(truth, recognised(x)) for x in versions)]
                )
                totals[row] = totals.get(row, 0) + counts
    totals["All"] = np.sum(list(totals.values()), axis=0)
    print("| Pages | Count | Characters | Original | Copy |\n|---|---|---|---|---|")
    for row, (count, length, before, after) in totals.items():
        print(f"| {row} | {count} | {length:,} | {before / length:.2%} | {after / length:.2%} |")


if __name__ == "__main__":
    main()
