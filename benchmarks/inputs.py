"""The documents that the speed benchmarks mark."""

from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pymupdf
from PIL import Image

from benchmarks.made_up_archive import LETTERS

A4 = (2480, 3508)
SENSOR_NOISE = 2
_OPTIONS: dict[str, dict[str, object]] = {
    "jpg": {"quality": 85},
    "tif": {"compression": "tiff_lzw"},
}


def colour_scans(folder: Path) -> list[Path]:
    def is_wanted(path: Path) -> bool:
        with Image.open(path) as image:
            return image.mode == "RGB" and image.height > image.width

    return list(filter(is_wanted, sorted(folder.glob("*.*"))))


def a4_scans(originals: Sequence[Path], count: int, folder: Path, kind: str = "jpg") -> list[Path]:
    """Enlarge real scans to A4 at 300 dpi, and give them the noise that enlarging takes away."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"scan-{number:03}.{kind}" for number in range(count)]
    for number, (original, path) in enumerate(zip(cycle(originals), paths, strict=False)):
        if not path.exists():
            page = cv2.resize(np.asarray(Image.open(original)), A4, interpolation=cv2.INTER_CUBIC)
            noise = np.random.default_rng(number).standard_normal((*A4[::-1], 1), np.float32)
            image = Image.fromarray(np.clip(page + SENSOR_NOISE * noise, 0, 255).astype(np.uint8))
            image.save(path, None, dpi=(300, 300), **_OPTIONS.get(kind, {}))
    return paths


def scanned_pdf(scans: Sequence[Path], pages: int, path: Path) -> Path:
    with pymupdf.open() as document:
        for scan in islice(cycle(scans), pages):
            page = document.new_page(width=A4[0] * 72 / 300, height=A4[1] * 72 / 300)
            page.insert_image(page.rect, stream=scan.read_bytes())
        document.save(path, no_new_id=True)
    return path


def typed_pdf(pages: int, path: Path, seed: int = 0) -> Path:
    """Write A4 pages of about 3,000 letters each, in 11-point type."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list(LETTERS), rng.integers(2, 9))) for _ in range(3000)]
    with pymupdf.open() as document:
        for _ in range(pages):
            paragraphs = (" ".join(rng.choice(words, rng.integers(60, 110))) for _ in range(6))
            text = "\n\n".join(paragraphs)
            room = document.new_page().insert_textbox((70, 70, 525, 790), text, fontname="tiro")
            assert room >= 0
        document.save(path, deflate=True, no_new_id=True)
    return path


def large_map(originals: Sequence[Path], path: Path) -> Path:
    """Lay 25 real scans side by side, as a JPEG of 200 megapixels."""
    sheets = [cv2.resize(np.asarray(Image.open(one)), (2500, 3200)) for one in originals[:25]]
    whole = np.vstack([np.hstack(sheets[first : first + 5]) for first in range(0, 25, 5)])
    Image.fromarray(whole).save(path, quality=85)
    return path
