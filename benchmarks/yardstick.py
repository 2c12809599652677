"""Time a plain save, or invisible-watermark's fastest mode, on some documents.

    python benchmarks/yardstick.py plain|dwtDct OUT SOURCE...

It prints the seconds and the CPU seconds that follow its imports. It imports nothing of ScreenNet,
so that it runs in the other tool's environment.
"""

import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pymupdf
from PIL import Image

QUALITY = 85
LEAST_DPI = 200


def plain(source: Path, out: Path) -> None:
    with Image.open(source) as image:
        image.load()
        image.save(out, **({"quality": "keep"} if image.format == "JPEG" else {}))


def each_page(source: Path, out: Path, change: Callable[[np.ndarray], np.ndarray]) -> None:
    """Draw each page at its scan's resolution or 200 dpi, and make a PDF of the JPEGs."""
    with pymupdf.open(source) as document, pymupdf.open() as copy:
        for page in document:
            widths = [round(72 * image[2] / page.rect.width) for image in page.get_images()]
            drawn = page.get_pixmap(dpi=max([LEAST_DPI, *widths]))
            pixels = np.asarray(drawn.samples_mv).reshape(drawn.height, drawn.width, 3)
            _, jpeg = cv2.imencode(".jpg", change(pixels), [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
            new = copy.new_page(width=page.rect.width, height=page.rect.height)
            new.insert_image(new.rect, stream=jpeg.tobytes())
        copy.save(out)


def main() -> None:
    mode, out, *sources = sys.argv[1:]
    encoder = None
    if mode != "plain":
        encoder = importlib.import_module("imwatermark").WatermarkEncoder()
        encoder.set_watermark("bytes", b"copy")

    def change(pixels: np.ndarray) -> np.ndarray:
        return np.asarray(encoder.encode(pixels, mode)) if encoder else pixels

    start, cpu = time.perf_counter(), time.process_time()
    for source in map(Path, sources):
        target = Path(out) / source.name
        if source.suffix == ".pdf":
            each_page(source, target, change)
        elif encoder:
            pixels = change(np.asarray(cv2.imread(source)))
            cv2.imwrite(target, pixels, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
        else:
            plain(source, target)
    print(time.perf_counter() - start, time.process_time() - cpu)


if __name__ == "__main__":
    main()
