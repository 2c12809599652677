"""Which of a PDF page's letters a reader can see. Failed redactions leave others in the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import cv2
import numpy as np
import pymupdf

from screennet.arrays import Floats, Pixels
from screennet.documents.pdf_layout import Layout

# A letter whose box spans fewer levels than this is under a plain cover, or white on white.
VISIBLE_CONTRAST = 16
# Flat and no lighter than this, it is a redaction even when it is part of the scan itself.
DARK_COVER = 64
# An image over this share of the page is the scan, and the text under it is its transcript.
SCAN_SHARE = 0.25
OPAQUE = 0.95
UNKNOWN = "\N{REPLACEMENT CHARACTER}"
# So many points each way show that most letters stand out, without a look at all their pixels.
PROBES = np.linspace(0, 1, 6)

_EXTRACT = (
    pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_PRESERVE_LIGATURES | pymupdf.TEXT_MEDIABOX_CLIP
)


@dataclass(frozen=True)
class Letters:
    texts: Sequence[str]
    table: Floats
    """A row for each: its box, origin, direction and size, and whether it is vertical and drawn."""

    @classmethod
    def of(cls, page: pymupdf.Page) -> "Letters":
        """Accents and the rest of a ligature have no width, and join the letter before them."""
        texts: list[str] = []
        rows: list[tuple[float, ...]] = []
        for block in page.get_text("rawdict", flags=_EXTRACT)["blocks"]:
            for line in block["lines"]:
                first, is_flat = len(texts), abs(line["dir"][0]) > abs(line["dir"][1])
                for span in line["spans"]:
                    shared = *line["dir"], span["size"], line["wmode"], span["alpha"] > 0
                    for char in span["chars"]:
                        left, top, right, bottom = box = char["bbox"]
                        if (
                            len(texts) > first
                            and (right - left if is_flat else bottom - top) < 0.01
                        ):
                            texts[-1] += char["c"]
                        else:
                            texts.append(char["c"])
                            rows.append(box + char["origin"] + shared)
        return cls(texts, np.fromiter(chain.from_iterable(rows), float).reshape(-1, 11))

    @classmethod
    def none(cls) -> tuple["Letters", Floats]:
        return cls([], np.empty((0, 11))), np.empty((0, 4))

    def only(self, chosen: Pixels) -> "Letters":
        return Letters(list(compress(self.texts, chosen)), self.table[chosen])

    @property
    def boxes(self) -> Floats:
        return self.table[:, :4]

    @property
    def origins(self) -> Floats:
        return self.table[:, 4:6]

    @property
    def directions(self) -> Floats:
        return self.table[:, 6:8]

    @property
    def sizes(self) -> Floats:
        return self.table[:, 8]


def sort_letters(page: pymupdf.Page, layout: Layout, pixels: Pixels) -> tuple[Letters, Floats]:
    """Return the letters that show on an unturned page, and the boxes of those that do not."""
    letters = Letters.of(page)
    if not letters.texts:
        return Letters.none()
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    painting, (is_vertical, is_drawn) = _Painting(page, layout), letters.table[:, 9:].T > 0
    reach = letters.boxes.copy()
    # In vertical writing, MuPDF's box can be one letter too low.
    reach[:, 1] -= is_vertical * (reach[:, 3] - reach[:, 1])
    reach *= np.tile(np.divide(grey.shape[::-1], tuple(page.rect.br)), 2)
    is_space = np.array(list(map(str.isspace, letters.texts)))
    darkest, lightest = _levels(grey, _cores(reach, letters.texts), ~is_space)
    # A scan's transcript is never drawn, and may be placed loosely, on bare paper.
    is_transcript = ~is_drawn & painting.has_scan & (lightest > DARK_COVER)
    shows = ((lightest - darkest >= VISIBLE_CONTRAST) | is_transcript) & ~painting.covers(letters)
    shows |= is_space
    is_known = np.array([not text.startswith(UNKNOWN) for text in letters.texts])
    return letters.only(shows & is_known), letters.boxes[~shows]


def _cores(boxes: Floats, texts: Sequence[str]) -> Pixels:
    """Return the part of each letter's box that is clear of its neighbours and a cover's edge."""
    insets = (boxes[:, 2:] - boxes[:, :2]) / 4
    # Letters and digits cross the middle of the line; punctuation may only be above or below it.
    crosses = np.outer(list(map(str.isalnum, texts)), [False, True])
    insets = np.where(crosses, insets, np.minimum(insets, 1.5))
    return np.asarray(np.clip(boxes + np.hstack([insets, -insets]), 0, 1e6), int)


def _levels(grey: Pixels, boxes: Pixels, matters: Pixels) -> tuple[Pixels, Pixels]:
    """Return each box's range, or a part of it that is wide enough to show."""
    left, top, right, bottom = np.minimum(boxes, np.tile(grey.shape[::-1], 2) - 1).T[..., None]
    columns, rows = ((a + (b - a) * PROBES).astype(int) for a, b in ((left, right), (top, bottom)))
    probed = grey[rows[:, :, None], columns[:, None, :]].reshape(len(boxes), -1)
    darkest, lightest = probed.min(axis=1), probed.max(axis=1)
    is_off_page = (boxes[:, :2] >= grey.shape[::-1]).any(axis=1)
    is_unsure = (lightest - darkest < VISIBLE_CONTRAST) | is_off_page
    for n in np.flatnonzero(is_unsure & matters).tolist():
        x0, y0, x1, y1 = boxes[n].tolist()
        patch = grey[y0 : y1 + 1, x0 : x1 + 1]
        darkest[n], lightest[n] = (patch.min(), patch.max()) if patch.size else (0, 0)
    return darkest, lightest


class _Painting:
    """The order in which a page is painted. It finds covers even with new text on top."""

    def __init__(self, page: pymupdf.Page, layout: Layout) -> None:
        images = [(step, *paint) for step, paint in enumerate(layout.paint) if "im" in paint[0]]
        least = SCAN_SHARE * abs(page.rect)
        scans = [step for step, _, box in images if abs(pymupdf.Rect(box)) >= least]
        self.has_scan = bool(scans)
        solid = {tuple(info["bbox"]) for info in layout.images if not info["has-mask"]}
        covers: list[tuple[float, ...]] = [
            (step, *box)
            for step, kind, box in images
            if kind == "fill-image" and step not in scans and tuple(box) in solid
        ]
        if any(kind == "fill-path" for kind, _ in layout.paint):
            covers += _solid_boxes(page)
        self._under: set[tuple[int, int]] = set()
        self._clear: set[tuple[tuple[int, int], str]] = set()
        table = np.reshape(covers, (-1, 5))
        for span in page.get_texttrace() if covers else ():
            is_drawn = span["type"] != 3 and span["opacity"] > 0
            step = span["seqno"] if is_drawn else max(scans, default=span["seqno"])
            self._sort(span["chars"], table[table[:, 0] > step, 1:])

    def covers(self, letters: Letters) -> Pixels:
        if not self._under:
            return np.zeros(len(letters.texts), bool)
        firsts = (text[0] for text in letters.texts)
        spots = zip(map(_spot, letters.origins.tolist()), firsts, strict=True)
        return np.array([spot[0] in self._under and spot not in self._clear for spot in spots])

    def _sort(self, chars: Sequence[tuple[int, int, Floats, Floats]], later: Floats) -> None:
        x0, y0, x1, y1 = np.reshape([char[3] for char in chars], (-1, 4)).T[..., None]
        x, y, (left, top, right, bottom) = (x0 + x1) / 2, (y0 + y1) / 2, later.T
        # A strike-through or an underline is too thin to hide a letter.
        is_tall = (top <= y - (y1 - y0) / 5) & (y + (y1 - y0) / 5 <= bottom)
        is_under = ((left <= x) & (x <= right) & is_tall).any(axis=1)
        for (code, _, origin, _), under in zip(chars, is_under.tolist(), strict=True):
            if under:
                self._under.add(_spot(origin))
            else:
                self._clear.add((_spot(origin), chr(code)))


def _spot(origin: Floats) -> tuple[int, int]:
    return round(origin[0] * 10), round(origin[1] * 10)


def _solid_boxes(page: pymupdf.Page) -> Iterator[tuple[float, ...]]:
    """Yield the step and the corners of each opaque box. A highlighter blends, and is not one."""
    reach = {-1: page.rect}  # at each level of clips and groups, where paint is opaque
    for path in page.get_drawings(extended=True):
        level = path["level"]
        within = reach.get(level - 1, page.rect)
        if path["type"] == "clip":
            reach[level] = within & path["scissor"]
        elif path["type"] == "group":
            is_solid = path["blendmode"] == "Normal" and path["opacity"] >= OPAQUE
            reach[level] = within if is_solid else pymupdf.Rect()
        elif "f" in path["type"] and path["fill_opacity"] >= OPAQUE:
            boxes = [item[1] for item in path["items"] if item[0] == "re"]
            # One box inside another is a frame, with a hole.
            if not any(a is not b and a in b for a in boxes[:8] for b in boxes[:8]):
                yield from ((path["seqno"], *(box & within)) for box in boxes)
