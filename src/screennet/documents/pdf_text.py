"""A copy's invisible, searchable text."""

import numpy as np
import pymupdf

from screennet.documents.pdf_letters import Letters
from screennet.documents.pdf_objects import add_object

CODES_PER_FONT = 256
_LETTER = "%.2f " * 6 + "Tm <%02x> Tj"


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
        operators, current = ["BT 3 Tr"], -1
        (across, down), (x, y), sizes = letters.directions.T, letters.origins.T, letters.sizes
        widths, heights = (letters.boxes[:, 2:] - letters.boxes[:, :2]).T
        em = 2 * np.maximum(np.where(abs(across) > abs(down), widths, heights), 0.01)
        terms = em * across, -em * down, sizes * down, sizes * across, x, page_height - y
        for text, matrix in zip(letters.texts, np.column_stack(terms).tolist(), strict=True):
            number = self._codes.setdefault(text, len(self._codes))
            font, code = divmod(number, CODES_PER_FONT)
            if font == len(self._fonts):
                self._fonts.append(self._copy.get_new_xref())
            if font != current:
                operators.append(f"/F{font} 1 Tf")
                current = font
            operators.append(_LETTER % (*matrix, code))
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
