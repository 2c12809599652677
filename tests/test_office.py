"""Marking Office files: their copies' names, what is refused, and LibreOffice's limits."""

import os
import shutil
import struct
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

import pikepdf
import psutil
import pytest

import screennet
from offices import (
    archive,
    docx,
    needs_libreoffice,
    odf,
    paragraph,
    saved_as,
    shown_in,
    xlsx,
)
from pages import is_flattened, memo, read
from screennet.documents import open_document
from screennet.documents.isolation import document as isolated
from screennet.documents.isolation.document import open_isolated
from screennet.documents.office import package
from screennet.documents.office.legacy import freezing
from screennet.errors import DocumentError, InstallationError, StalledError, TooLargeError
from stack.processes import wait_for

pytestmark = needs_libreoffice

SENTENCE = "the board met and agreed a budget for our coming year, with some doubts on cost"
WORDING = "".join(paragraph(" ".join(Random(n).choices(SENTENCE.split(), k=70))) for n in range(8))


def failures(result):
    return {Path(failure.source).name: failure.error for failure in result.failures}


def fake_libreoffice(folder, script, monkeypatch):
    folder.mkdir()
    (folder / "soffice").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "soffice").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_a_word_file_is_converted_once_and_its_copies_trace(tmp_path, photo, monkeypatch):
    runs, out = tmp_path / "runs", tmp_path / "out"
    script = f'echo >> {runs}; exec {shutil.which("soffice")} "$@"'
    fake_libreoffice(tmp_path / "bin", script, monkeypatch)
    source = docx(tmp_path / "in" / "Minutes.DOCX", WORDING)
    (tmp_path / "in" / "~$nutes.docx").write_bytes(b"\x03ann")
    (tmp_path / "in" / "Minutes.DOCX.pdf").write_bytes(memo(1))
    result = screennet.mark(tmp_path / "in", to=["alice", "bob"], out=out)
    assert {(copy.source, copy.path) for copy in result.copies} == {
        (str(source), str(out / name / "Minutes.DOCX.pdf")) for name in ("alice", "bob")
    }
    assert "already holds bob's copy of" in failures(result)["Minutes.DOCX.pdf"]
    assert [Path(name).name for name in result.skipped] == ["~$nutes.docx"]
    assert runs.read_text() == "\n"
    with monkeypatch.context() as without_libreoffice:
        without_libreoffice.setenv("PATH", str(tmp_path))
        assert screennet.mark(source, to="carol", out=out).copies
        assert screennet.mark(source, to="dave", out=out, flatten=True).copies

    copy = out / "bob" / "Minutes.DOCX.pdf"
    assert "budget" in shown_in(copy.read_bytes())
    assert not is_flattened(copy.read_bytes())
    with pikepdf.open(copy) as pdf:
        assert "/K" in pdf.Root.StructTreeRoot
    [verdict] = screennet.trace(photo(read(copy)))
    assert [recipient.id for recipient in verdict.recipients] == ["bob"], verdict


@pytest.mark.slow
def test_a_retry_gives_the_same_copy_from_another_folder_and_time_zone(tmp_path, home, monkeypatch):
    clock = paragraph('<w:fldSimple w:instr="TIME \\@ HH:mm:ss"/>')
    first = docx(tmp_path / "a" / "a.docx", WORDING + clock)
    others = [docx(tmp_path / "a" / f"{n}.docx", paragraph(f"Agenda {n}")) for n in range(3)]
    monkeypatch.setenv("SCREENNET_CORES", "2")
    result = screennet.mark([first, *others], to="alice", out=tmp_path / "out")
    assert (len(result.copies), result.failures) == (4, ())

    shutil.rmtree(home / "store" / "kept")
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    fake_libreoffice(tmp_path / "bin", f'exec {shutil.which("soffice")} "$@"', monkeypatch)
    moved = first.rename(tmp_path / "b é.docx")
    [again] = screennet.mark(moved, to="alice", out=tmp_path / "again").copies
    assert again.sha256 == result.copies[0].sha256


def test_without_libreoffice_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    source = docx(tmp_path / "a.docx", WORDING)
    fake_libreoffice(tmp_path / "bin", "exit 0", monkeypatch)  # as one without Writer does
    with pytest.raises(InstallationError, match=r"needs LibreOffice Writer.*apt-get install"):
        open_isolated(source, 60).__enter__()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InstallationError, match=r"not on the PATH.*apt-get install"):
        open_isolated(source, 60).__enter__()


def compound_file(path, name, content):
    """Write the container of the older formats, with one stream."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, child, start, size):
        fields = name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, free, child
        return struct.pack("<64sHBB3I36xIQ", *fields, start, size)

    start = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 3, 0xFFFE, 9, 6
    header = struct.pack("<8s16x5H10x9I", *start, 1, 1, 0, 4096, end, 0, end, 0, 0)
    chains = struct.pack("<10I", 0xFFFFFFFD, end, *range(3, 10), end)
    listing = entry("Root Entry", 5, 1, end, 0) + entry(name, 2, free, 2, 4096)
    sectors = header.ljust(512, b"\xff"), chains.ljust(512, b"\xff"), listing.ljust(512, b"\0")
    path.write_bytes(b"".join(sectors) + content.ljust(4096, b"\0"))


def test_files_that_cannot_be_converted_are_refused_with_their_cause(tmp_path):
    folder = tmp_path / "in"
    whole = docx(folder / "cut.docx", WORDING).read_bytes()
    (folder / "cut.docx").write_bytes(whole[: len(whole) // 2])
    (folder / "altered.docx").write_bytes(whole.replace(b"budget", b"bodget"))
    docx(folder / "unclosed.docx", "<w:p>")
    docx(folder / "unmerged.docx", '<w:altChunk r:id="a"/>')
    compound_file(folder / "locked.docx", "EncryptedPackage", b"")
    compound_file(folder / "locked.doc", "WordDocument", struct.pack("<2H6xH", 0xA5EC, 0xC1, 0x100))
    compound_file(folder / "locked.xls", "Workbook", struct.pack("<2H", 0x2F, 0))
    manifest = {"META-INF/manifest.xml": "<manifest><encryption-data/></manifest>"}
    archive(folder / "locked.odt", manifest | {"content.xml": os.urandom(99)})
    compound_file(folder / "cut.doc", "WordDocument", struct.pack("<2H", 0xA5EC, 0xC1))
    compound_file(folder / "old.xls", "Book", b"")
    archive(folder / "binary.xlsb", {"[Content_Types].xml": "<Types/>", "xl/workbook.bin": "?"})
    (folder / "~$a.docx").write_bytes(b"\x03ann")
    with zipfile.ZipFile(folder / "huge.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as huge:
        huge.writestr("word/document.xml", bytes(package.MOST_XML_BYTES + 1))
    causes = {
        **dict.fromkeys(("cut.docx", "altered.docx", "unclosed.docx", "cut.doc"), "damaged"),
        **{f"locked.{x}": "protected by a password" for x in ("docx", "doc", "xls", "odt")},
        "unmerged.docx": "open it in Word",
        "old.xls": "97 or later",
        "binary.xlsb": "save it as .docx, .xlsx",
        "~$a.docx": "lock file",
        "huge.docx": "over the limit of 100 MB",
    }
    result = screennet.mark(folder.iterdir(), to="alice", out=tmp_path / "out", password="a")
    assert failures(result).keys() == causes.keys()
    assert {x: error for x, error in failures(result).items() if causes[x] not in error} == {}


@pytest.mark.slow
def test_a_file_that_libreoffice_cannot_read_is_to_blame(tmp_path):
    path = saved_as(odf(tmp_path / "a.odp", "<draw:page/>"), "ppt")
    record = b"\x0f\x00\xe8\x03"  # the start of the document's own
    path.write_bytes(path.read_bytes().replace(record, bytes(4)))
    with pytest.raises(DocumentError, match=r"damaged|Landlock"):
        open_document(path).__enter__()


def test_an_older_file_is_refused_where_its_links_could_be_followed(tmp_path, monkeypatch):
    monkeypatch.setattr(freezing, "can_confine", lambda: False)
    (tmp_path / "a.rtf").write_text(r"{\rtf1 Refused}")
    with pytest.raises(DocumentError, match=r"only on Linux with Landlock; save it as \.docx"):
        open_document(tmp_path / "a.rtf").__enter__()


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for LibreOffice's process and socket")
@pytest.mark.parametrize(
    ("seconds", "memory", "error"),
    [(1.5, 10**10, StalledError), pytest.param(60, 10**8, TooLargeError, marks=pytest.mark.slow)],
)
def test_an_endless_conversion_is_stopped_and_leaves_nothing(
    tmp_path, monkeypatch, seconds, memory, error
):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(isolated, "PAGE_MEMORY", memory)
    rows = "<row><c><f>SUMPRODUCT(SIN(ROW(Z1:Z999999)))</f></c></row>" * 9000
    path = xlsx(tmp_path / "a.xlsx", {"A": f"<sheetData>{rows}</sheetData>"})
    found = {}

    def find_libreoffice():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                sockets = [x.laddr for x in process.net_connections("unix") if x.laddr]
                found.update((process, x) for x in sockets if "OSL_PIPE" in x)
        return found

    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(open_isolated(path, seconds).__enter__)
        wait_for("LibreOffice", find_libreoffice, 60, every=0.05)
        with pytest.raises(error, match="opening it took over the limit"):
            opening.result()
    [(process, socket)] = found.items()

    def is_all_gone():
        has_ended = not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return has_ended and not os.path.exists(socket) and not any(scratch.iterdir())

    wait_for("the end of LibreOffice and its files", is_all_gone, 10, every=0.02)
