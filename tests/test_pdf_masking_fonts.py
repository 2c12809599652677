"""Text in a font that draws the same shape for every letter is hidden text."""

from itertools import compress

import pymupdf
import pytest

from pdfs import Pdf, line
from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.masking_fonts import masked_glyphs
from screennet.documents.pdf.painting import Painting

SHOWN = "Illinois 1911: I fill all bills - in oO0"


def in_bullets():
    pdf = Pdf(line(SHOWN, 150) + "BT /M 11 Tf 20 100 Td (kowalski) Tj ET")
    mapping = pdf.add(
        "<<>>",
        "begincmap 1 begincodespacerange <00> <ff> endcodespacerange "
        "1 beginbfrange <61> <7a> <0061> endbfrange endcmap",
    )
    encoding = f"/Encoding<</Differences[97{'/bullet' * 26}]>>/ToUnicode {mapping}"
    pdf.resource("Font/M", f"<</Type/Font/Subtype/Type1/BaseFont/Times-Roman{encoding}>>")
    return pdf


def in_blocks():
    pdf = Pdf(line(SHOWN, 150) + "BT /M 11 Tf 20 100 Td (kowalski) Tj ET")
    widths = {chr(97 + n): 300 + 20 * n for n in range(26)}
    blocks = "".join(
        f"/{letter} {pdf.add('<<>>', f'{width} 0 0 0 {width} 700 d1 0 0 {width} 700 re f')}"
        for letter, width in widths.items()
    )
    pdf.resource(
        "Font/M",
        "<</Subtype/Type3/FontBBox[0 0 800 700]/FontMatrix[0.001 0 0 0.001 0 0]/FirstChar 97"
        f"/LastChar 122/Widths[{' '.join(map(str, widths.values()))}]"
        f"/Encoding<</Differences[97/{'/'.join(widths)}]>>/CharProcs<<{blocks}>>>>",
    )
    return pdf


@pytest.mark.parametrize("make", [in_bullets, in_blocks])
def test_only_the_letters_that_share_a_shape_are_masked(make):
    document = pymupdf.open(stream=make().document.tobytes())
    glyphs = Glyphs(Painting.of(document[0]))
    assert "".join(compress(glyphs.texts, masked_glyphs(glyphs, ~glyphs.is_space))) == "kowalski"


def test_masked_letters_are_not_in_a_copy(tmp_path):
    assert in_bullets().copied(tmp_path)[0].get_text().split() == SHOWN.split()
