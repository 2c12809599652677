"""Measure what recognised text stays in a copy, for docs/results/labels.md.

    python -m benchmarks.labels SCAN.pdf...

Each file's first page is a scan with recognised text. Labelled patches are painted into its pixels,
over words chosen at random. A patch leaks if any letter or digit under it is kept.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.painting import Painting
from screennet.documents.pdf.recognised import judge_recognised
from screennet.documents.pdf.recognised.strip import BASELINE, EM, Places
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey

SCALE = 200 / 72
LABELS = [
    "REDACTED",
    "[redacted]",
    "(b)(6)",
    "s.40(2)",
    "XXXXXXXX",
    "***",
    "Name withheld",
    "Person A",
    "1234567",
]
FONTS = ("helv", "tiro", "hebo", "cour")
FORMS = ("colour JPEG", "grey", "bitonal")
# A patch starts at every so many words, and a page has no more patches than the second number.
STEP, MOST_PATCHES = 10, 100
SHORT = 3


class Scan:
    def __init__(self, path: Path) -> None:
        self._page = pymupdf.open(path)[0]
        painting, self.size = Painting.of(self._page), self._page.rect.br
        self.glyphs = Glyphs(painting)
        self.pixels = painting.draw((round(self.size.x * SCALE), round(self.size.y * SCALE)))
        places = Places.of(self.glyphs, ~self.glyphs.is_tail)
        self.places = places.over_their_ink(places.cut_from(as_grey(self.pixels), self.size))
        self.is_letter = np.array([text.isalnum() for text in places.texts])
        self.lengths = places.count_in_words(self.is_letter)

    def letters_kept(self, pixels: Pixels) -> Pixels:
        """Return how many of each word's letters stay."""
        unseen = ~self.glyphs.is_space & ~self.glyphs.is_tail
        kept = judge_recognised(self.glyphs, unseen, np.zeros_like(unseen), pixels).kept
        return self.places.count_in_words(kept[self.places.glyphs] & self.is_letter)

    def patched(self, chance: random.Random) -> tuple[Pixels, list[Pixels]]:
        """Return the page with patches, and the words under each."""
        pixels, places = self.pixels.copy(), self.places
        paper, lines = np.median(pixels[::9, ::9], axis=(0, 1)), places.lines[places.firsts]
        starts = range(chance.randrange(STEP), len(lines) - 3, STEP)
        patches = []
        for start in chance.sample(starts, min(len(starts), MOST_PATCHES)):
            words = np.arange(start, start + chance.choice([1, 1, 2, 3]))
            words = words[lines[words] == lines[start]]
            cells = places.word_cells[words] - sum(x for _, x in places.cuts[: lines[start]])
            corners = [[cells.min() - 3, cells.max() + 3], [0, BASELINE + EM // 4], [1, 1]]
            box = np.sort(places.cuts[lines[start]][0] @ corners * SCALE).clip(0).astype(int)
            area = pixels[slice(*box[1]), slice(*box[0])]
            if area.size and self.lengths[words].any():
                ground = np.array(chance.choice([255, paper, 190, 10]))
                ink = 255 if ground.max() <= 10 else 0
                area[:] = ink + (ground - ink) * _label(area.shape[:2], chance)[..., None]
                patches.append(words)
        return pixels, patches


def _label(shape: tuple[int, int], chance: random.Random) -> Pixels:
    """Fill a patch with letters of about the size of those under it. Its ground is 1."""
    height, width = shape
    page = pymupdf.open().new_page(width=width, height=height)
    text, size = f"{chance.choice(LABELS)} " * 20, height * chance.uniform(0.65, 0.9)
    page.insert_text((2, 0.77 * height), text, fontname=chance.choice(FONTS), fontsize=size)
    label: Pixels = np.array(page.get_pixmap(colorspace="gray").pil_image()) / 255
    return label


def _saved(pixels: Pixels, form: str, original: Pixels) -> Pixels:
    if form == "colour JPEG":
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 50])[1]
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    if form == "grey":
        return as_grey(pixels)
    level, _ = cv2.threshold(as_grey(original), 0, 255, cv2.THRESH_OTSU)
    return cv2.threshold(as_grey(pixels), level, 255, cv2.THRESH_BINARY)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, nargs="+")
    print("| Scan | Words | Kept | CPU ms | Patches | Leak a short word | Leak a longer one |")
    for path in parser.parse_args().scans:
        scan, chance, counts = Scan(path), random.Random(path.name), Counter[str]()
        started = time.process_time()
        is_whole = (scan.letters_kept(scan.pixels) == scan.lengths)[scan.lengths > 0]
        spent = time.process_time() - started
        for form in FORMS:
            pixels, patches = scan.patched(chance)
            leaked = scan.lengths * (scan.letters_kept(_saved(pixels, form, scan.pixels)) > 0)
            longest = (leaked[words].max() for words in patches)
            counts.update("long" if x > SHORT else "short" if x else "none" for x in longest)
        print(
            f"| {path.stem} | {len(is_whole)} | {is_whole.mean():.1%} | {1000 * spent:.0f} "
            f"| {counts.total()} | {counts['short']} | {counts['long']} |"
        )


if __name__ == "__main__":
    main()
