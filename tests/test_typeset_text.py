"""Pages that stay text: how their letters move, and what is deleted from them."""

import pickle

import cloudpickle
import numpy as np
import pymupdf
import pytest

from pages import scan
from pdfs import Pdf, line
from screennet.documents import open_document
from screennet.documents.stamp import Stamp
from screennet.documents.typeset import LEAST_LETTERS_IN_PRINT, MOST_SHIFT, Moves
from typeset_pdfs import (
    BODY,
    BODY_LETTERS,
    SENTENCE,
    Copy,
    cid_font,
    cmap,
    drawn,
    form,
    origins,
    typeset,
    words_by_extractor,
    words_by_poppler,
)

STEMS = {letter: [(100, 0, 200, 300 + 90 * n), (200, 0, 480, 90)] for n, letter in enumerate("abc")}
JOINED = [[(-10, 0, 610, 80), (250, 0, 330, 300 + 150 * n)] for n in range(3)]


def plain():
    return typeset(line("Tilted wavy type", how="/T 11 Tf 85 Tz 2 Tw 3 Ts"))


def every_way_to_show():
    return typeset(
        "BT /F 9 Tf 20 100 Td 0 -11 TD [(one)-300(two)]TJ (three)' 1 .2 (four five)\" ET"
    )


def names_that_are_not_utf_8():
    pdf = typeset("BX \xff\xfe EX BT /#cb#ce 9 Tf 20 100 Td (song) Tj ET")
    fonts = pdf.document.xref_get_key(pdf.page, "Resources/Font")[1]
    pdf.set(pdf.page, Resources=f"<</Font{fonts.replace('/T', '/#cb#ce')}>>")
    return pdf


def in_forms():
    pdf = typeset("/A Do 1 0 0 1 0 -30 cm /A Do")
    form(pdf, "A", line("twice over"), "/Matrix[.8 0 0 .8 10 5]")
    return pdf


def in_a_clear_group():
    pdf = typeset("/Half gs /A Do")
    pdf.resource("ExtGState/Half", "<</ca .5/CA .5>>")
    form(pdf, "A", "1 0 0 rg " + line("seen through"), "/Group<</S/Transparency>>")
    return pdf


def in_a_stamp():
    pdf = typeset()
    appearance = form(pdf, "A", line("Approved", size=30))
    return pdf.annotate(f"<</Subtype/Stamp/Rect[20 10 140 110]/AP<</N {appearance}>>>>")


def turned():
    return typeset("BT /F 10 Tf 0 1 -1 0 30 20 Tm (going up)Tj .8 .6 -.6 .8 80 20 Tm (aslant)Tj ET")


def type_3():
    pdf = typeset("BT /Own 12 Tf 20 100 Td [(abba)-400(baab)]TJ ET")
    a = pdf.add("<<>>", "60 0 10 0 50 70 d1 10 0 10 70 re 20 0 30 9 re f")
    b = pdf.add("<<>>", "60 0 10 0 50 70 d1 40 0 10 70 re 10 30 30 9 re f")
    pdf.resource(
        "Font/Own",
        "<</Type/Font/Subtype/Type3/FontBBox[0 0 60 70]/FontMatrix[.01 0 0 .01 0 0]/FirstChar 97"
        f"/LastChar 98/Widths[60 60]/Encoding<</Differences[97/a/b]>>/CharProcs<</a {a}/b {b}>>>>",
    )
    return pdf


def composite(encoding="/Identity-H"):
    pdf = typeset("BT /C 12 Tf 60 110 Td <000100020003000200010003> Tj ET")
    cid_font(pdf, "C", STEMS, encoding)
    return pdf


def vertical():
    return composite("/Identity-V")


def codes_of_two_lengths():
    pdf = typeset("BT /C 12 Tf 60 100 Td <41 8028 42 8028 41 8029> Tj ET")
    entries = (
        "2 begincodespacerange<00><7f><8000><ffff>endcodespacerange "
        "2 begincidrange<41><42> 1 <8028><8029> 2 endcidrange"
    )
    system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    encoding = pdf.add(f"<</Type/CMap/CMapName/Own{system}>>", cmap(entries))
    cid_font(pdf, "C", STEMS, encoding, "<41><0061><42><0062><8028><0062><8029><0063>")
    return pdf


def predefined_cmap():
    pdf = typeset(f"BT /J 12 Tf 20 100 Td <{'日本語の文書'.encode('shift_jis').hex()}> Tj ET")
    pdf.resource(
        "Font/J",
        "<</Type/Font/Subtype/Type0/BaseFont/HeiseiMin-W3/Encoding/90ms-RKSJ-H/DescendantFonts["
        "<</Type/Font/Subtype/CIDFontType0/BaseFont/HeiseiMin-W3/CIDSystemInfo<</Registry(Adobe)"
        "/Ordering(Japan1)/Supplement 2>>/FontDescriptor<</FontName/HeiseiMin-W3/Flags 6>>>>]>>",
    )
    return pdf


def right_to_left():
    pdf = typeset("BT /C 12 Tf 60 100 Td [<000100020003>-400<000300020001>] TJ ET")
    cid_font(pdf, "C", dict(zip("\u05d0\u05d1\u05d2", STEMS.values(), strict=True)))
    return pdf


def right_to_left_with_a_stop():
    """MuPDF gives a stop the direction of the letter before it in its text object."""
    pdf = typeset("BT /C 12 Tf 60 90 Td <00010002> Tj ET BT 60 70 Td <000300010002> Tj ET")
    cid_font(pdf, "C", dict(zip("\u05d0\u05d1.", STEMS.values(), strict=True)))
    return pdf


def joined(letters="\u0628\u062a\u0633"):
    pdf = typeset("BT /C 12 Tf 60 100 Td [<000100020003>-400<000300020001>] TJ ET")
    cid_font(pdf, "C", dict(zip(letters, JOINED, strict=True)))
    return pdf


def connected_script():
    return joined("abc")


def false_bold():
    return typeset(line("H O L D", size=14) + line("H O L D", x=20.3, size=14))


def shadow():
    return typeset(".6 g " + line("H O L D", 99, 21, size=14) + "0 g " + line("H O L D", size=14))


def accents():
    return typeset(r"BT /F 12 Tf 20 100 Td [(CAF)-222(\264)555(OS)]TJ ET")


def outlined():
    return typeset(line("HOLD", how="1 0 0 RG .3 w 2 Tr 1 Tc", size=20))


def gradient_in_a_form():
    pdf = typeset("1 0 0 1 30 0 cm /A Do")
    shading = "/ShadingType 2/ColorSpace/DeviceGray/Coords[20 0 90 0]/Extend[true true]"
    function = "/Function<</FunctionType 2/Domain[0 1]/C0[0]/C1[.7]/N 1>>"
    pattern = pdf.add(f"<</PatternType 2/Shading<<{shading}{function}>>>>")
    reference = form(pdf, "A", "/Pattern cs /P scn " + line("HOLD", size=24))
    pdf.set(reference, **{"Resources/Pattern": f"<</P {pattern}>>"})
    return pdf


UNITS = {
    plain: 14,
    every_way_to_show: 19,
    names_that_are_not_utf_8: 4,
    in_forms: 18,
    in_a_clear_group: 11,
    turned: 13,
    type_3: 8,
    composite: 6,
    vertical: 6,
    codes_of_two_lengths: 6,
    predefined_cmap: 6,
    right_to_left: 6,
    right_to_left_with_a_stop: 5,
    joined: 2,
    connected_script: 2,
    false_bold: 4,
    shadow: 4,
    accents: 5,
    outlined: 4,
}


@pytest.mark.parametrize("make", UNITS)
def test_each_kind_of_text_moves_and_keeps_its_words(make, tmp_path):
    copy = Copy.of(make(), tmp_path)

    assert len(copy.added) == UNITS[make]
    assert words_by_extractor(copy.path) == words_by_extractor(copy.source)
    steps = np.abs(origins(copy.path) - origins(copy.source)).max(axis=1)[BODY_LETTERS:]
    assert 0.05 < np.median(steps) <= steps.max() < 1.2


@pytest.mark.parametrize(("make", "units"), [(in_a_stamp, 8), (gradient_in_a_form, 4)])
def test_text_that_extractors_treat_unalike_moves_too(make, units, tmp_path):
    copy = Copy.of(make(), tmp_path)

    assert len(copy.added) == units
    assert words_by_poppler(copy.path) == words_by_poppler(copy.source)


@pytest.mark.slow
@pytest.mark.parametrize("make", [*UNITS, in_a_stamp, gradient_in_a_form])
def test_a_copy_that_moves_nothing_looks_like_its_source(make, tmp_path):
    copy = Copy.of(make(), tmp_path, shift=0, stretch=0)

    assert copy.page.typeset
    assert np.abs(drawn(copy.path) - drawn(copy.source)).max() <= 8


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_each_letter_goes_where_its_move_says(rotation, tmp_path):
    pdf = typeset("BT /F 9 Tf 20 100 Td (one )Tj /T 14 Tf 80 Tz (and )Tj /F 7 Tf (on)Tj ET")
    pdf.set(pdf.page, Rotate=str(rotation), CropBox="[5 10 235 195]")
    copy = Copy.of(pdf, tmp_path, stretch=0)
    letters = copy.page.typeset.letters
    with pymupdf.open(copy.source) as document:
        page = document[0]
        turn = np.reshape(page.rotation_matrix, (3, 2)) * len(copy.page.pixels) / page.rect.height
    before, after = (origins(path) @ turn[:2] + turn[2] for path in (copy.source, copy.path))

    assert np.allclose(after - before, letters.ems * copy.shifts[:, None], atol=0.02)
    middles = letters.boxes.reshape(-1, 2, 2).mean(axis=1)
    assert letters.most_stretches.any() == (rotation == 0)
    assert (np.hypot(*(middles - before).T) < np.hypot(*letters.ems.T)).all()


def test_a_stretch_widens_a_letter_about_its_middle(tmp_path):
    def span(path):
        ink = (255 - drawn(path, 10)[1000:]).sum(axis=0)
        middle = np.average(np.arange(len(ink)), weights=ink)
        return middle, np.sqrt(np.average((np.arange(len(ink)) - middle) ** 2, weights=ink))

    copy = Copy.of(typeset(line("H", 40, size=50)), tmp_path, shift=0)
    (middle, width), (moved, stretched) = span(copy.source), span(copy.path)

    assert abs(stretched / width - 1) == pytest.approx(0.05, abs=0.005)
    assert moved == pytest.approx(middle, abs=0.5)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("between", ["", "]TJ[", "]TJ .3 Tc["])
def test_gaps_of_any_width_give_the_same_words(between, seed, tmp_path):
    gaps = np.arange(-240, 240, 5).reshape(12, 8)
    rows = ("".join(f"(an){-gap}{between}(to)-600" for gap in row) for row in gaps)
    pdf = Pdf(f"BT /T 8 Tf 10 190 Td 14 TL {''.join(f'T*[{row}]TJ ' for row in rows)} ET")
    copy = Copy.of(pdf, tmp_path, seed=seed)

    assert len(copy.page.typeset.letters) > 0.75 * 4 * gaps.size
    assert words_by_extractor(copy.path) == words_by_extractor(copy.source)


def test_spaces_that_are_painted_alone_still_part_words(tmp_path):
    steps = "(A)Tj 6 0 Td ( )Tj 1.7 0 Td (t)Tj 2.5 0 Td (o)Tj 4.5 0 Td ( )Tj 2.25 0 Td " * 11
    pdf = typeset("".join(f"BT /T 9 Tf 20 {y} Td {steps} ET " for y in (100, 80, 60)))
    copy = Copy.of(pdf, tmp_path)

    assert words_by_extractor(copy.path) == words_by_extractor(copy.source)


@pytest.mark.slow
def test_a_letterhead_is_stored_once_and_its_text_moves_on_every_page(tmp_path):
    corners = np.random.default_rng(0).uniform(0, 12, (1500, 2)) + 200
    logo = "200 200 m " + "".join(f"{x:.3f} {y:.3f} l " for x, y in corners) + "S "
    pdf = typeset("1 0 0 1 0 -100 cm /A Do")
    form(pdf, "A", ".2 w " + logo + line("Head", 200, 150), "/BBox[0 0 240 240]")
    one = Copy.of(pdf, tmp_path)
    size, units = one.path.stat().st_size, len(one.page.typeset.letters)
    for _ in range(3):
        pdf.document.fullcopy_page(0)
    with open_document(pdf.saved(tmp_path), flatten=False) as document:
        for page in document.pages():
            assert len(page.typeset.letters) == units > BODY_LETTERS
            page.typeset.write(Moves(one.shifts), [], tmp_path / str(page.number))
        document.assemble([tmp_path / name for name in "1234"], one.path)

    assert size > 5000
    assert one.path.stat().st_size < size + 3 * 1500


def test_moves_past_the_limits_are_cut_to_them_in_another_process(tmp_path):
    copy = Copy.of(typeset(), tmp_path, shift=10, stretch=0)
    assert np.abs(origins(copy.path) - origins(copy.source)).max() < 9 * MOST_SHIFT + 0.01

    write = pickle.loads(cloudpickle.dumps(copy.page.typeset.write))
    write(Moves(copy.shifts), [], tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "1").read_bytes()


@pytest.mark.slow
def test_a_dense_page_grows_by_under_5_kb(tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("etaoinshrdlu"), size)) for size in rng.integers(2, 9, 300)]
    rows = (" ".join(rng.choice(words, 36)) for _ in range(120))
    pdf = Pdf(
        f"BT /T 6 Tf 20 820 Td 6.6 TL {''.join(f'({x}){chr(39)}' for x in rows)} ET", (595, 842)
    )
    copy = Copy.of(pdf, tmp_path, shift=0.4, stretch=0)

    assert len(copy.page.typeset.letters) > 3000
    assert copy.path.stat().st_size < len(pdf.document.tobytes(deflate=True)) + 5000


SECRET = line("SECRET", 60)


def in_a_hidden_layer(content):
    pdf = typeset(content)
    layer = pdf.resource("Properties/L", "<</Type/OCG/Name(Notes)>>")
    pdf.set(pdf.root, OCProperties=f"<</OCGs[{layer}]/D<</OFF[{layer}]>>>>")
    form(pdf, "A", SECRET, f"/OC {layer}")
    return pdf


def annotated(entries, content=""):
    pdf = typeset(content)
    appearance = form(pdf, "A", "0 0 240 200 re f" if content else SECRET)
    return pdf.annotate(f"<</Subtype/Square/Rect[0 40 120 80]/AP<</N {appearance}>>{entries}>>")


def in_a_form(content, entries=""):
    pdf = typeset("/SECRET Do")
    form(pdf, "SECRET", content, entries)
    return pdf


HIDDEN = {
    "under a box": lambda: typeset(SECRET + "10 50 90 25 re f"),
    "white": lambda: typeset("1 g " + SECRET),
    "invisible": lambda: typeset(line("SECRET", how="3 Tr")),
    "only a clip": lambda: typeset(line("SECRET", how="7 Tr")),
    "clipped": lambda: typeset("0 0 5 5 re W n " + SECRET),
    "off the page": lambda: typeset(line("SECRET", x=300)),
    "tiny": lambda: typeset(line("SECRET", size=0.4)),
    "in a comment": lambda: typeset("% SECRET\n"),
    "in stray operands": lambda: typeset("(SECRET) n BX (SECRET) unknown EX /SECRET MP"),
    "in a layer": lambda: in_a_hidden_layer(f"/OC /L BDC {SECRET} EMC"),
    "in a layer's form": lambda: in_a_hidden_layer("/A Do"),
    "in an unused form": lambda: in_a_hidden_layer(""),
    "beyond a form's box": lambda: in_a_form(line("SECRET", -20), "/Matrix[1 0 0 1 0 80]"),
    "in a form's name": lambda: in_a_form(line("shown")),
    "under an annotation": lambda: annotated("", SECRET),
    "in a hidden annotation": lambda: annotated("/F 2"),
    "in properties": lambda: typeset(
        f"/SECRET<</Alt(SECRET)/E(SECRET)/ActualText(SECRET)/Lang(SECRET)>>BDC {line('x')} EMC"
    ),
}


@pytest.mark.parametrize("how", HIDDEN)
def test_hidden_words_are_in_no_stream(how, tmp_path):
    copy = Copy.of(HIDDEN[how](), tmp_path, stretch=0)

    assert copy.page.typeset
    assert b"budget" in copy.contents
    assert b"SEC" not in copy.contents
    assert b"RET" not in copy.contents


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("libreoffice-labelled-box", "rounded-labelled-box", "under-large-picture"),
        *("under-png-with-alpha", "white-text-behind-black-text"),
    ],
)
def test_failed_redactions_of_the_corpus_are_in_no_stream(name, corpus, tmp_path):
    pdf = Pdf()
    pdf.document = pymupdf.open(corpus / "awkward" / f"{name}.pdf")
    copy = Copy.of(pdf, tmp_path, shift=0, stretch=0)

    assert copy.page.typeset
    assert b"SECRET" not in copy.contents
    assert b"4471" not in copy.contents
    assert not {"SECRET", "4471-9920"} & {*words_by_extractor(copy.path)["PDFium"]}


def test_inline_rules_are_kept(tmp_path):
    rule = "q 50 0 0 2 20 50 cm BI /W 1/H 1/IM true/BPC 1 ID \0 EI Q"
    copy = Copy.of(typeset(rule), tmp_path, shift=0, stretch=0)

    assert copy.page.typeset
    assert drawn(copy.path)[594:598, 90:270].max() < 30


def test_nothing_tells_the_widths_of_hidden_letters(tmp_path):
    def content(secret):
        hidden = "".join(f"({letter})Tj {5 + ord(letter) % 3} 0 Td " for letter in secret)
        text = f"BT /F 9 Tf 20 60 Td (to )Tj 14 0 Td {hidden} 1 0 0 1 99 60 Tm ( only)Tj ET"
        return Copy.of(typeset(text + " 33 55 65 15 re f"), tmp_path).contents

    assert content("Ann Lee") == content("Bo de Witt")


def test_letters_beside_deleted_ones_stay_in_place(tmp_path):
    pdf = typeset(line("pay SECRET today", 60) + "39 55 49 16 re f")
    copy = Copy.of(pdf, tmp_path, shift=0, stretch=0)

    assert words_by_extractor(copy.path)["MuPDF"] == sorted([*SENTENCE.split() * 6, "pay", "today"])
    assert np.abs(drawn(copy.path) - drawn(copy.source)).max() <= 8


def test_true_replacement_wording_stays(tmp_path):
    copy = Copy.of(typeset(f"/Span<</ActualText(Shown)>>BDC {line('SHOWN')} EMC"), tmp_path)

    assert "Shown" in words_by_poppler(copy.path)


def test_a_letter_that_is_cut_short_keeps_only_its_sliver(tmp_path):
    copy = Copy.of(typeset("0 0 32 120 re W n " + line("aKE", 60, size=16)), tmp_path, shift=0)

    assert copy.page.typeset
    assert words_by_extractor(copy.path)["MuPDF"] == sorted([*SENTENCE.split() * 6, "a"])
    before, after = ((255 - drawn(x)[500:, 118:140]).sum() for x in (copy.source, copy.path))
    assert after == pytest.approx(before, rel=0.2)


@pytest.mark.parametrize(
    "annotation",
    [
        "/Subtype/Highlight/C[1 1 0]/Rect[20 95 90 110]/QuadPoints[20 110 90 110 20 95 90 95]",
        "/Subtype/FreeText/Rect[20 40 120 60]/DA(/Helv 12 Tf 0 g)/Contents(A note)",
    ],
)
def test_an_annotation_without_an_appearance_is_drawn_as_mupdf_does(annotation, tmp_path):
    copy = Copy.of(typeset(line("marked words")).annotate(f"<<{annotation}>>"), tmp_path, shift=0)

    with pymupdf.open(copy.source) as source, pymupdf.open(copy.path) as made:
        before, after = (
            255 - np.array(x[0].get_pixmap(dpi=144).pil_image()) for x in (source, made)
        )
        assert not list(made[0].annots())
    assert copy.page.typeset
    assert after[170:].mean() == pytest.approx(before[170:].mean(), rel=0.02)


@pytest.mark.slow
@pytest.mark.usefixtures("poppler")
def test_a_page_that_poppler_draws_stays_text(tmp_path):
    copy = Copy.of(plain(), tmp_path, renderer="poppler")

    assert len(copy.added) == UNITS[plain]


def test_no_page_stays_text_if_text_is_to_be_dropped(tmp_path):
    copy = Copy.of(plain(), tmp_path, keep_text=False)

    assert copy.page.typeset is None
    assert b"budget" not in copy.contents


@pytest.mark.slow
@pytest.mark.parametrize(
    ("small_print", "needs_picture"), [("9 Tf", False), ("4 Tf", True), ("9 Tf .9 g", True)]
)
def test_letters_that_no_photo_can_read_do_not_count(small_print, needs_picture, tmp_path):
    pdf = Pdf(BODY.replace("9 Tf", small_print) + line("Results", 400, size=54), (960, 540))
    typeset = Copy.of(pdf, tmp_path).page.typeset

    assert bool(typeset.pictures) == needs_picture


@pytest.mark.parametrize(
    ("lines", "has_photo", "stays_text"), [(2, False, False), (3, False, True), (2, True, True)]
)
def test_few_letters_need_a_real_picture_to_stay_text(lines, has_photo, stays_text, tmp_path):
    pdf = Pdf("".join(line(SENTENCE, 180 - 10 * n, size=9) for n in range(lines)))
    if has_photo:
        pdf.picture(scan(1, (400, 240), letters=14), (20, 10, 200, 120))
    copy = Copy.of(pdf, tmp_path, least_letters=LEAST_LETTERS_IN_PRINT)

    assert bool(copy.page.typeset) == stays_text


def filled_with_a_tile():
    pdf = typeset("/Pattern cs /P scn " + line("HOLD", size=30))
    tile = "<</PatternType 1/PaintType 1/TilingType 1/BBox[0 0 4 4]/XStep 4/YStep 4/Resources<<>>>>"
    pdf.resource("Pattern/P", tile, "0 0 4 4 re f")
    return pdf


FLATTENED = {
    "no text that shows": lambda: Pdf(line(SENTENCE, how="3 Tr")),
    "text that clips": lambda: typeset("BT /F 40 Tf 7 Tr 20 50 Td (HOLD)Tj ET 0 0 240 99 re f"),
    "text filled with a tile": filled_with_a_tile,
    "a faint watermark": lambda: Pdf(".95 g " + line("DRAFT", 40, size=60) + "0 g " + BODY),
    "a faint watermark, and few letters": lambda: Pdf(
        ".95 g " + line("DRAFT", 40, size=60) + "0 g " + line(SENTENCE, size=9)
    ),
    "an array within a TJ": lambda: typeset("BT /F 9 Tf 20 60 Td [[1](a)]TJ ET"),
    "wrong operands": lambda: typeset("/Name 5 m"),
}


@pytest.mark.parametrize("why", FLATTENED)
def test_a_page_that_cannot_be_rewritten_is_flattened(why, tmp_path):
    copy = Copy.of(FLATTENED[why](), tmp_path)

    assert copy.page.typeset is None
    before, after = ((255 - drawn(x, 2)[170:]).sum() for x in (copy.source, copy.path))
    assert after == pytest.approx(before, rel=0.1)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_stamp_lies_upright_in_its_box_whatever_state_the_page_ends_in(rotation, tmp_path):
    pdf = typeset("/G gs 1 0 0 rg 2 0 0 2 0 0 cm 50 50 4 4 re f")
    pdf.resource("ExtGState/G", "<</ca .3>>")
    pdf.set(pdf.page, Rotate=str(rotation), CropBox="[7 5 240 200]")
    coverage = np.zeros((20, 61), np.uint8)
    coverage[:10, :30] = 255
    with open_document(pdf.saved(tmp_path), flatten=False) as document:
        [page] = document.pages()
        moves = Moves(np.zeros(len(page.typeset.letters)))
        for name, stamp in ("plain", None), ("stamped", Stamp(coverage, (30, 8, 152, 24), 96)):
            page.typeset.write(moves, [], tmp_path / "1", stamp)
            document.assemble([tmp_path / "1"], tmp_path / name)
    plain, stamped = (drawn(tmp_path / name, 200 / 72) for name in ("plain", "stamped"))
    rows, columns = np.nonzero(np.abs(plain - stamped) > 80)
    box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert np.allclose(box, (30, 8, 90, 16), atol=1)
    assert stamped[12, 60] == 96
