"""Which of a PDF page's letters a reader can see. Failed redactions leave others in the file."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import pymupdf

from screennet.arrays import Pixels

# A letter whose box spans fewer levels than this is under a plain cover, or white on white.
VISIBLE_CONTRAST = 16
# Flat and no lighter than this, it is a redaction even when it is part of the scan itself.
DARK_COVER = 64
# An image over this share of the page is the scan, and the text under it is its transcript.
SCAN_SHARE = 0.25
OPAQUE = 0.95

_EXTRACT = (
    pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_PRESERVE_LIGATURES | pymupdf.TEXT_MEDIABOX_CLIP
)


@dataclass(frozen=True)
class Letter:
    text: str
    box: pymupdf.Rect
    origin: tuple[float, float]
    direction: tuple[float, float]
    size: float


def sort_letters(page: pymupdf.Page, pixels: Pixels) -> tuple[list[Letter], list[pymupdf.Rect]]:
    """Return the letters that show on an unturned page, and the boxes of those that do not."""
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    to_pixels = pymupdf.Matrix(grey.shape[1] / page.rect.width, grey.shape[0] / page.rect.height)
    painting = _Painting(page)
    shown, hidden = [], []
    shows = True
    for letter, reach, is_drawn in _letters(page):
        if letter.box.width:  # accents and the rest of a ligature go with the letter before them
            darkest, lightest = _levels(grey, reach * to_pixels, letter.text)
            # A scan's transcript is never drawn, and may be placed loosely, on bare paper.
            is_transcript = not is_drawn and painting.has_scan and lightest > DARK_COVER
            stands_out = lightest - darkest >= VISIBLE_CONTRAST
            shows = (stands_out or is_transcript) and not painting.covers(letter)
        if shows or letter.text.isspace():
            shown.append(letter)
        else:
            hidden.append(letter.box)
    return shown, hidden


def _letters(page: pymupdf.Page) -> Iterator[tuple[Letter, pymupdf.Rect, bool]]:
    """Yield each letter, the area in which its glyph lies, and whether it is drawn."""
    for block in page.get_text("rawdict", flags=_EXTRACT)["blocks"]:
        for line in block["lines"]:
            for span in line["spans"]:
                for char in span["chars"]:
                    box = reach = pymupdf.Rect(char["bbox"])
                    if line["wmode"]:  # in vertical writing, MuPDF's box can be one letter too low
                        reach = pymupdf.Rect(box.x0, box.y0 - box.height, box.x1, box.y1)
                    letter = Letter(char["c"], box, char["origin"], line["dir"], span["size"])
                    yield letter, reach, span["alpha"] > 0


def _levels(grey: Pixels, box: pymupdf.Rect, text: str) -> tuple[int, int]:
    """Return the range inside a letter's box, clear of its neighbours and of a cover's edge."""
    across = min(1.5, box.width / 4)
    # Letters and digits cross the middle of the line; punctuation may only be above or below it.
    down = box.height / 4 if text.isalnum() else min(1.5, box.height / 4)
    inner = box.x0 + across, box.y0 + down, box.x1 - across, box.y1 - down
    left, top, right, bottom = (max(0, int(edge)) for edge in inner)
    patch = grey[top : bottom + 1, left : right + 1]
    return (int(patch.min()), int(patch.max())) if patch.size else (0, 0)


class _Painting:
    """The order in which a page is painted. It finds covers even with new text on top."""

    def __init__(self, page: pymupdf.Page) -> None:
        log = [(kind, pymupdf.Rect(box)) for kind, box in page.get_bboxlog()]
        images = [(step, kind, box) for step, (kind, box) in enumerate(log) if "im" in kind]
        scans = [step for step, _, box in images if abs(box) >= SCAN_SHARE * abs(page.rect)]
        self.has_scan = bool(scans)
        solid = {tuple(info["bbox"]) for info in page.get_image_info() if not info["has-mask"]}
        covers = [
            (step, *box)
            for step, kind, box in images
            if kind == "fill-image" and step not in scans and tuple(box) in solid
        ]
        steps, left, top, right, bottom = np.reshape([*covers, *_solid_boxes(page)], (-1, 5)).T

        self._under: set[tuple[int, int]] = set()
        self._clear: set[tuple[tuple[int, int], str]] = set()
        for span in page.get_texttrace():
            is_drawn = span["type"] != 3 and span["opacity"] > 0
            later = steps > (span["seqno"] if is_drawn else max(scans, default=span["seqno"]))
            for code, _, origin, (x0, y0, x1, y1) in span["chars"]:
                x, y = (x0 + x1) / 2, (y0 + y1) / 2
                # A strike-through or an underline is too thin to hide a letter.
                over = later & (left <= x) & (x <= right)
                if np.any(over & (top <= y - (y1 - y0) / 5) & (y + (y1 - y0) / 5 <= bottom)):
                    self._under.add(_spot(origin))
                else:
                    self._clear.add((_spot(origin), chr(code)))

    def covers(self, letter: Letter) -> bool:
        spot = _spot(letter.origin)
        return spot in self._under and (spot, letter.text) not in self._clear


def _spot(origin: tuple[float, float]) -> tuple[int, int]:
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
