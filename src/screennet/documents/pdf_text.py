"""A copy's invisible, searchable text."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import pymupdf

from screennet.arrays import Pixels

CODES_PER_FONT = 256
# A letter whose box spans fewer levels than this is under a redaction, or white on white.
VISIBLE_CONTRAST = 16
# Flat and no lighter than this, it is a redaction even when it is part of the scan itself.
DARK_COVER = 64

_EXTRACT = pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_MEDIABOX_CLIP


class TextLayer:
    """Writes each letter where it stood, in fonts that only map codes to Unicode.

    Nothing is drawn, so no script needs glyphs, and none of the source's fonts is carried along.
    """

    def __init__(self, copy: pymupdf.Document) -> None:
        self._copy = copy
        self._codes: dict[str, int] = {}
        self._fonts: list[int] = []

    def write(self, page: pymupdf.Page, pixels: Pixels, to_pdf: pymupdf.Matrix) -> tuple[str, str]:
        """Return the drawing operators for the text that shows on `page`, and their resources."""
        operators, current = ["BT 3 Tr"], -1
        for letter, (across, down), size in _visible_letters(page, pixels):
            font, code = divmod(
                self._codes.setdefault(letter["c"], len(self._codes)), CODES_PER_FONT
            )
            if font == len(self._fonts):
                self._fonts.append(self._copy.get_new_xref())
            if font != current:
                operators.append(f"/F{font} 1 Tf")
                current = font
            left, top, right, bottom = letter["bbox"]
            advance = max(right - left if abs(across) > abs(down) else bottom - top, 0.01)
            x, y = letter["origin"]
            terms = 2 * advance * across, -2 * advance * down, size * down, size * across
            matrix = " ".join(f"{term:.2f}" for term in (*terms, x, to_pdf.f - y))
            operators.append(f"{matrix} Tm <{code:02x}> Tj")
        fonts = "".join(f"/F{font} {xref} 0 R" for font, xref in enumerate(self._fonts))
        return "\n".join([*operators, "ET"]), f"/Font<<{fonts}>>"

    def finish(self) -> None:
        """Define the fonts, now that every letter has a code. Each glyph is half an em wide."""
        letters = list(self._codes)
        for font, xref in enumerate(self._fonts):
            mine = letters[font * CODES_PER_FONT : (font + 1) * CODES_PER_FONT]
            mapping = self._copy.get_new_xref()
            self._copy.update_object(mapping, "<<>>")
            self._copy.update_stream(mapping, _to_unicode(mine).encode())
            self._copy.update_object(
                xref,
                f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode {mapping} 0 R"
                f"/Encoding<</Differences[0{'/x' * len(mine)}]>>"
                f"/FirstChar 0/LastChar {len(mine) - 1}/Widths[{'500 ' * len(mine)}]>>",
            )


def _visible_letters(
    page: pymupdf.Page, pixels: Pixels
) -> Iterator[tuple[dict[str, Any], tuple[float, float], float]]:
    """Yield each letter that a reader can see, with its line's direction and its size."""
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    grey = np.rot90(grey, page.rotation // 90)  # text is placed on the page before it is turned
    flat = page.rect * page.derotation_matrix
    to_pixels = pymupdf.Matrix(grey.shape[1] / flat.width, grey.shape[0] / flat.height)
    covers = _covers(page, flat)
    for block in page.get_text("rawdict", flags=_EXTRACT)["blocks"]:
        for line in block["lines"]:
            for span in line["spans"]:
                for letter in span["chars"]:
                    box = pymupdf.Rect(letter["bbox"])
                    darkest, lightest = _levels(grey, box * to_pixels, letter["c"])
                    # Recognised text is never drawn, and may be placed loosely, on bare paper.
                    is_recognised = not span["alpha"] and lightest > DARK_COVER
                    if (
                        letter["c"].isspace()
                        or lightest - darkest >= VISIBLE_CONTRAST
                        or (is_recognised and not any((box.tl + box.br) / 2 in c for c in covers))
                    ):
                        yield letter, line["dir"], span["size"]


def _covers(page: pymupdf.Page, bounds: pymupdf.Rect) -> list[pymupdf.Rect]:
    """Return the shapes and patches that could lie over part of a scan."""
    drawn = (pymupdf.Rect(box) for kind, box in page.get_bboxlog() if "text" not in kind)
    return [box for box in drawn if abs(box) < abs(bounds) / 2]


def _levels(grey: Pixels, box: pymupdf.Rect, letter: str) -> tuple[int, int]:
    """Return the range inside a letter's box, clear of its neighbours and of a cover's edge."""
    across = min(1.5, box.width / 4)
    # Letters and digits cross the middle of the line; punctuation may only be above or below it.
    down = box.height / 4 if letter.isalnum() else min(1.5, box.height / 4)
    inner = box.x0 + across, box.y0 + down, box.x1 - across, box.y1 - down
    left, top, right, bottom = (max(0, int(edge)) for edge in inner)
    patch = grey[top : bottom + 1, left : right + 1]
    return (int(patch.min()), int(patch.max())) if patch.size else (0, 0)


def _to_unicode(letters: list[str]) -> str:
    entries = (
        f"1 beginbfchar <{code:02x}> <{letter.encode('utf-16-be', 'replace').hex()}> endbfchar\n"
        for code, letter in enumerate(letters)
    )
    return (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
        "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def\n"
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def\n"
        f"1 begincodespacerange <00> <ff> endcodespacerange\n{''.join(entries)}"
        "endcmap CMapName currentdict /CMap defineresource pop end end"
    )
