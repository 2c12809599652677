"""What is skipped in a folder, and what never is."""

import os
import zipfile
from pathlib import Path

import screennet
from screennet.storage import LocalLocation, find_documents

STRAYS = [
    *(
        ".DS_Store",
        "Thumbs.db",
        "~$minutes.docx",
        "Recipients.xlsx",
        "README.md",
        "notes.txt",
        "metadata.csv",
    ),
    *("manifest-sha256.txt", "SHA256SUMS", "a.md5", "mets.xml", "a.TXT", "a.tif.txt", "ocr/a.txt"),
]
DOCUMENTS = [
    *("a.tif", "a.docx", "README.docx", "b.doc", "b.xlsx", "b.xls", "b.pptx", "b.odt", "b.ods"),
    *("b.rtf", "b.html", "b.eml", "b.msg", "minutes.txt", "pay.csv", "plan.md", "old/a.txt"),
    *("mets.txt", "notes.pdf"),
]


def test_a_document_is_never_a_stray_and_all_else_is_named(tmp_path, monkeypatch):
    for name in (*STRAYS, *DOCUMENTS, "readers.xlsx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    found, skipped = find_documents([LocalLocation(tmp_path)], LocalLocation(Path("readers.xlsx")))
    assert {source.relative for source in found} == set(DOCUMENTS)
    assert {os.path.relpath(name) for name in skipped} == {*STRAYS, "readers.xlsx"}


def test_a_document_that_cannot_be_marked_fails_with_the_remedy(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("minutes.txt", "Minutes")
    (folder / "b.doc").write_text("<html>Minutes</html>")
    (folder / "c.html").write_text("<html>Minutes</html>")
    (folder / "d.eml").write_text("From: ann@example.org\n\nMinutes")
    (folder / "e.txt").write_text("BMW and Audi, compared at length")
    result = screennet.mark(folder, to="alice", out=tmp_path / "out")
    assert (len(result.failures), result.skipped) == (5, ())
    for failure in result.failures:
        assert failure.error.startswith("unsupported format")
        assert "convert it to PDF" in failure.error


def test_a_list_of_recipients_is_no_document_by_whatever_path_it_is_given(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "board.xlsx").write_text("a list")
    (tmp_path / "link.xlsx").symlink_to(tmp_path / "in" / "board.xlsx")
    found = find_documents([LocalLocation(tmp_path / "in")], LocalLocation(tmp_path / "link.xlsx"))
    assert found == ([], [str(tmp_path / "in" / "board.xlsx")])
