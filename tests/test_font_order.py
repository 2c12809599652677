"""Fonts that are numbered by first use, and so spell words that a copy does not show."""

import io
import re
import subprocess

import numpy as np
import pymupdf
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.misc import eexec
from fontTools.misc.psCharStrings import T1CharString
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen

from screennet.documents import open_document
from screennet.documents.pdf.glyphs import ink_box
from servers import installed
from typeset_pdfs import Copy, cid_font, cmap, drawn, typeset, words_by_extractor

SHOWN = "warn Ron"
# What a font starts with if one name was set first, if another was, and if only `SHOWN` was.
ROWAN, NORA, AS_SHOWN = "Rowan r", "noraR w", "warn Ro"
DESCRIPTOR = (
    "<</Type/FontDescriptor/FontName/N/Flags %d/FontBBox[0 -200 1000 900]/ItalicAngle 0"
    "/Ascent 800/Descent -200/CapHeight 700/StemV 80/%s %s>>"
)


def boxes_of(letter):
    if letter == "Q":  # it is never shown, and it is larger and has more corners than any that is
        return [(-300, -400, 200, 1100), (200, 0, 900, 90), (200, 200, 1400, 290)]
    step = 90 * sorted(ROWAN).index(letter)
    return [] if letter == " " else [(100, 0, 200, 700), (200, step, 480, step + 90)]


def box_around(letters):
    boxes = np.array([box for letter in letters for box in boxes_of(letter)])
    return [*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()]


def name_of(letter):
    return "space" if letter == " " else letter


def outlined(pen, letter):
    for left, bottom, right, top in boxes_of(letter):
        pen.moveTo((left, bottom))
        for corner in ((left, top), (right, top), (right, bottom)):
            pen.lineTo(corner)
        pen.closePath()
    return pen


def truetype(codes):
    """Its R is made of another glyph, which comes next."""
    names = [".notdef"]
    for letter in codes:
        names += ["R", "part"] if letter == "R" else [name_of(letter)]
    glyphs = {name_of(x): outlined(TTGlyphPen(None), x).glyph() for x in codes}
    glyphs |= {".notdef": TTGlyphPen(None).glyph(), "part": glyphs["R"]}
    pen = TTGlyphPen(glyphs)
    pen.addComponent("part", (1, 0, 0, 0.9, 0, 0))
    builder, file = FontBuilder(1000), io.BytesIO()
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({code: name_of(x) for x, code in codes.items()})
    builder.font["cmap"].tables = [table := builder.font["cmap"].tables[0]]
    table.platformID, table.platEncID = 1, 0
    builder.setupGlyf(glyphs | {"R": pen.glyph()})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (600, 100)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupOS2(
        ulUnicodeRange1=len(codes),
        xAvgCharWidth=len(codes),
        usFirstCharIndex=32,
        usLastCharIndex=len(codes),
    )
    builder.setupPost(keepGlyphNames=False)
    builder.save(file)
    return "TrueType", "FontFile2", "<<>>", file.getvalue()


def compact(codes):
    glyphs = {name_of(x): outlined(T2CharStringPen(600, None), x).getCharString() for x in codes}
    glyphs = {".notdef": T2CharStringPen(600, None).getCharString()} | glyphs
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCFF("N", {}, glyphs, {})
    names = {code: name_of(x) for x, code in codes.items()}
    builder.font["CFF "].cff[0].Encoding = [names.get(code, ".notdef") for code in range(256)]
    return "Type1", "FontFile3", "<</Subtype/Type1C>>", builder.font.getTableData("CFF ")


def opentype(codes):
    glyphs = {name_of(x): outlined(T2CharStringPen(600, None), x).getCharString() for x in codes}
    glyphs = {".notdef": T2CharStringPen(600, None).getCharString()} | glyphs
    builder, file = FontBuilder(1000, isTTF=False), io.BytesIO()
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({code: name_of(x) for x, code in codes.items()})
    builder.setupCFF("N", {}, glyphs, {})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 100)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupOS2()
    builder.setupPost()
    builder.save(file)
    return "Type1", "FontFile3", "<</Subtype/OpenType>>", file.getvalue()


def type_1(codes):
    def defined(name, letter):
        program = [0, 600, "hsbw"]
        x = y = 0
        for left, bottom, right, top in boxes_of(letter):
            program += [left - x, bottom - y, "rmoveto", right - left, "hlineto", top - bottom]
            program += ["vlineto", left - right, "hlineto", "closepath"]
            x, y = left, top
        glyph = T1CharString(program=[*program, "endchar"])
        glyph.compile()
        code = eexec.encrypt(bytes(4) + glyph.bytecode, 4330)[0]
        return b"/%s %d RD %s ND\n" % (name.encode(), len(code), code)

    box = " ".join(map(str, box_around(codes)))
    listed = "".join(f"dup {code} /{name_of(x)} put\n" for x, code in codes.items())
    clear = (
        "%!PS-AdobeFont-1.0: N\n9 dict begin\n/FontName /N def\n/FontType 1 def\n/PaintType 0 def\n"
        f"/FontMatrix [0.001 0 0 0.001 0 0] def\n/FontBBox {{{box}}} def\n/Encoding 256 array\n"
        f"0 1 255 {{1 index exch /.notdef put}} for\n{listed}readonly def\n"
        "currentdict end\ncurrentfile eexec\n"
    )
    glyphs = b"".join([defined(".notdef", " "), *(defined(name_of(x), x) for x in codes)])
    blank = eexec.encrypt(bytes(4) + b"\x0b", 4330)[0]
    used = [*range(5), *[9] * ("Q" in codes)]  # a subset lists just the routines of its glyphs
    private = b"zzzzdup /Private 5 dict dup begin\n/Subrs %d array\n" % (used[-1] + 1)
    private += b"".join(b"dup %d 5 RD %s NP\n" % (number, blank) for number in used)
    private += b"ND\n2 index /CharStrings %d dict dup begin\n" % (len(codes) + 1)
    private += glyphs + b"end end readonly put put mark currentfile closefile\n"
    return "Type1", "FontFile", "<<>>", clear.encode() + eexec.encrypt(private, 55665)[0]


def simple_font(pdf, codes, entries):
    pairs = "".join(f"<{code:02x}><{ord(x):04x}>" for x, code in codes.items())
    space = "1 begincodespacerange<00><ff>endcodespacerange"
    meanings = pdf.add("<<>>", cmap(f"{space} {len(codes)} beginbfchar{pairs}endbfchar"))
    widths = f"/FirstChar 0/LastChar 127/Widths[{'600 ' * 128}]"
    pdf.resource("Font/N", f"<</Type/Font{entries}{widths}/ToUnicode {meanings}>>")
    return bytes(codes[letter] for letter in SHOWN)


def embedded(program, first=None):
    """Codes count from `first`. Without it they are ASCII, and only the glyphs are in order."""

    def add(pdf, order):
        codes = {x: first + n if first else ord(x) for n, x in enumerate(order)}
        subtype, key, entries, data = program(codes)
        descriptor = pdf.add(DESCRIPTOR % (4 if first else 32, key, pdf.add(entries, data)))
        encoding = "" if first else "/Encoding/MacRomanEncoding"
        entries = f"/Subtype/{subtype}/BaseFont/N/FontDescriptor {descriptor}{encoding}"
        return simple_font(pdf, codes, entries)

    return add


def type_3(pdf, order):
    procedures = ""
    for number, letter in enumerate(order, 1):
        boxes = "".join(f"{a} {b} {c - a} {d - b} re f " for a, b, c, d in boxes_of(letter))
        procedures += f"/g{number} {pdf.add('<<>>', f'600 0 0 0 600 700 d1 {boxes}')}"
    box = " ".join(map(str, box_around(order)))
    names = "".join(f"/g{number + 1}" for number in range(len(order)))
    entries = (
        f"/Subtype/Type3/FontBBox[{box}]/FontMatrix[.001 0 0 .001 0 0]"
        f"/CharProcs<<{procedures}>>/Encoding<</Differences[1{names}]>>"
    )
    return simple_font(pdf, {letter: n for n, letter in enumerate(order, 1)}, entries)


def composite(pdf, order, encoding="/Identity-H"):
    cid_font(pdf, "N", {letter: boxes_of(letter) for letter in order}, encoding)
    return b"".join((order.index(letter) + 1).to_bytes(2) for letter in SHOWN)


def with_its_own_cmap(pdf, order):
    ranges = "1 begincodespacerange<0000><ffff>endcodespacerange 1 begincidrange<0000><00ff>0"
    return composite(pdf, order, pdf.add("<</Type/CMap>>", cmap(f"{ranges} endcidrange")))


FONTS = {
    "TrueType": embedded(truetype, 1),
    "TrueType with a letter at 32": embedded(truetype, 30),
    "TrueType with ASCII codes": embedded(truetype),
    "CFF": embedded(compact, 1),
    "CFF with ASCII codes": embedded(compact),
    "OpenType with ASCII codes": embedded(opentype),
    "Type 1": embedded(type_1, 1),
    "Type 1 with ASCII codes": embedded(type_1),
    "Type 3": type_3,
    "composite": composite,
}


def page_in(font, order):
    pdf = typeset()
    return pdf.paint(f"BT /N 12 Tf 1 Tw 40 60 Td <{font(pdf, order).hex()}> Tj ET")


def copy_in(pdf, folder):
    folder.mkdir()
    return Copy.of(pdf, folder, shift=0, stretch=0)


def assert_is_as_its_source(copy):
    assert copy.page.typeset
    assert np.abs(drawn(copy.path) - drawn(copy.source)).max() < 64
    assert words_by_extractor(copy.path) == words_by_extractor(copy.source)
    pictures = (pymupdf.open(x)[0].get_pixmap(dpi=144).samples for x in (copy.path, copy.source))
    assert len(set(pictures)) == 1


@pytest.mark.parametrize("font", FONTS)
def test_a_copy_does_not_depend_on_which_deleted_name_was_set_first(font, tmp_path):
    one, other = (copy_in(page_in(FONTS[font], x), tmp_path / x) for x in (ROWAN, NORA))
    assert_is_as_its_source(one)
    assert "warn" in words_by_extractor(one.path)["MuPDF"]
    if font != "TrueType with a letter at 32":  # whose word spacing differs with that letter
        assert one.path.read_bytes() == other.path.read_bytes()


@pytest.mark.parametrize("font", FONTS)
def test_no_measure_of_a_font_tells_of_a_hidden_glyph(font, tmp_path):
    def measured(order):
        pdf, box = page_in(FONTS[font], order), box_around(order)
        for number in range(1, pdf.document.xref_length()):
            if pdf.document.xref_get_key(number, "Type")[1] == "/FontDescriptor":
                heights = {"Ascent": box[3], "CapHeight": box[3], "Descent": box[1]}
                measures = heights | {"StemV": box[2] // 7, "MaxWidth": box[2], "FontBBox": box}
                pdf.set(number, **{key: str(x).replace(",", "") for key, x in measures.items()})
            elif pdf.document.xref_get_key(number, "DW")[0] == "int":
                pdf.set(number, DW=str(box[2]), W=f"[1 {len(order)} 600]")
        return pdf

    one, other = (copy_in(measured(x), tmp_path / x) for x in (AS_SHOWN, AS_SHOWN + "Q"))
    assert_is_as_its_source(other)
    assert one.path.read_bytes() == other.path.read_bytes()


def test_a_font_with_every_ascii_code_and_no_names_keeps_them_only_if_they_are_ascii(tmp_path):
    def page_with(order):
        """A Type 3 font of Helvetica's boxes, each with a notch of its own."""
        pdf, face = typeset(), pymupdf.Font("helv")
        procedures = ""
        for code, letter in enumerate(order, 33):
            glyph = pymupdf.mupdf.fz_encode_character(face.this, ord(letter))
            left, bottom, right, top = (1000 * x for x in ink_box(face.this.m_internal, glyph))
            ink = f"{left:.0f} {bottom:.0f} {ord(letter)} {top - bottom:.0f} re f"
            ink += f" {left:.0f} {bottom:.0f} {right - left:.0f} 40 re f"
            procedures += f"/g{code} {pdf.add('<<>>', f'1100 0 0 -300 1100 900 d1 {ink}')}"
        pdf.resource(
            "Font/N",
            "<</Type/Font/Subtype/Type3/FontBBox[0 -300 1100 900]/FontMatrix[.001 0 0 .001 0 0]"
            f"/CharProcs<<{procedures}>>/FirstChar 33/LastChar 126/Widths[{'1100 ' * 94}]"
            f"/Encoding<</Differences[33{''.join(f'/g{n}' for n in range(33, 127))}]>>>>",
        )
        codes = bytes(33 + order.index(letter) for letter in "warnRon")
        return pdf.paint(f"BT /N 12 Tf 40 60 Td <{codes.hex()}> Tj ET")

    everything = "".join(map(chr, range(33, 127)))
    one, other, in_ascii = (
        copy_in(page_with("".join(dict.fromkeys(start + everything))), tmp_path / name)
        for name, start in (("one", "Rowan"), ("other", "noraR"), ("ascii", ""))
    )
    assert one.page.typeset
    assert one.path.read_bytes() == other.path.read_bytes()
    assert "warnRon" in words_by_extractor(in_ascii.path)["PDFium"]


def test_a_field_in_a_renumbered_font_stays_fillable(tmp_path):
    def with_a_field(order):
        pdf = typeset()
        codes = FONTS["TrueType"](pdf, order)
        font = pdf.document.xref_get_key(pdf.page, "Resources/Font/N")[1]
        look = pdf.add(
            f"<</Subtype/Form/BBox[0 0 90 20]/Resources<</Font<</N {font}>>>>>>",
            f"BT /N 12 Tf 2 5 Td [<{codes.hex()}>] TJ ET",
        )
        field = pdf.add(f"<</Subtype/Widget/FT/Tx/T(a)/F 4/Rect[40 40 130 60]/AP<</N {look}>>>>")
        pdf.set(pdf.page, Annots=f"[{field}]")
        pdf.set(pdf.root, AcroForm=f"<</Fields[{field}]>>")
        return pdf

    one, other = (copy_in(with_a_field(x), tmp_path / x) for x in (ROWAN, NORA))
    assert_is_as_its_source(one)
    assert b"/Widget" in one.contents
    assert one.path.read_bytes() == other.path.read_bytes()


@pytest.mark.parametrize(("order", "stays_text"), [(ROWAN, False), (AS_SHOWN, True)])
def test_a_font_that_cannot_be_renumbered_stays_only_if_the_copy_explains_its_order(
    order, stays_text, tmp_path
):
    source = page_in(with_its_own_cmap, order).saved(tmp_path)
    with open_document(source, flatten=False) as document:
        [page] = document.pages()
    assert bool(page.typeset) == stays_text
    assert any("might spell" in note.message for note in document.notes) != stays_text


def test_an_excerpt_from_cairo_has_its_glyphs_in_the_order_that_it_shows_them(tmp_path):
    class Excerpt:
        def saved(self, folder):
            document, path = pymupdf.open(), folder / "cairo.pdf"
            for text in ("Жанна Смит", "Стена и мост. Жара\n" * 14):
                page = document.new_page(width=240, height=300)
                page.insert_font("N", fontbuffer=pymupdf.Font("tiro").buffer)
                page.insert_text((20, 20), text, fontname="N")
            document.save(folder / "a.pdf")
            subprocess.run([installed("pdftocairo"), "-pdf", folder / "a.pdf", path], check=True)
            return path

    def in_font_order(page):
        letters = {(x[1], chr(x[0])) for span in page.get_texttrace() for x in span["chars"]}
        return "".join(letter for _, letter in sorted(letters) if not letter.isascii())

    copy = Copy.of(Excerpt(), tmp_path, only=[2], shift=0, stretch=0)
    source, page = pymupdf.open(copy.source)[1], pymupdf.open(copy.path)[0]
    assert copy.page.typeset
    assert in_font_order(source).startswith("ЖанСмит")
    assert in_font_order(page) == "СтенаимосЖр"
    assert page.get_pixmap(dpi=144).samples == source.get_pixmap(dpi=144).samples


@pytest.mark.parametrize("font", ["TrueType", "CFF", "Type 1"])
def test_a_renumbered_font_may_show_nothing(font, tmp_path):
    pdf = typeset()
    FONTS[font](pdf, ROWAN)
    unused = pdf.document.xref_get_key(pdf.page, "Resources/Font/N")[1]
    pdf.set(unused, BaseFont="/ABCDEF+N")
    field = pdf.add("<</Subtype/Widget/FT/Tx/T(a)/F 4/Rect[40 40 130 60]/DA(/N 9 Tf)>>")
    pdf.set(pdf.page, Annots=f"[{field}]")
    pdf.set(pdf.root, AcroForm=f"<</Fields[{field}]/DR<</Font<</N {unused}>>>>>>")
    assert b"+N" in Copy.of(pdf, tmp_path).contents


def renamed(pdf, name):
    pdf.set(pdf.document.xref_get_key(pdf.page, "Resources/Font/N")[1], BaseFont=f"/{name}")
    return pdf


def test_a_subset_tag_may_be_a_hash_of_hidden_glyphs_and_so_is_replaced(tmp_path):
    def tagged(tag):
        def program(codes):
            *kind, data = type_1(codes)
            return *kind, data.replace(b"/FontName /N", b"/FontName /%s+N" % tag.encode())

        return copy_in(renamed(page_in(embedded(program), ROWAN), f"{tag}+N"), tmp_path / tag)

    one, other = tagged("QWERTY"), tagged("ZXCVBN")
    assert_is_as_its_source(one)
    assert one.path.read_bytes() == other.path.read_bytes()
    assert len(set(re.findall(rb"/([A-Z]{6})\+N", one.contents))) == 1


def in_segments(codes):
    """As a PFB file has it. Viewers read that, but a PDF should not hold it."""
    *kind, data = type_1(codes)
    start = data.index(b"eexec\n") + 6
    parts = enumerate((data[:start], data[start:]), 1)
    segments = (bytes([128, n]) + len(x).to_bytes(4, "little") + x for n, x in parts)
    return *kind, b"".join(segments) + b"\x80\3"


@pytest.mark.parametrize(
    ("order", "shown", "stays_text"),
    [(" Ranorw", SHOWN, True), (" Ranorw", "ran", False), (ROWAN, SHOWN, False)],
    ids=["all of it shows", "it has hidden letters", "its order spells a name"],
)
def test_a_font_that_cannot_be_cut_stays_only_if_it_has_nothing_to_tell(
    order, shown, stays_text, tmp_path
):
    pdf = typeset(f"BT /N 12 Tf 40 60 Td ({shown}) Tj ET")
    embedded(in_segments)(pdf, order)
    copy = Copy.of(pdf, tmp_path)
    assert bool(copy.page.typeset) == (b"eexec" in copy.contents) == stays_text


@pytest.mark.parametrize("font", ["TrueType with ASCII codes", "TrueType", "composite"])
def test_a_subset_that_a_field_types_in_is_cut_although_it_has_no_tag(font, tmp_path):
    def with_a_field(order):
        pdf = page_in(FONTS[font], order)
        own = pdf.document.xref_get_key(pdf.page, "Resources/Font/N")[1]
        field = pdf.add("<</Subtype/Widget/FT/Tx/T(a)/F 4/Rect[40 10 130 30]/DA(/N 9 Tf)>>")
        pdf.set(pdf.page, Annots=f"[{field}]")
        pdf.set(pdf.root, AcroForm=f"<</Fields[{field}]/DR<</Font<</N {own}>>>>>>")
        return pdf

    one, other = (copy_in(with_a_field(x), tmp_path / x) for x in (ROWAN, NORA))
    assert b"/Widget" in one.contents
    assert one.path.read_bytes() == other.path.read_bytes()


@pytest.mark.parametrize("is_simple", [True, False])
def test_a_whole_typeface_that_a_field_types_in_keeps_its_letters(is_simple, tmp_path):
    pdf, program = typeset(), pymupdf.Font("tiro").buffer
    own = pdf.document[0].insert_font("N", fontbuffer=program, set_simple=is_simple)
    field = pdf.add("<</Subtype/Widget/FT/Tx/T(a)/F 4/Rect[40 10 130 30]/DA(/N 9 Tf)>>")
    pdf.set(pdf.page, Annots=f"[{field}]")
    pdf.set(pdf.root, AcroForm=f"<</Fields[{field}]/DR<</Font<</N {own} 0 R>>>>>>")
    copy = pymupdf.open(Copy.of(pdf, tmp_path).path)
    number = copy.xref_get_key(copy.pdf_catalog(), "AcroForm/DR/Font/N")[1].split()[0]
    kept = pymupdf.Font(fontbuffer=copy.extract_font(int(number))[3])
    assert all(kept.has_glyph(ord(letter)) for letter in "Zq~é")


@pytest.mark.parametrize("spread", [1, 3])
def test_a_font_is_renumbered_although_its_order_is_nearly_a_typefaces(spread, tmp_path):
    """Its codes have gaps too if a redaction took glyphs out."""

    def font(pdf, order):
        codes = {letter: 1 + spread * n for n, letter in enumerate(order)}
        _, key, entries, data = truetype(codes)
        descriptor = pdf.add(DESCRIPTOR % (4, key, pdf.add(entries, data)))
        return simple_font(pdf, codes, f"/Subtype/TrueType/BaseFont/N/FontDescriptor {descriptor}")

    one, other = (copy_in(page_in(font, x), tmp_path / x) for x in ("anorRw ", "noRrw a"))
    assert one.path.read_bytes() == other.path.read_bytes()
