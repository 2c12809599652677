"""A copy's invisible, searchable text."""

import re
import unicodedata
from itertools import pairwise

import numpy as np
import pymupdf

from screennet.documents.pdf.letters import Letters
from screennet.documents.pdf.objects import add_object

CODES_PER_FONT = 256
# In ems. Within this, a letter simply follows the last, which takes fewer bytes.
MOST_DRIFT = 0.05
_PLACE = "%.2f " * 6 + "Tm"
# Right to left, or neutral.
_KINDS = {"R": "R", "AL": "R"} | dict.fromkeys(("WS", "ON", "CS", "NSM"), "N")

_Letter = tuple[str, complex, complex, int]


class TextLayer:
    """Writes each letter where it stood, in fonts that only map codes to Unicode.

    Nothing is drawn, so no script needs glyphs, and none of the source's fonts is carried along.
    """

    def __init__(self, copy: pymupdf.Document) -> None:
        self._copy = copy
        self._codes: dict[str, int] = {}
        self._fonts: list[int] = []

    def write(self, letters: Letters, page_height: float) -> tuple[str, str]:
        """Return the drawing operators for a page's letters, and the resources that they need."""
        operators, current, pen = ["BT 3 Tr"], -1, complex("nan")
        widths, heights = (letters.boxes[:, 2:] - letters.boxes[:, :2]).T
        is_flat = np.abs(letters.directions[:, 0]) > np.abs(letters.directions[:, 1])
        sizes = np.maximum(letters.sizes, 0.1)
        percents = np.maximum(np.rint(200 * np.where(is_flat, widths, heights) / sizes), 1)
        # As complex numbers: where each letter starts, and one em along its line.
        starts = letters.origins @ [1, -1j] + page_height * 1j
        ems, last_em = letters.directions @ [1, -1j] * sizes, 0j
        columns = letters.texts, starts.tolist(), ems.tolist(), percents.astype(int).tolist()
        for text, start, em, percent in _as_drawn(list(zip(*columns, strict=True))):
            number = self._codes.setdefault(text, len(self._codes))
            font, code = divmod(number, CODES_PER_FONT)
            if font == len(self._fonts):
                self._fonts.append(self._copy.get_new_xref())
            if font != current:
                operators.append(f"/F{font} 1 Tf")
                current = font
            if em != last_em or not abs(start - pen) < MOST_DRIFT * abs(em):
                operators.append(
                    _PLACE % (em.real, em.imag, -em.imag, em.real, start.real, start.imag)
                )
                pen, last_em = start, em
            operators.append(f"{percent} Tz<{code:02x}>Tj")
            pen += em * percent / 200
        fonts = "".join(f"/F{font} {xref} 0 R" for font, xref in enumerate(self._fonts))
        return "\n".join([*operators, "ET"]), f"/Font<<{fonts}>>"

    def finish(self) -> None:
        """Define the fonts, now that every letter has a code. Each glyph is half an em wide."""
        letters = list(self._codes)
        for font, xref in enumerate(self._fonts):
            mine = letters[font * CODES_PER_FONT : (font + 1) * CODES_PER_FONT]
            mapping = add_object(self._copy, "<<>>", _to_unicode(mine))
            self._copy.update_object(
                xref,
                f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode {mapping} 0 R"
                f"/Encoding<</Differences[0{'/x' * len(mine)}]>>"
                f"/FirstChar 0/LastChar {len(mine) - 1}/Widths[{'500 ' * len(mine)}]>>",
            )


def _as_drawn(letters: list[_Letter]) -> list[_Letter]:
    """Turn each right-to-left run round. Readers expect it from the left, and turn it back."""
    kinds = "".join(_KINDS.get(unicodedata.bidirectional(text[0]), "L") for text, *_ in letters)
    if "R" not in kinds:
        return letters
    steps = (((b[1] - a[1]) / a[2]) for a, b in pairwise(letters))
    breaks = [n for n, step in enumerate(steps, 1) if step.real > 0 or abs(step.imag) > 0.5]
    for start, end in pairwise([0, *breaks, len(letters)]):
        for run in re.compile("R[RN]*R").finditer(kinds, start, end):
            letters[run.start() : run.end()] = letters[run.start() : run.end()][::-1]
    return letters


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
