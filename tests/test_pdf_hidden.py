"""What a PDF hides is in none of its copy's text, bookmarks, links or descriptions."""

import cv2
import numpy as np
import pymupdf
import pytest

from pdfs import HEIGHT, WIDTH, Pdf, line, words_of
from screennet.documents import open_document

SECRET = "SECRET 4471-9920"
PROSE = [
    "would review budget figures agreed",
    "harbour wages tolls, salvage - money",
    "spring terms follow further contract",
    "copper lantern timber barley gravel",
]
SHOWN = "".join(line(text, y) for text, y in zip(PROSE, (170, 140, 60, 30), strict=True))
WORDS = " ".join(PROSE).split()
BOX = "16 94 116 18 re "
NOISE = np.random.default_rng(0).integers(0, 256, (60, 300, 3), np.uint8)
LABEL = "REDACTED b6 law"


def labelled(ground, ink):
    return f"q {ground} rg {BOX} f Q" + line(LABEL, how=f" {ink} rg").replace("q", " q", 1)


def page_with(operators):
    """Return the prose with more on top, and with every resource that a case below needs."""
    pdf = Pdf(SHOWN + operators)
    tile = (
        "<</PatternType 1/PaintType 1/TilingType 1/BBox[0 0 %d %d]/XStep %d/YStep %d/Resources %s>>"
    )
    fonts = f"<</Font<</F {pdf.document.xref_get_key(pdf.page, 'Resources/Font/F')[1]}>>>>"
    checks = "0 0 1 rg 0 0 4 4 re f 1 1 0 rg 0 0 2 2 re f"
    pdf.resource("Pattern/Checks", tile % (4, 4, 4, 4, "<<>>"), checks)
    pdf.resource("Pattern/Words", tile % (WIDTH, HEIGHT, WIDTH, HEIGHT, fonts), line(SECRET))
    ramp = "/Function<</FunctionType 2/Domain[0 1]/N 1/C0[1 0 0]/C1[0 0 1]>>"
    pdf.resource("Shading/Ramp", f"<</ShadingType 2/ColorSpace/DeviceRGB/Coords[0 0 240 0]{ramp}>>")
    form = "<</Subtype/Form/BBox[0 0 240 200]/Group<</S/Transparency/CS/DeviceGray>>>>"
    mask = pdf.add(form, f"1 g 0 0 240 200 re f 0 g {BOX} f")
    pdf.resource("ExtGState/Masked", f"<</SMask<</S/Luminosity/G {mask}>>>>")
    for name, entries in {
        "Clear": "/ca 0",
        "Faint": "/ca 0.02",
        "Half": "/ca 0.5",
        "Multiply": "/BM/Multiply",
        "Lighten": "/BM/Lighten",
    }.items():
        pdf.resource(f"ExtGState/{name}", f"<<{entries}>>")
    return pdf


def actual(claimed, operators):
    return f"/Span<</ActualText({claimed})>> BDC {operators} EMC "


S = line(SECRET)
HIDING = {
    "a labelled box": (S + labelled("0 0 0", "1 1 1"), LABEL),
    "a white box, typed over": (S + labelled("1 1 1", "0 0 0"), LABEL),
    "the same words, but for a digit": (
        S + f"1 g {BOX} f 0 g " + line("SECRET 4471-9928"),
        "SECRET 4471-9928",
    ),
    "a polygon": (S + "1 g 14 92 m 140 95 l 135 114 l 12 112 l f", ""),
    "a marker": (S + "1 0 0 RG 13 w 1 J 20 104 m 125 104 l S", ""),
    "a pattern": (S + f"/Pattern cs /Checks scn {BOX} f", ""),
    "a gradient": (S + f"{BOX} W n /Ramp sh", ""),
    "a box behind it": (f"{BOX} f" + line(SECRET).replace("q", " q", 1), ""),
    "a black highlighter": (S + f"/Multiply gs {BOX} f", ""),
    "white ink behind other text": (line(SECRET, how="1 g") + line(LABEL), LABEL),
    "white ink over other text": (line(SECRET, 170, how="1 g", size=5), ""),
    "nearly white ink": (line(SECRET, how="0.98 g"), ""),
    "clear ink": (line(SECRET, how="/Clear gs") + line(LABEL), LABEL),
    "faint ink": (line(SECRET, how="/Faint gs"), ""),
    "a blend mode": (f"1 g {BOX} f 0 g /Lighten gs " + S, ""),
    "no ink behind other text": (line(SECRET, how="3 Tr") + line(LABEL), LABEL),
    "no ink behind a near copy": (
        line(SECRET, how="3 Tr") + line("SECRET 4471-9928"),
        "SECRET 4471-9928",
    ),
    "no ink over a drawing": (
        f"q /Pattern cs /Checks scn {BOX} f Q " + line(SECRET, how="3 Tr"),
        "",
    ),
    "a clip that is never painted": (line(SECRET, how="7 Tr"), ""),
    "a hole in the clip": (f"0 0 240 200 re {BOX} W* n " + S, ""),
    "a soft mask": ("/Masked gs " + S, ""),
    "tiny type": (line(SECRET, size=0.8), ""),
    "squeezed type": (line(SECRET, how="1 Tz"), ""),
    "a covered pattern": (f"/Pattern cs /Words scn 0 0 240 200 re f 0 g {BOX} f", ""),
    "other wording for its letters": (actual(SECRET, line("XXXX XXXX")), "XXXX XXXX"),
    "wording for a box": (actual(SECRET, f"{BOX} f"), ""),
    "wording for covered letters": (actual(SECRET, S) + f"{BOX} f", ""),
}


@pytest.mark.parametrize("case", HIDING)
def test_a_letter_that_does_not_show_is_left_out(tmp_path, case):
    operators, shown = HIDING[case]
    assert words_of(page_with(operators).copied(tmp_path)) == sorted(WORDS + shown.split())


SHOWING = {
    "white on black": f"{BOX} f " + line(SECRET, how="1 g"),
    "pale grey": line(SECRET, how="0.9 g"),
    "yellow": line(SECRET, how="1 1 0 rg"),
    "highlighted": S + f"/Multiply gs 1 1 0 rg {BOX} f",
    "under a veil": S + f"/Half gs {BOX} f",
    "struck out and underlined": S + "0.5 w 20 105 m 125 105 l 20 99 m 125 99 l S",
    "outlined": line(SECRET, how="0 w 1 Tr"),
    "white with an outline": line(SECRET, how="1 g 0.2 w 2 Tr"),
    "with a halo": line(SECRET, how="1 G 2 w 1 Tr") + S,
    "drawn twice": S + S,
    "filled with a pattern": line(SECRET, how="/Pattern cs /Checks scn"),
    "a clip for a gradient": f"BT /F 11 Tf 20 100 Td 7 Tr ({SECRET}) Tj ET /Ramp sh",
    "in a pattern": "/Pattern cs /Words scn 0 0 240 200 re f",
    "small": line(SECRET, size=3),
    "turned": line(SECRET, how="0 1 -1 0 225 40 Tm"),
    "with true wording": actual(SECRET, S),
}


@pytest.mark.parametrize("case", SHOWING)
def test_a_letter_that_shows_is_kept(tmp_path, case):
    assert words_of(page_with(SHOWING[case]).copied(tmp_path)) == sorted(WORDS + SECRET.split())


@pytest.mark.parametrize("unit", [0.001, 1])
@pytest.mark.parametrize("start", ["d0", "0 0 600 700 d1"], ids=["coloured", "plain"])
def test_a_font_of_drawings_is_judged_like_any_other(tmp_path, unit, start):
    pdf = Pdf(f"BT /D {0.011 / unit} Tf 20 100 Td (aaa) Tj 0 30 Td (bbb) Tj ET {BOX} f")
    glyph = pdf.add("<<>>", f"700 0 {start} 0 0 m 300 700 l 600 0 l f")
    pdf.resource(
        "Font/D",
        f"<</Subtype/Type3/FontBBox[0 0 600 700]/FontMatrix[{unit} 0 0 {unit} 0 0]/FirstChar 97"
        f"/LastChar 98/Widths[700 700]/Encoding<</Differences[97/a/b]>>"
        f"/CharProcs<</a {glyph}/b {glyph}>>>>",
    )
    assert "".join(words_of(pdf.copied(tmp_path))) == "bbb"


def test_a_watermark_neither_hides_letters_nor_vouches_for_them(tmp_path):
    watermark = line("DRAFT", how="/Half gs 0.6 g 1 0.5 -0.5 1 30 50 Tm", size=55)
    pdf = page_with(f"{S} {BOX} f {watermark}")
    assert words_of(pdf.copied(tmp_path)) == sorted([*WORDS, "DRAFT"])


@pytest.mark.parametrize("cover", ["small", "large", "masked", "annotation"])
def test_text_under_a_picture_or_an_annotation_is_left_out(tmp_path, cover):
    pdf = Pdf(SHOWN + S)
    if cover == "annotation":
        look = pdf.add("<</Subtype/Form/BBox[0 0 1 1]>>", "0 0 1 1 re f")
        pdf.annotate(f"<</Subtype/Stamp/Rect[16 94 132 112]/AP<</N {look}>>>>")
    else:
        mask = pdf.image(np.pad(np.full((8, 40), 255, np.uint8), 1))
        box = (0, 72, 240, 62) if cover == "large" else (10, 90, 130, 26)
        pdf.picture(NOISE, box, f"/SMask {mask}" * (cover == "masked"))
    assert words_of(pdf.copied(tmp_path)) == sorted(WORDS)


def test_the_spaces_of_hidden_words_do_not_give_their_lengths(tmp_path):
    copy = Pdf(line("Agent Ann de la Mare reported") + "51 96 77 14 re f").copied(tmp_path)
    assert copy[0].read_contents().count(b"Tj") == len("Agent reported")


def test_wording_in_the_tags_is_not_taken(tmp_path):
    pdf = Pdf(f"/P<</MCID 0>> BDC {line('XXXX')} EMC")
    tag = pdf.add(f"<</S/P/K 0/Pg {pdf.page} 0 R/ActualText({SECRET})>>")
    pdf.set(pdf.root, StructTreeRoot=f"<</K[{tag}]/ParentTree<</Nums[0[{tag}]]>>>>")
    pdf.set(pdf.page, StructParents="0")
    assert words_of(pdf.copied(tmp_path)) == ["XXXX"]


def scan_of(operators, *, negative=False):
    """Print in one typeface, and scan with blur and grain on toned paper."""
    pixels = page_with(operators).drawn()
    pixels = cv2.GaussianBlur((255 - pixels if negative else pixels) * 0.8 + 25, (0, 0), 0.7)
    return (pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)).astype(np.uint8)


def recognised(how="3 Tr"):
    """As recognisers write it: in another typeface, with each word stretched to its ink."""
    words = Pdf(SHOWN + S).document.tobytes()
    operators = ""
    for left, _, right, bottom, word, *_ in pymupdf.open(stream=words)[0].get_text("words"):
        stretch = 100 * (right - left) / pymupdf.get_text_length(word, "tiro", 11)
        place = f"{left} {HEIGHT - bottom + 3} Td"
        operators += f"q BT /T 11 Tf {how} {stretch} Tz {place} ({word} ) Tj ET Q "
    return operators


COVERS = {
    "white-out": (f"1 g {BOX} f", ""),
    "black-out": (f"{BOX} f", ""),
    "a tight black-out": ("19 99.5 103 9 re f", ""),
    "a red marker": ("1 0 0 RG 11 w 1 J 20 104 m 125 104 l S", ""),
    "a labelled black box": (labelled("0 0 0", "1 1 1"), LABEL),
    "a labelled grey box": (labelled("0.7 0.7 0.7", "0 0 0"), LABEL),
    "a labelled white box": (labelled("1 1 1", "0 0 0"), LABEL),
    "an empty frame": (f"1 g {BOX} B", ""),
    "a pattern": (f"/Pattern cs /Checks scn {BOX} f", ""),
}


@pytest.mark.parametrize("cover", COVERS)
@pytest.mark.parametrize("how", ["in the pixels", "on top", "in the pixels, over the text"])
def test_recognised_text_is_left_out_where_the_ink_does_not_show(tmp_path, cover, how):
    operators, label = COVERS[cover]
    pdf = page_with("")
    pdf.document.update_stream(int(pdf.contents.split()[0]), b" ")
    if how == "on top":
        pdf.picture(scan_of(S)).paint(recognised() + operators)
    elif how == "in the pixels":
        pdf.picture(scan_of(S + operators)).paint(recognised())
    else:
        pdf.paint(recognised(how="")).picture(scan_of(S + operators))
    assert words_of(pdf.copied(tmp_path)) == sorted(WORDS + label.split() * (how == "on top"))


def test_recognised_text_is_left_out_under_a_picture_and_by_the_letter(tmp_path):
    pdf = Pdf().picture(scan_of(S)).paint(recognised()).picture(NOISE, (16, 94, 48, 18))
    pdf.paint("1 g 94 94 30 18 re f")
    assert words_of(pdf.copied(tmp_path)) == sorted([*WORDS, "4471-"])


@pytest.mark.parametrize(
    "case", ["plain", "under", "clear ink", "negative", "banner", "highlighted", "layers"]
)
def test_recognised_text_is_kept_where_the_ink_shows(tmp_path, case):
    pdf = page_with("")
    pdf.document.update_stream(int(pdf.contents.split()[0]), b" ")
    pixels = scan_of(
        SHOWING["white on black"] if case == "banner" else S, negative=case == "negative"
    )
    if case == "under":
        pdf.paint(recognised(how="")).picture(pixels)
    elif case == "layers":
        pdf.picture(cv2.resize(cv2.dilate(pixels, np.ones((9, 9))), (80, 66)))
        pdf.picture(pixels < 150).paint(recognised() + line("0001", 5))
    else:
        pdf.picture(pixels).paint(recognised("/Clear gs" if case == "clear ink" else "3 Tr"))
        pdf.paint(f"/Multiply gs 1 1 0 rg {BOX} f" * (case == "highlighted"))
    stamp = ["0001"] * (case == "layers")
    assert words_of(pdf.copied(tmp_path)) == sorted(WORDS + SECRET.split() + stamp)


def test_recognised_text_is_judged_on_a_page_that_lies_on_its_side(tmp_path):
    pdf = Pdf(f"0 1 -1 0 {HEIGHT} 0 cm", (HEIGHT, WIDTH))
    pdf.picture(scan_of(f"{S} 1 g {BOX} f")).paint(recognised()).set(pdf.page, Rotate="90")
    assert words_of(pdf.copied(tmp_path)) == sorted(WORDS)


def test_text_that_is_drawn_as_curves_keeps_its_invisible_wording(tmp_path):
    with pymupdf.open(stream=Pdf(SHOWN).document.tobytes()) as typed:
        drawing = pymupdf.open(stream=typed[0].get_svg_image().encode(), filetype="svg")
    curves = pymupdf.open(stream=drawing.convert_to_pdf())[0]
    assert curves.get_text() == ""
    pdf = Pdf(f"q {curves.read_contents().decode()} Q {recognised()}")
    assert words_of(pdf.copied(tmp_path)) == sorted(WORDS)


def test_text_under_the_scan_of_another_page_is_left_out(tmp_path):
    other = Pdf("".join(line(PROSE[n % 4][::-1], 10 * n) for n in range(20))).drawn()
    assert words_of(Pdf(SHOWN + S).picture(other).copied(tmp_path)) == []


def described(heading):
    pdf = Pdf(SHOWN + heading)
    pdf.document.set_toc([[1, "2. Dismissal of Jane Doe", 1], [2, "Harbour wages", 1]])
    pdf.document.set_metadata(
        {"title": "Dismissal of Jane Doe", "keywords": "doe, tolls", "subject": "Spring terms"}
    )
    link = "<</Subtype/Link/Rect[%s]/A<</S/URI/URI(%s)>>>>"
    return pdf.annotate(
        link % ("20 98 130 110", "https://example.org/people/17"),
        link % ("20 168 80 180", "https://example.org/budget"),
    )


HEADING = line("Dismissal of Jane Doe")


@pytest.mark.parametrize("keep_text", [True, False])
@pytest.mark.parametrize(
    "heading",
    [
        HEADING + f"{BOX} f",
        HEADING + "1 g 80 94 60 18 re f",
        f"{BOX} f",
        labelled("0 0 0", "1 1 1"),
    ],
    ids=["covered", "partly whited out", "removed", "removed and labelled"],
)
def test_a_hidden_heading_is_not_in_a_bookmark_a_title_or_a_link(tmp_path, heading, keep_text):
    copy = described(heading).copied(tmp_path, keep_text=keep_text)
    assert copy.get_toc() == [[1, "Page 1", 1], [2, "Harbour wages", 1]]
    assert [copy.metadata[x] for x in ("title", "keywords", "subject")] == ["", "", "Spring terms"]
    assert [link["uri"] for link in copy[0].get_links()] == ["https://example.org/budget"]
    with open_document(tmp_path / "a.pdf", keep_text=keep_text) as document:
        list(document.pages())
        assert document.notes[0].message.endswith("title, its keywords, links, bookmarks' titles")


def test_a_heading_that_shows_stays_in_all_of_those(tmp_path):
    copy = described(HEADING).copied(tmp_path)
    assert copy.get_toc()[0] == [1, "2. Dismissal of Jane Doe", 1]
    assert (copy.metadata["title"], len(copy[0].get_links())) == ("Dismissal of Jane Doe", 2)


def test_hidden_words_are_not_in_an_address_or_a_page_label_elsewhere(tmp_path):
    pdf = Pdf(SHOWN + line("Jane Doe", how="1 g"))
    pdf.annotate("<</Subtype/Link/Rect[20 168 80 180]/A<</S/URI/URI(mailto:janedoe@x.org)>>>>")
    pdf.set(pdf.root, PageLabels="<</Nums[0<</S/r/P(Doe-)>>]>>", Lang="(Jane Doe)")
    copy = pdf.copied(tmp_path)
    assert (copy[0].get_links(), copy[0].get_label(), copy.language) == ([], "i", None)


def test_an_excerpt_is_not_described_by_words_of_the_other_pages(tmp_path):
    pdf = described(HEADING + f"{BOX} f")
    pdf.document.new_page(width=WIDTH, height=HEIGHT).insert_text((20, 50), "Spring terms")
    copy = pdf.copied(tmp_path, only=[2])
    assert (copy.metadata["title"], copy.metadata["subject"]) == ("", "Spring terms")
