"""Measure what recognised text stays in a copy, for docs/results/labels.md.

    python -m benchmarks.labels SCAN.pdf... [--seed TEXT]

Each file's first page is a scan with recognised text. Labelled patches are painted into its pixels,
over words chosen at random, and then masks, over a letter or two of a word. Either leaks if any
letter or digit under it is kept.
"""

import argparse
import random
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.painting import Painting
from screennet.documents.pdf.recognised import judge_recognised
from screennet.documents.pdf.recognised.strip import BASELINE, EM, Places
from screennet.imaging.arrays import Floats, Pixels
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
KINDS = ("numbers", "names", "other words")
# What stands in for each masked letter. A space is a white-out, and the last is a black-out.
MASKS = (" ", " ", "X", "X", "x", "*", "*", "#", "0", "\u00b7", "\u2588")
# Which of a word's letters are masked, and how many of a page's words at once.
MASKED = (slice(-1, None), slice(-1, None), slice(-2, None), slice(1), slice(2, 3))
MASKED_SHARE, MOST_MASKS = 0.12, 100
# A piece of ink may be so many times wider or narrower than its letter in a plain font.
WIDTH_SLACK = 1.5


class Scan:
    def __init__(self, path: Path) -> None:
        self._page = pymupdf.open(path)[0]
        painting, self.size = Painting.of(self._page), self._page.rect.br
        self.glyphs = Glyphs(painting)
        self.pixels = painting.draw((round(self.size.x * SCALE), round(self.size.y * SCALE)))
        places = Places.of(self.glyphs, ~self.glyphs.is_tail)
        self.strip = places.cut_from(as_grey(self.pixels), self.size)
        self.places = places.over_their_ink(self.strip)
        self.is_letter = np.array([text.isalnum() for text in places.texts])
        self.lengths = places.count_in_words(self.is_letter)

    def letters_kept(self, pixels: Pixels) -> Pixels:
        unseen = ~self.glyphs.is_space & ~self.glyphs.is_tail
        kept = judge_recognised(self.glyphs, unseen, np.zeros_like(unseen), pixels).kept
        letters: Pixels = kept[self.places.glyphs] & self.is_letter
        return letters

    def patched(self, chance: random.Random) -> tuple[Pixels, list[Pixels]]:
        """Return the page with patches, and the words under each."""
        pixels, places = self.pixels.copy(), self.places
        paper, lines = np.median(pixels[::9, ::9], axis=(0, 1)), places.lines[places.firsts]
        starts = range(chance.randrange(STEP), len(lines) - 3, STEP)
        patches = []
        for start in chance.sample(starts, min(len(starts), MOST_PATCHES)):
            words = np.arange(start, start + chance.choice([1, 1, 2, 3]))
            words = words[lines[words] == lines[start]]
            cells = places.word_cells[words]
            area = self._area(pixels, lines[start], cells.min() - 3, cells.max() + 3)
            if area.size and self.lengths[words].any():
                ground = np.array(chance.choice([255, paper, 190, 10]))
                ink = 255 if ground.max() <= 10 else 0
                area[:] = ink + (ground - ink) * _label(area.shape[:2], chance)[..., None]
                patches.append(words)
        return pixels, patches

    def masked(self, chance: random.Random) -> tuple[Pixels, list[Pixels]]:
        """Return the page with masks, and the letters under each."""
        pixels, places, masks = self.pixels.copy(), self.places, []
        # Numbers are few, and matter most, so half of them come first.
        words = chance.sample(list(self._edges), len(self._edges))
        words.sort(key=lambda word: not (places.have_digits[word] and chance.random() < 0.5))
        for word in words[: min(round(MASKED_SHARE * len(self.lengths)), MOST_MASKS)]:
            letters = np.flatnonzero((places.words == word) & self.is_letter)[chance.choice(MASKED)]
            sign, font, is_white = chance.choice(MASKS), chance.choice(FONTS), chance.random() < 0.5
            if sign.lower() in (places.texts[letter].lower() for letter in letters):
                continue
            for letter in letters:
                left, right = self._edges[word][letter - places.firsts[word] :][:2]
                if (area := self._area(pixels, places.lines[letter], left, right)).size:
                    ground = 255 if is_white else np.percentile(area, 80, axis=(0, 1))
                    area[:] = ground * _sign(area.shape[:2], sign, font)[..., None]
            masks.append(letters)
        return pixels, masks

    @cached_property
    def _edges(self) -> dict[int, Floats]:
        """The columns between a word's letters, if its ink parts into pieces of their widths."""
        found = {}
        depths = self.strip.strokes[BASELINE - EM * 2 // 3 : BASELINE + 2].max(axis=0)
        for word in np.flatnonzero(self.lengths > SHORT).tolist():
            left, right = self.places.word_cells[word] + [-3, 3]
            for share in (0.3, 0.45, 0.6):
                is_ink = depths[left:right] > share * depths[left:right].max(initial=0)
                ends = left + np.flatnonzero(np.diff(is_ink, prepend=False, append=False))
                edges = np.r_[ends[:1] - 4, ends, ends[-1:] + 4].reshape(-1, 2).mean(axis=1)
                if _are_widths_of(np.diff(edges), self.places.word_texts[word]):
                    found[word] = edges
                    break
        return found

    def _area(self, pixels: Pixels, line: int, left: float, right: float) -> Pixels:
        """Return the part of the page that some of a line's columns show."""
        start = sum(width for _, width in self.places.cuts[:line]) + 0.5
        corners = [[left - start, right - start], [0, BASELINE + EM // 4], [1, 1]]
        box = np.rint(np.sort(self.places.cuts[line][0] @ corners * SCALE)).clip(0).astype(int)
        return pixels[slice(*box[1]), slice(*box[0])]


def _are_widths_of(widths: Floats, word: str) -> bool:
    """If they are not, a speck or a broken letter was taken for one, and a mask would miss."""
    if len(widths) != len(word):
        return False
    for font in FONTS:
        due = np.array([pymupdf.get_text_length(letter, font) for letter in word])
        if np.abs(np.log(widths / widths.sum() * due.sum() / due)).max() < np.log(WIDTH_SLACK):
            return True
    return False


def _sign(shape: tuple[int, int], sign: str, font: str) -> Floats:
    """Draw one sign, squeezed if it is wider than its place. Its ground is 1."""
    height, width = shape
    if sign == MASKS[-1]:
        return np.full(shape, 0.04)
    size = height * EM / (BASELINE + EM // 4)
    room = max(width, round(pymupdf.get_text_length(sign, font, size)))
    page = pymupdf.open().new_page(width=room, height=height)
    left = (room - pymupdf.get_text_length(sign, font, size)) / 2
    page.insert_text((left, size * BASELINE / EM), sign, fontname=font, fontsize=size)
    drawn = np.array(page.get_pixmap(colorspace="gray").pil_image()) / 255
    return np.asarray(cv2.resize(drawn, (width, height), interpolation=cv2.INTER_AREA))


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


def _leaks(scan: Scan, chance: random.Random) -> Counter[str]:
    counts, places = Counter[str](), scan.places
    is_name = places.count_in_words(np.char.isupper(places.texts)) > 0
    kinds = np.select([places.have_digits, is_name], KINDS[:2], KINDS[2])[places.words]
    for form in FORMS:
        pixels, patches = scan.patched(chance)
        kept = scan.letters_kept(_saved(pixels, form, scan.pixels))
        leaked = scan.lengths * (places.count_in_words(kept) > 0)
        longest = [leaked[words].max() for words in patches]
        counts.update(patches=len(patches), long=sum(x > SHORT for x in longest))
        counts.update(short=sum(0 < x <= SHORT for x in longest))
        pixels, masks = scan.masked(chance)
        kept = scan.letters_kept(_saved(pixels, form, scan.pixels))
        for letters in masks:
            kind = str(kinds[letters[0]])
            counts.update({kind: 1, f"leaked {kind}": int(kept[letters].any())})
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--seed", default="", help="gives other patches and masks")
    arguments = parser.parse_args()
    print(
        "| Scan | Words | Kept | CPU ms | Patches | Leak a short word | Leak a longer one "
        + "".join(f"| Masks that leak, in {kind} " for kind in KINDS)
        + "|"
    )
    for path in arguments.scans:
        scan, started = Scan(path), time.process_time()
        kept = scan.places.count_in_words(scan.letters_kept(scan.pixels))
        spent, is_whole = time.process_time() - started, (kept == scan.lengths)[scan.lengths > 0]
        counts = _leaks(scan, random.Random(path.name + arguments.seed))
        print(
            f"| {path.stem} | {len(is_whole)} | {is_whole.mean():.1%} | {1000 * spent:.0f} "
            f"| {counts['patches']} | {counts['short']} | {counts['long']} "
            + "".join(f"| {counts[f'leaked {kind}']} of {counts[kind]} " for kind in KINDS)
            + "|"
        )


if __name__ == "__main__":
    main()
