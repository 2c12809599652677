"""A copy's invisible, searchable text."""

from collections.abc import Iterator
from typing import Any

import cv2
import pymupdf

from screennet.arrays import Pixels

CODES_PER_FONT = 256
# A letter whose box spans fewer levels than this is under a redaction, or white on white.
VISIBLE_CONTRAST = 16
# Recognised text is placed loosely, so it may lie on bare paper: only a dark cover hides it.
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
    scale = pixels.shape[1] / page.rect.width
    to_pixels = page.rotation_matrix * pymupdf.Matrix(scale, scale)
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    for block in page.get_text("rawdict", flags=_EXTRACT)["blocks"]:
        for line in block["lines"]:
            for span in line["spans"]:
                for letter in span["chars"]:
                    box = pymupdf.Rect(letter["bbox"]) * to_pixels
                    if letter["c"].isspace() or _shows(grey, box, is_drawn=span["alpha"] > 0):
                        yield letter, line["dir"], span["size"]


def _shows(grey: Pixels, box: pymupdf.Rect, *, is_drawn: bool) -> bool:
    left, top, right, bottom = (max(0, round(edge)) for edge in box)
    # A cover is often tighter than the line, so look at the middle, and wider than any stem.
    trim = (bottom - top) // 4
    middle = grey[top + trim : bottom - trim + 1, max(0, left - 1) : right + 1]
    if not middle.size or _is_cover(middle):
        return False
    whole = grey[top : bottom + 1, max(0, left - 1) : right + 1]
    return not is_drawn or int(whole.max() - whole.min()) >= VISIBLE_CONTRAST


def _is_cover(patch: Pixels) -> bool:
    """Say whether a patch is flat and dark."""
    return bool(patch.max() < DARK_COVER and patch.max() - patch.min() < VISIBLE_CONTRAST)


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
