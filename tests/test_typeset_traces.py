"""Hidden words that could be read from what a typeset copy has beside its pages."""

import pymupdf
import pytest

from pdfs import line
from screennet.documents import open_document
from typeset_pdfs import Copy, typeset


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
