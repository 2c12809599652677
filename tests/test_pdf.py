import cv2
import numpy as np
import pymupdf
import pytest

import screennet
from pages import copy_of, encoded, named, read, repacked, scan
from screennet.documents import open_document
from screennet.errors import DocumentError

SCAN = scan(1, (600, 800), letters=14)
WORDS = "Quarterly figures for the harbour office, with wages, tolls and salvage."


def typed(pages=1):
    document = pymupdf.open()
    for number in range(pages):
        page = document.new_page(width=300, height=400)
        page.insert_textbox((30, 30, 270, 200), f"Page {number + 1}. {WORDS * 3}", fontsize=11)
    return document


def saved(document, folder, **options):
    document.save(folder / "a.pdf", **options)
    return folder / "a.pdf"


def likeness(copy, source, number=1):
    """In dB, once blurred enough to hide that the letters have moved."""
    return cv2.PSNR(*(cv2.GaussianBlur(read(x, number), None, 2) for x in (copy, source)))


@pytest.mark.parametrize(
    ("rotation", "flatten"), [(0, False), (90, False), (90, True), (180, True), (270, True)]
)
def test_size_rotation_text_and_links_stay_in_place(tmp_path, rotation, flatten):
    document = typed(2)
    page = document[0]
    address = "https://example.org/a"
    page.insert_link(
        {"kind": pymupdf.LINK_URI, "from": pymupdf.Rect(40, 40, 90, 60), "uri": address}
    )
    page.insert_link({"kind": pymupdf.LINK_GOTO, "from": pymupdf.Rect(40, 70, 90, 90), "page": 1})
    page.set_cropbox((10, 20, 290, 350))
    page.set_rotation(rotation)
    document.set_toc([[1, "Wages", 2]])
    source = saved(document, tmp_path)
    copy = copy_of(source, flatten=flatten)

    before, after = pymupdf.open(source), pymupdf.open(copy)
    boxes = [[(p.mediabox, p.cropbox, p.rotation) for p in pdf] for pdf in (before, after)]
    assert boxes[0] == boxes[1]
    assert after.get_toc() == [[1, "Wages", 2]]
    assert after[0].get_text().split() == before[0].get_text().split()
    found, wanted = (pdf[0].search_for("salvage")[0] for pdf in (after, before))
    assert tuple(found) == pytest.approx(tuple(wanted), abs=3)
    for found, wanted in zip(after[0].get_links(), before[0].get_links(), strict=True):
        assert tuple(found["from"]) == pytest.approx(tuple(wanted["from"]), abs=0.1)
        assert (found.get("uri"), found.get("page")) == (wanted.get("uri"), wanted.get("page"))
    assert (cv2.PSNR(read(copy), read(source)) if flatten else likeness(copy, source)) > 32


def test_a_scan_keeps_its_resolution_and_type_gets_200_dpi(tmp_path):
    document = typed()
    page = document.new_page(width=144.1, height=191.9)
    page.insert_image(page.rect, stream=encoded(SCAN, "JPEG"), keep_proportion=False)
    copy = pymupdf.open(copy_of(saved(document, tmp_path), flatten=True))
    assert [[image[2:4] for image in p.get_images()] for p in copy] == [[(833, 1111)], [(600, 800)]]


def test_what_a_copy_lacks_is_reported(tmp_path):
    document = typed()
    page, catalogue = document[0], document.pdf_catalog()
    page.add_text_annot((20, 20), "private remark")
    document.embfile_add("notes.txt", b"notes")
    document.add_ocg("a layer")
    document.xref_set_key(catalogue, "StructTreeRoot", "<</Type/StructTreeRoot>>")
    document.xref_set_key(catalogue, "AcroForm", "<</SigFlags 3/Fields[]>>")
    document.set_xml_metadata('<x xmlns:id="http://www.aiim.org/pdfa/ns/id/" id:part="2"/>')
    result = screennet.mark(saved(document, tmp_path), to="alice", out=tmp_path / "out")
    lacking = ["attachments", "digital signatures", "tags", "PDF/A status", "layers", "pop-up"]
    said = [warning.message for warning in result.warnings]
    assert len(said) == len(lacking), said
    assert all(any(x.startswith(f"its copies have no {name}") for x in said) for name in lacking)


@pytest.mark.parametrize(("over", "size"), [("nothing", 600), ("a stamp", 600), ("type", 833)])
def test_a_coarse_scan_keeps_its_resolution_unless_it_is_a_background(tmp_path, over, size):
    document = typed()
    page = document[0]
    page.insert_image(page.rect, stream=encoded(SCAN, "JPEG"), overlay=over != "type")
    if over == "a stamp":
        page.insert_text((200, 390), "ARCHIVE 000123", fontsize=8)
    assert read(saved(document, tmp_path)).shape[1] == size


def scanned(operators="", **entries):
    document = pymupdf.open()
    page = document.new_page(width=300, height=400)
    image = page.insert_image(page.rect, stream=encoded(SCAN, "JPEG", quality=60))
    for key, value in entries.items():
        document.xref_set_key(image, key, value)
    [contents] = page.get_contents()
    document.update_stream(contents, operators.encode() + document.xref_stream(contents))
    return document


@pytest.mark.parametrize(
    "document",
    [
        scanned(),
        scanned(Decode="[1 0 1 0 1 0]"),
        scanned("0 0 300 400 re 100 200 30 6 re W* n "),
        scanned("1 0 0 -1 0 400 cm "),
    ],
    ids=["plain", "negative", "a word clipped out", "flipped"],
)
def test_a_jpeg_scan_is_read_as_its_page_shows_it(tmp_path, document):
    drawn = np.asarray(document[0].get_pixmap(dpi=144).pil_image())
    assert np.abs(read(saved(document, tmp_path)) - drawn.astype(int)).max() < 16


def test_copies_of_a_jpeg_scan_and_of_dense_type_are_of_a_bounded_size(tmp_path):
    source = saved(scanned(), tmp_path)
    assert copy_of(source).stat().st_size <= 1.5 * source.stat().st_size
    document = pymupdf.open()
    assert document.new_page().insert_textbox((40, 40, 555, 800), WORDS * 95, fontsize=9) >= 0
    source = saved(document, tmp_path)
    copy = copy_of(source, flatten=True)
    assert copy.stat().st_size <= 700_000
    assert cv2.PSNR(read(copy), read(source)) > 31


def test_text_can_be_dropped_even_from_a_copy_already_made(tmp_path):
    source = saved(typed(), tmp_path)
    assert "harbour" in pymupdf.open(copy_of(source))[0].get_text()
    assert pymupdf.open(copy_of(source, keep_text=False))[0].get_text() == ""


@pytest.mark.parametrize("cover", [(0, 0, 0), (1, 1, 1)])
def test_covered_text_does_not_become_searchable(tmp_path, cover):
    document = typed()
    page = document[0]
    page.insert_text((30, 300), "Agent 4711 reported")
    page.draw_rect(page.search_for("4711")[0], color=None, fill=cover)
    page.insert_text((30, 390), "offcut")
    page.set_cropbox((0, 0, 300, 360))
    text = pymupdf.open(repacked(saved(document, tmp_path)))[0].get_text()
    assert text.split()[-2:] == ["Agent", "reported"]


def test_text_under_a_label_or_a_picture_and_its_link_are_left_out(tmp_path):
    document = typed()
    page = document[0]
    lines = ["labelled SECRET", "retyped SECRET", "pictured SECRET", "struck out", "marked up"]
    for row, line in enumerate(lines):
        page.insert_text((30, 220 + 25 * row), line)
    labelled, retyped, pictured = page.search_for("SECRET")
    page.insert_link({"kind": pymupdf.LINK_URI, "from": labelled, "uri": "mailto:SECRET"})
    page.draw_rect(labelled, fill=(0, 0, 0))
    page.insert_text(labelled.bl - (0, 4), "withheld", color=(1, 1, 1))
    page.draw_rect(retyped, color=None, fill=(1, 1, 1))
    page.insert_text(retyped.bl - (0, 4), "public")
    page.insert_image(pictured, stream=encoded(SCAN[60:90, 60:160], "PNG"), keep_proportion=False)
    page.draw_rect((30, 291, 90, 292), color=None, fill=(0, 0, 0))
    page.add_highlight_annot(page.search_for("marked up"))
    page.insert_text((30, 360), "whitewash", color=(1, 1, 1))
    page.insert_text((30, 380), "undrawn", render_mode=3)
    [copy] = pymupdf.open(copy_of(saved(document, tmp_path)))
    words = set(copy.get_text(clip=(0, 205, 300, 400)).split())
    visible = "labelled withheld retyped public pictured struck out marked up"
    assert (sorted(words), copy.get_links()) == (sorted(visible.split()), [])


@pytest.mark.parametrize(("name", "value"), [("CropBox", "[-90 -70 612 792]"), ("UserUnit", "2")])
def test_a_turned_page_with_odd_boxes_looks_the_same(tmp_path, name, value):
    document = typed()
    document[0].set_rotation(90)
    document.xref_set_key(document[0].xref, name, value)
    source = saved(document, tmp_path)
    before, after = (pymupdf.open(path)[0] for path in (source, copy_of(source)))
    assert after.get_text().split() == before.get_text().split()
    before, after = (
        cv2.GaussianBlur(np.asarray(page.get_pixmap().pil_image()), (0, 0), 2)
        for page in (before, after)
    )
    assert cv2.PSNR(before, after) > 30


def test_addresses_bookmark_places_and_page_labels_are_kept(tmp_path):
    document, addresses = typed(2), ["https://example.org/Link/a(b", "www.example.org/x"]
    for row, address in enumerate(addresses):
        area = pymupdf.Rect(40, 40 + 30 * row, 90, 60 + 30 * row)
        document[0].insert_link({"kind": pymupdf.LINK_URI, "from": area, "uri": "https://x"})
        xref = document.page_annot_xrefs(0)[-1][0]
        document.xref_set_key(xref, "A/URI", f"<{address.encode().hex()}>")
    web = {"kind": pymupdf.LINK_URI, "uri": "https://example.org/"}
    document.set_toc([[1, "Wages (a)", 2, 150], [2, "Web", -1, web]])
    document.set_page_labels([{"startpage": 0, "style": "r", "firstpagenum": 4}])
    source = saved(document, tmp_path)
    before, after = pymupdf.open(source), pymupdf.open(copy_of(source))
    links = after.page_annot_xrefs(0)
    assert [after.xref_get_key(xref, "A/URI")[1] for xref, *_ in links] == addresses
    assert [page.get_label() for page in after] == ["iv", "v"]
    for found, wanted in zip(
        after.get_toc(simple=False), before.get_toc(simple=False), strict=True
    ):
        assert found[:3] == wanted[:3]
        assert [found[3].get(key) for key in ("to", "uri")] == [
            wanted[3].get(k) for k in ("to", "uri")
        ]


def test_any_script_stays_searchable(tmp_path):
    document = typed()
    many = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))
    document[0].insert_htmlbox((20, 200, 280, 390), f"Zoë (a\\b) Привет {many}")
    text = "".join(pymupdf.open(copy_of(saved(document, tmp_path)))[0].get_text().split())
    assert text.endswith(f"Zoë(a\\b)Привет{many}")


@pytest.mark.parametrize("name", ["cjk-vertical", "pdfa"])
def test_real_text_layers_are_kept_whole(corpus, tmp_path, name):
    source = corpus / "formats" / f"pdf-{name}.pdf"
    [copy] = screennet.mark(source, to="alice", out=tmp_path).copies
    before, after = (pymupdf.open(path)[0].get_text().split() for path in (source, copy.path))
    assert "".join(after) == "".join(before)


def test_a_real_chart_keeps_its_well_read_words_and_warns_of_the_others(corpus, tmp_path):
    result = screennet.mark(corpus / "formats" / "pdf-scan-ocr-small.pdf", to="alice", out=tmp_path)
    words = set(pymupdf.open(result.copies[0].path)[0].get_text().split())
    assert {"400", "200"} <= words
    assert not words & {"sw", "BH"}  # misread from the chart's lines and keys
    assert "recognised text is left out" in result.warnings[0].message


def test_pages_stay_in_order_and_a_retry_gives_the_same_bytes(tmp_path):
    source = saved(typed(3), tmp_path)
    copy = copy_of(source)
    assert all(likeness(copy, source, number) > 32 for number in (1, 2, 3))
    assert [page.get_text().split()[1] for page in pymupdf.open(copy)] == ["1.", "2.", "3."]
    first = copy.read_bytes()
    copy.unlink()
    assert copy_of(source).read_bytes() == first


def test_a_protected_pdf_needs_its_password_and_stays_protected(tmp_path):
    source = saved(typed(), tmp_path, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    for password, cause in ((None, "protected by a password"), ("guess", "password is wrong")):
        result = screennet.mark(source, to="alice", out=tmp_path / "out", password=password)
        assert cause in result.failures[0].error
    copy = copy_of(source, password="sesame")
    assert pymupdf.open(copy).needs_pass
    assert b"JFIF" not in copy.read_bytes()
    assert named(copy, password="sesame") == ["alice"]


def test_restrictions_stay_even_when_the_owners_password_was_given(tmp_path):
    locks = {"user_pw": "reader", "owner_pw": "owner", "permissions": pymupdf.PDF_PERM_PRINT}
    source = saved(typed(), tmp_path, encryption=pymupdf.PDF_ENCRYPT_AES_128, **locks)
    copy = pymupdf.open(repacked(source, password="owner"))
    assert copy.authenticate("owner")
    assert (
        copy.permissions & (pymupdf.PDF_PERM_PRINT | pymupdf.PDF_PERM_COPY)
        == pymupdf.PDF_PERM_PRINT
    )


def test_a_blank_page_is_a_warning(tmp_path):
    document = typed()
    document.new_page(width=300, height=400)
    result = screennet.mark(saved(document, tmp_path), to="alice", out=tmp_path / "out")
    assert [(warning.page, warning.message[:5]) for warning in result.warnings] == [(2, "blank")]
    assert pymupdf.open(result.copies[0].path).page_count == 2


def test_a_truncated_pdf_is_refused(tmp_path, capfd):
    whole = typed(3).tobytes()
    for share in range(1, 10):
        (tmp_path / f"{share}.pdf").write_bytes(whole[: len(whole) * share // 10])
    result = screennet.mark(list(tmp_path.iterdir()), to="alice", out=tmp_path / "out")
    assert (result.copies, len(result.failures)) == ((), 9)
    assert all("truncated" in failure.error for failure in result.failures)
    assert capfd.readouterr() == ("", "")


def test_a_pdf_whose_scan_is_cut_short_is_refused(tmp_path):
    document, jpeg = typed(), encoded(SCAN, "JPEG")
    page = document.new_page(width=300, height=400)
    page.insert_image(page.rect, stream=jpeg[: len(jpeg) // 2])
    result = screennet.mark(saved(document, tmp_path), to="alice", out=tmp_path / "out")
    assert result.failures[0].error.startswith("page 2 is damaged")
    assert result.copies == ()


def test_a_page_past_the_pixel_limit_is_refused(tmp_path):
    document = typed()
    document.new_page(width=14_000, height=14_000)
    with pytest.raises(DocumentError, match=r"page 2 is .* over the limit of 250 megapixels"):
        open_document(saved(document, tmp_path)).__enter__()


def test_some_pages_keep_their_numbers_and_tell_nothing_of_the_others(tmp_path):
    document = typed(4)
    for row, target in enumerate((0, 3)):
        area = pymupdf.Rect(40, 40 + 30 * row, 90, 60 + 30 * row)
        document[1].insert_link({"kind": pymupdf.LINK_GOTO, "from": area, "page": target})
    document.set_toc([[1, "Dismissals", 1], [2, "Wages", 2], [3, "Debts", 3], [3, "Tolls", 4]])
    source = saved(document, tmp_path)
    copy = pymupdf.open(repacked(source, only=[4, 2]))
    assert [(page.get_label(), page.get_text()[:6]) for page in copy] == [
        ("2", "Page 2"),
        ("4", "Page 4"),
    ]
    assert copy.get_toc() == [[1, "Wages", 1], [2, "Tolls", 2]]
    assert [link["page"] for link in copy[0].get_links()] == [1]

    document.set_page_labels([{"startpage": 0, "style": "r"}, {"startpage": 2, "style": "D"}])
    copy = pymupdf.open(repacked(saved(document, tmp_path), only=[2, 4]))
    assert [page.get_label() for page in copy] == ["ii", "2"]


@pytest.mark.parametrize("document", [typed(), scanned()], ids=["type", "scan"])
def test_every_picture_is_a_figure_and_the_largest_comes_first(tmp_path, document):
    picture, sides = encoded(SCAN[:90, :90], "PNG"), [50, 70, 52, 54, 56, 58, 20]
    for place, side in enumerate(sides):
        left, top = 10 + place % 3 * 90, 100 + place // 3 * 90
        document[0].insert_image((left, top, left + side, top + side), stream=picture)
    with open_document(saved(document, tmp_path)) as opened:
        [page] = opened.pages()
    found = [len(figure) * 400 / len(page.pixels) for figure in page.figures]
    assert found == pytest.approx([70, 58, 56, 54, 52, 50], abs=1)


def test_a_real_space_between_two_scripts_is_kept(corpus, tmp_path):
    source = tmp_path / "a.pdf"
    source.write_bytes((corpus / "typeset" / "arabic-word-tagged.pdf").read_bytes())
    before, after = (pymupdf.open(x)[0].get_text().split() for x in (source, repacked(source)))
    assert after.count("R") == before.count("R") > 0
    assert after.count("وPython") == before.count("وPython") > 0
