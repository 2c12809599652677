"""Hidden words that could be read from what a typeset copy has beside its pages."""

import pymupdf
import pytest

from pdfs import line
from screennet.documents import open_document
from typeset_pdfs import Copy, cid_font, typeset


def name_in_a_font(order, cover):
    """The name is set first, and then its letters again, backwards."""
    stems = {
        x: [(100, 0, 200, 700), (200, 100 * n, 480, 100 * n + 90)] for n, x in enumerate(order)
    }
    codes = [f"{order.index(letter) + 1:04x}" for letter in "Rowan"]
    pdf = typeset(f"BT /N 12 Tf 40 60 Td <{''.join(codes)}> Tj ET {cover}")
    cid_font(pdf, "N", stems)
    return pdf.paint(f"BT /N 12 Tf 40 20 Td <{''.join(codes[::-1])}> Tj ET")


@pytest.mark.parametrize(
    ("order", "cover", "stays_text"),
    [
        ("Rowan", "35 55 50 20 re f", False),
        ("Ranow", "35 55 50 20 re f", True),
        ("Rowan", "", True),
    ],
)
def test_a_font_whose_order_spells_a_hidden_name_is_left_out(order, cover, stays_text, tmp_path):
    copy = Copy.of(name_in_a_font(order, cover), tmp_path)
    assert bool(copy.page.typeset) == stays_text
    assert (b"/BaseFont /N " in copy.contents) == stays_text


@pytest.mark.parametrize("hiding", ["/OC/L BDC %s EMC", "q 0 0 5 5 re W n %s Q"])
def test_words_that_are_never_painted_stay_out_of_bookmarks_and_the_title(hiding, tmp_path):
    pdf = typeset(hiding % line("Falcon", 60))
    layer = pdf.resource("Properties/L", "<</Type/OCG/Name(Draft)>>")
    pdf.set(pdf.root, OCProperties=f"<</OCGs[{layer}]/D<</OFF[{layer}]>>>>")
    pdf.document.set_toc([[1, "Sale of Falcon", 1], [1, "Minutes", 1]])
    pdf.document.set_metadata({"title": "Sale of Falcon"})
    copy = Copy.of(pdf, tmp_path)
    assert b"Falcon" not in copy.contents
    assert [title for _, title, _ in pymupdf.open(copy.path).get_toc()] == ["Page 1", "Minutes"]


def test_a_redaction_that_was_never_applied_is_warned_of(tmp_path):
    pdf = typeset(line("Falcon", 60)).annotate("<</Subtype/Redact/Rect[15 55 70 75]>>")
    with open_document(pdf.saved(tmp_path), flatten=False) as document:
        list(document.pages())
    [note] = document.notes
    assert note.page == 1
    assert "never applied" in note.message
