"""A later run reuses what the first worked out about a PDF or an Office file."""

import shutil

import numpy as np
import pymupdf
import pytest

import screennet
from pages import files_in
from screennet.marking import kept_document
from typeset_pdfs import typeset


@pytest.fixture
def readings(monkeypatch):
    """The pages that each opening of a source asked for, and whether it was to judge them."""
    found, open_isolated = [], kept_document.open_isolated

    def noting(path, seconds, **options):
        found.append((sorted(options["only"]), options.get("for_copies", True)))
        return open_isolated(path, seconds, **options)

    monkeypatch.setattr(kept_document, "open_isolated", noting)
    return found


def with_an_attachment(folder, **saving):
    pdf = typeset()
    pdf.document.embfile_add("notes.txt", b"notes")
    pdf.document.save(folder / "a.pdf", **saving)
    return folder / "a.pdf"


def marked(source, name, out="out", **options):
    result = screennet.mark(source, to=name, out=source.parent / out, **options)
    assert not result.failures
    return result


def test_a_later_copy_is_byte_for_byte_that_of_a_fresh_run(tmp_path, home, readings):
    noise = np.random.default_rng(0).integers(0, 255, (60, 120, 3), np.uint8)
    document = typeset().picture(noise, (20, 20, 120, 60)).document
    document.insert_pdf(typeset().document)
    document.new_page(width=240, height=200).insert_text((20, 50), "Too few letters")
    document.embfile_add("notes.txt", b"notes")
    document.save(source := tmp_path / "a.pdf")
    first = marked(source, "alice")
    later = marked(source, "bob", notice="For {name}")
    assert readings == [([], True), ([3], False)], "only the flattened page is drawn again"
    shutil.rmtree(home / "store" / "kept")
    fresh = marked(source, "bob", "again", notice="For {name}")
    assert readings[2:] == [([], True)]
    assert later.copies[0].sha256 == fresh.copies[0].sha256
    assert later.warnings == first.warnings != ()


@pytest.mark.parametrize("loss", ["a byte of it", "a reference", "its version"])
def test_work_is_done_again_after_the_loss_of(loss, tmp_path, home, readings, monkeypatch):
    source = with_an_attachment(tmp_path)
    marked(source, "alice")
    before = marked(source, "bob")
    assert len(readings) == 1
    files = [path for path in (home / "store").rglob("*") if path.is_file()]
    if loss == "a byte of it":
        [lost] = (path for path in files if "kept" in path.relative_to(home).parts)
        lost.write_bytes(lost.read_bytes()[:-1])
    elif loss == "a reference":
        [lost] = (path for path in files if path.read_bytes().startswith(b"\xff\xd8\xff\xe0"))
        lost.unlink()
    else:
        monkeypatch.setattr("screennet.installation.kept_work._version", lambda: "a later one")
    assert marked(source, "bob", "again").copies[0].sha256 == before.copies[0].sha256
    marked(source, "carol")
    assert len(readings) == 2
    assert all(path.exists() for path in files)


def test_other_options_do_not_get_the_kept_text(tmp_path):
    source = with_an_attachment(tmp_path)
    marked(source, "alice")
    [copy] = marked(source, "bob", keep_text=False).copies
    assert not pymupdf.open(copy.path)[0].get_text()


def test_a_protected_document_is_not_kept_and_needs_its_password_again(tmp_path, home):
    source = with_an_attachment(tmp_path, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="open")
    marked(source, "alice", password="open")
    assert not (home / "store" / "kept").exists()
    for password in (None, "wrong"):
        result = screennet.mark(source, to="bob", out=tmp_path / "out", password=password)
        assert not result.copies
        assert "password" in result.failures[0].error


def test_a_store_that_cannot_keep_work_fails_no_copy(tmp_path, home):
    source = with_an_attachment(tmp_path)
    marked(source, "alice")
    shutil.rmtree(home / "store" / "kept")
    (home / "store" / "kept").touch()
    assert marked(source, "bob").copies


def test_a_purge_erases_it_and_a_backup_lacks_it(tmp_path, home, run):
    source = with_an_attachment(tmp_path)
    marked(source, "alice")
    assert files_in(home / "store" / "kept")
    run("ledger", "backup", tmp_path / "backup")
    assert files_in(tmp_path / "backup" / "store")
    assert not (tmp_path / "backup" / "store" / "kept").exists()
    run("ledger", "purge", source, "--yes")
    assert not files_in(home / "store" / "kept")
