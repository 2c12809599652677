"""A PDF's copies as MuPDF and Poppler show them, and everything that is inside one."""

import io
import re
import subprocess

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import Image

import screennet
from pages import copy_of, encoded, named, repacked, scan
from pdfs import Pdf, line

RENDERERS = ["pymupdf", "poppler"]
SCAN = encoded(scan(1, (600, 800), letters=14), "JPEG")
WORDS = "Quarterly figures for the harbour office, with wages, tolls and salvage. " * 3

pytestmark = pytest.mark.usefixtures("poppler")


def texts(path):
    by_poppler = subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True)
    assert by_poppler.stderr == b""
    everywhere = {"clip": pymupdf.INFINITE_RECT(), "flags": 0}
    return by_poppler.stdout.decode(), "".join(p.get_text(**everywhere) for p in pymupdf.open(path))


def looks(path, *options):
    """Return the first page in each reader, blurred past their differences in drawing type."""
    command = ["pdftoppm", "-r", "144", "-l", "1", *options, path]
    by_poppler = Image.open(io.BytesIO(subprocess.check_output(command)))
    images = by_poppler, pymupdf.open(path)[0].get_pixmap(dpi=144).pil_image()
    return [cv2.GaussianBlur(np.asarray(image), (0, 0), 3) for image in images]


def typed():
    document = pymupdf.open()
    document.new_page(width=300, height=400).insert_textbox((30, 30, 270, 150), WORDS)
    return document


def saved(document, folder, **options):
    document.save(folder / "a.pdf", **options)
    return folder / "a.pdf"


@pytest.mark.parametrize("renderer", RENDERERS)
@pytest.mark.parametrize("rotation", [0, 90])
def test_a_copy_looks_and_reads_like_its_source_in_both(tmp_path, renderer, rotation):
    document = typed()
    page, field = document[0], pymupdf.Widget()
    page.add_rect_annot((40, 160, 120, 200)).update(fill_color=(0, 0.4, 0.8))
    page.add_freetext_annot((140, 160, 260, 200), "Seen by audit")
    field.field_type, field.field_name = pymupdf.PDF_WIDGET_TYPE_TEXT, "name"
    field.rect = pymupdf.Rect(40, 220, 260, 260)
    field.field_value, field.text_fontsize = "Rosalind", 30
    page.add_widget(field)
    page.set_cropbox((10, 20, 290, 350))
    page.set_rotation(rotation)
    source = saved(document, tmp_path)
    copy = repacked(source, renderer=renderer)
    before = looks(source, "-cropbox")[renderer == "pymupdf"]
    for after in looks(copy, "-cropbox"):
        assert np.abs(before - after.astype(int)).max() < 64
        assert cv2.PSNR(before, after) > 30
    for text in texts(copy):
        assert set(text.split()) == {*WORDS.split(), "Seen", "by", "audit", "Rosalind"}


@pytest.mark.parametrize("renderer", RENDERERS)
def test_letters_outlined_with_a_hairline_show_with_both(tmp_path, renderer):
    pdf = Pdf(line("load limit", how="0 w 1 Tr", size=14))
    assert (pdf.read(tmp_path, renderer=renderer) < 128).sum() > 500


def test_right_to_left_and_chinese_stay_searchable_in_their_place(tmp_path):
    document, phrases = typed(), ["שלום עולם", "זהו מבחן", "港口办事处"]
    page = document[0]
    page.insert_htmlbox((30, 160, 270, 200), f"<p dir=rtl>{phrases[0]}</p>")
    writer = pymupdf.TextWriter(page.rect)
    writer.append((30, 240), phrases[1][::-1], fontsize=16)  # as most programs write it
    writer.append((30, 280), phrases[2], fontsize=16)
    writer.write_text(page)
    source = saved(document, tmp_path)
    copy = repacked(source)
    assert all(phrase in text for phrase in phrases for text in texts(copy))
    for phrase in phrases:
        boxes = [np.array(pymupdf.open(path)[0].search_for(phrase)) for path in (source, copy)]
        corners = [[*found[:, :2].min(axis=0), *found[:, 2:].max(axis=0)] for found in boxes]
        assert corners[1] == pytest.approx(corners[0], abs=5)


@pytest.mark.parametrize("renderer", RENDERERS)
def test_what_the_source_hides_neither_shows_nor_is_found(tmp_path, renderer):
    document = typed()
    page, layer = document[0], document.add_ocg("draft", on=False)
    for top in (180, 210, 390):
        page.insert_text((30, top), "SECRET")
    page.draw_rect((25, 165, 90, 185), fill=(0, 0, 0))
    page.add_rect_annot((25, 195, 90, 215)).update(fill_color=(0, 0, 0))
    page.insert_text((30, 50), "SECRET", oc=layer)
    page.insert_image((30, 230, 120, 340), stream=SCAN, oc=layer)
    for row, area in enumerate([(30, 380, 90, 395), (150, 250, 200, 270), (150, 280, 200, 300)]):
        page.insert_link({"kind": pymupdf.LINK_URI, "from": pymupdf.Rect(area), "uri": "x:SECRET"})
        if row:
            link = document.page_annot_xrefs(0)[-1][0]
            document.xref_set_key(link, *(("F", "2"), ("OC", f"{layer} 0 R"))[row - 1])
    page.set_cropbox((0, 0, 300, 360))
    copy = repacked(saved(document, tmp_path), renderer=renderer)
    assert [set(text.split()) for text in texts(copy)] == [set(WORDS.split())] * 2
    assert pymupdf.open(copy).page_annot_xrefs(0) == []
    whole, cropped = looks(copy)
    assert whole.shape[0] == 800
    assert whole[460:].min() == cropped[460:].min() == 255


@pytest.mark.parametrize("renderer", RENDERERS)
def test_every_flattened_stream_is_a_marked_image_or_invisible_text(tmp_path, renderer):
    document = typed()
    page = document.new_page(width=300, height=400)
    image = page.insert_image(page.rect, stream=SCAN)
    page.add_text_annot((20, 20), "private remark")
    page.add_file_annot((60, 20), SCAN, "scan.jpg")
    document.xref_set_key(page.xref, "Thumb", f"{image} 0 R")
    document.embfile_add("original.jpg", SCAN)
    document.set_xml_metadata(f"<thumbnail>{SCAN.hex()}</thumbnail>")
    source = saved(document, tmp_path)
    with pymupdf.open(source) as revised:
        revised[0].insert_text((30, 300), "Revised")
        revised.saveIncr()
    path = copy_of(source, renderer=renderer, flatten=True)

    content, copy = path.read_bytes(), pymupdf.open(path)
    xrefs = [xref for xref in range(1, copy.xref_length()) if copy.xref_is_stream(xref)]
    assert (content.count(b"endstream"), content.count(b"%%EOF")) == (len(xrefs), 1)
    assert len(content) - sum(len(copy.xref_stream_raw(xref)) for xref in xrefs) < 2500
    assert b"private remark" not in content
    images = []
    for xref in xrefs:
        if copy.xref_get_key(xref, "Type")[1] in ("/ObjStm", "/XRef"):  # the file's own objects
            assert not re.search(b"private remark|Thumb|EmbeddedFile", copy.xref_stream(xref))
        elif copy.xref_is_image(xref):
            images.append(tmp_path / f"{xref}.jpg")
            images[-1].write_bytes(copy.xref_stream_raw(xref))
        elif not (stream := copy.xref_stream(xref).decode("ascii")).startswith("/CIDInit"):
            operators = re.sub(r"<\w+>|/\w+|[-\d.]+", " ", stream).split()
            assert set(operators) <= {
                "q",
                "Q",
                "cm",
                "Do",
                "BT",
                "ET",
                "Tr",
                "Tf",
                "Tm",
                "Tz",
                "Tj",
            }
            assert (operators.count("Do"), re.findall(r"\d Tr", stream)) == (1, ["3 Tr"])
    assert [named(image) for image in images] == [["alice"]] * 2
    listed = subprocess.check_output(["pdfimages", "-list", path], text=True).splitlines()[2:]
    assert len(listed) == 2
    assert subprocess.check_output(["pdfdetach", "-list", path]) == b"0 embedded files\n"

    copy[0].delete_image(copy[0].get_images()[0][0])
    assert all(look.min() == 255 for look in looks(saved(copy, tmp_path / "out")))


def test_a_protected_copy_drawn_by_poppler_needs_its_password_there_too(tmp_path):
    source = saved(typed(), tmp_path, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    copy = repacked(source, password="sesame", renderer="poppler")
    assert subprocess.run(["pdftotext", copy, "-"], capture_output=True).returncode == 1
    assert b"harbour" in subprocess.check_output(["pdftotext", "-upw", "sesame", copy, "-"])


def test_a_copy_is_made_again_with_its_first_renderer(tmp_path, monkeypatch):
    source = saved(typed(), tmp_path)
    first = copy_of(source, renderer="poppler").read_bytes()
    result = screennet.mark(source, to=["alice", "bob"], out=tmp_path / "again")
    assert (tmp_path / "again/alice/a.pdf").read_bytes() == first
    assert [w.message for w in result.warnings] == [
        "alice's copy was first made with poppler, and stays so"
    ]
    assert [named(copy.path) for copy in result.copies] == [["bob"], ["alice"]]

    monkeypatch.setenv("PATH", "")
    [failure] = screennet.mark(source, to="alice", out=tmp_path / "third").failures
    assert failure.error.startswith("alice's copy was first made with poppler, which is missing;")
    with pytest.raises(screennet.UsageError, match="install poppler-utils"):
        screennet.mark(source, to="carol", out=tmp_path / "third", renderer="poppler")
