"""The file around a copy's pages: what it keeps of its source, and all that it must not."""

import re
import shutil
import subprocess
from io import BytesIO

import numpy as np
import pikepdf
import pymupdf
import pypdfium2
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.misc import eexec
from fontTools.misc.psCharStrings import T1CharString
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from pymupdf import mupdf

from pages import encoded, scan
from pdfs import Pdf, line
from screennet.documents import open_document
from screennet.documents.pdf.structure.cmaps import cut_cmap
from screennet.documents.typeset import Moves
from screennet.errors import DocumentError

PROSE = "the harbour office pays its wages and tolls"
BODY = "".join(line(PROSE, 190 - 11 * row, 10, size=9) for row in range(7))
SECRET = "Zwyxq"
# Each kind of key under which a source keeps what no copy may have.
RIDERS = {
    *("/PieceInfo", "/Thumb", "/EmbeddedFiles", "/EF", "/AF", "/JS", "/JavaScript", "/AA", "/XFA"),
    *("/OCProperties", "/OC", "/Alternates", "/OPI", "/RV", "/DV", "/Metadata", "/Properties"),
}


def copied(source, folder, *, flatten=False, **options):
    """Return a copy with no mark, its warnings, and whether each page stayed text."""
    packed, stayed, copy = [], [], folder / "copy.pdf"
    with open_document(source, flatten=flatten, keep_tags=True, **options) as document:
        for page in document.pages():
            packed.append(folder / f"page-{page.number}")
            stayed.append(page.typeset is not None)
            if typeset := page.typeset:
                pictures = [picture.pixels for picture in typeset.pictures]
                typeset.write(Moves(np.zeros(len(typeset.letters))), pictures, packed[-1])
            else:
                page.packer(4)(page.pixels, packed[-1])
        document.assemble(packed, copy)
    with pikepdf.open(copy, password=options.get("password", ""), attempt_recovery=False) as pdf:
        assert pdf.check_pdf_syntax() == []  # which is `qpdf --check`
    return copy, [note.message for note in document.notes], stayed


def typeset(pdf, folder, **options):
    copy, warnings, stayed = copied(pdf.saved(folder), folder, **options)
    assert all(stayed) != bool(options.get("flatten"))
    return pikepdf.open(BytesIO(copy.read_bytes())), warnings


def walk(item, seen):
    """Yield all that an object leads to."""
    if isinstance(item, pikepdf.Object) and item.is_indirect:
        if item.objgen in seen:
            return
        seen.add(item.objgen)
    yield item
    if isinstance(item, pikepdf.Dictionary | pikepdf.Stream):
        for key, value in item.items():
            yield pikepdf.Name(key)
            yield from walk(value, seen)
    elif isinstance(item, pikepdf.Array):
        for value in item:
            yield from walk(value, seen)


def data_of(stream):
    try:
        return stream.read_bytes()
    except pikepdf.PdfError:  # a JPEG
        return stream.read_raw_bytes()


def everything_in(pdf):
    """Return every name, string and decoded stream, having checked that no object is unused."""
    seen, found = set(), []
    for item in walk(pdf.trailer, seen):
        if isinstance(item, pikepdf.Name | pikepdf.String):
            found.append(str(item).encode())
        elif isinstance(item, pikepdf.Stream):
            found.append(data := data_of(item))
            hexes = re.findall(rb"<((?:[\da-fA-F]{2})+)>", data)
            found.append(b"".join(bytes.fromhex(x.decode()) for x in hexes))
            found.append(b"".join(re.findall(rb"\(([^()]*)\)", data)))
    unused = [x for x in pdf.objects if isinstance(x, pikepdf.Object) and x.objgen not in seen]
    assert {str(x.get("/Type")) for x in unused} <= {"/ObjStm", "/XRef"}
    return b"\n".join(found).replace(b"\0", b"")


def keys_in(pdf):
    return {str(x) for x in walk(pdf.trailer, set()) if isinstance(x, pikepdf.Name)}


def field(pdf, name, value, shown, row, more="", kind="Tx"):
    font = pdf.document.xref_get_key(pdf.page, "Resources/Font/F")[1]
    look = pdf.add(
        f"<</Subtype/Form/BBox[0 0 100 14]/Resources<</Font<</F {font}>>>>>>",
        f"/Tx BMC {line(shown, 3, 2, size=9)} EMC % {SECRET}\n",
    )
    box = f"[10 {10 + 16 * row} 110 {24 + 16 * row}]"
    entries = f"/FT/{kind}/T({name})/V({value})/DA(/F 9 Tf 0 g)/AP<</N {look}>>"
    return pdf.add(f"<</Type/Annot/Subtype/Widget/Rect{box}{entries}{more}>>")


def with_fields(pdf, *widgets, more=""):
    font = pdf.document.xref_get_key(pdf.page, "Resources/Font/F")[1]
    listed = f"[{' '.join(widgets)}]"
    pdf.set(pdf.page, Annots=listed)
    pdf.set(pdf.root, AcroForm=f"<</Fields{listed}/DR<</Font<</F {font}>>>>{more}>>")
    return pdf


def tagged(pdf, *elements, more=""):
    kids = " ".join(pdf.add(f"<</Pg {pdf.page} 0 R{entries}>>") for entries in elements)
    top = pdf.add(f"<</S/Document/K[{kids} SELF]>>")  # with a loop
    root = pdf.add(f"<</Type/StructTreeRoot/K {top}{more}>>")
    pdf.set(pdf.root, StructTreeRoot=root, MarkInfo="<</Marked true>>", Lang="(en-GB)")
    return pdf


def marked(mcid, content):
    return f"/P<</MCID {mcid}>>BDC {content} EMC "


def test_nothing_rides_along_in_a_typeset_copy(tmp_path):
    hidden = line(SECRET, 90, 130, how="1 g")
    pdf = Pdf(f"% {SECRET}\n/State gs /Space cs 0 sc {marked(0, BODY)}{marked(1, hidden)}")
    note, layer = pdf.add("<<>>", SECRET), pdf.document.add_ocg(SECRET, on=False)
    riders = f"/Metadata {note}/PieceInfo<</A<</Private({SECRET})>>>>/{SECRET} 1"
    script = f"<</S/JavaScript/JS({SECRET})>>"
    pdf.resource("ExtGState/State", f"<</LW 2{riders}>>")
    pdf.resource("ColorSpace/Space", f"[/CalGray<</WhitePoint[.95 1 1.09]{riders}>>]")
    pdf.resource("Font/F", f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica{riders}>>")
    pdf.resource(f"Font/{SECRET}", f"<</Type/Font/Subtype/Type1/BaseFont/{SECRET}>>")
    pdf.resource("XObject/Unused", "<</Subtype/Form/BBox[0 0 99 99]>>", line(SECRET))
    pdf.document.xref_set_key(pdf.page, "Resources/Properties/Off", f"{layer} 0 R")
    pdf.paint(f"/OC/Off BDC {line(SECRET, 70, 130)} EMC")
    pdf.set(pdf.page, Thumb=note, Metadata=note, AA=f"<</O{script}>>")
    pdf.set(pdf.root, OpenAction=script, Dests=f"<</{SECRET}[{pdf.page} 0 R/Fit]>>")
    pdf.document.embfile_add(SECRET, SECRET.encode())
    pdf.document.set_xml_metadata(f"<x>{SECRET}</x>")
    said = "".join(f"/{key}({SECRET})" for key in ("Alt", "ActualText", "E", "T", "ID"))
    attributes = f"/A[<</O/UserProperties/P[<</N(a)/V({SECRET})>>]>><</O/Table/Summary({SECRET})>>]"
    tagged(pdf, f"/S/{SECRET}/K 0{said}{attributes}", f"/S/P/K 1{said}")
    with_fields(
        pdf,
        field(pdf, "stale", SECRET, "shown", 0, f"/DV({SECRET})/RV({SECRET})/AA<</K{script}>>"),
        field(pdf, "hidden", SECRET, SECRET, 1, "/F 2"),
        field(pdf, "password", SECRET, "*****", 2, "/Ff 8192"),
        field(pdf, "overflowing", f"a {SECRET}", f"a{' ' * 60}{SECRET}", 3),
        field(pdf, SECRET, "a", "a", 4, f"/Opt[(a)({SECRET})]/TU({SECRET})/Ff 131072", "Ch"),
        more=f"/XFA {note}",
    )
    pdf.document.new_page(width=99, height=99)  # or it would be taken for a dynamic XFA form
    pdf.add(f"({SECRET})")
    with pikepdf.open(pdf.saved(tmp_path)) as source:
        assert (
            sum(
                SECRET.encode() in data_of(x)
                for x in source.objects
                if isinstance(x, pikepdf.Stream)
            )
            > 5
        )
    copy, _ = typeset(pdf, tmp_path, only=[1])
    assert SECRET.encode() not in everything_in(copy)
    assert b"harbour" in everything_in(copy)
    assert not keys_in(copy) & RIDERS
    values = [str(x.get("/V", "")) for x in copy.Root.AcroForm.Fields]
    assert values == ["shown", "", "a"]


def test_an_earlier_revision_and_an_original_picture_stay_out(tmp_path):
    pdf, jpeg = Pdf(BODY + line(SECRET, 90)), encoded(scan(1, (300, 200), letters=12), "JPEG")
    pdf.document[0].insert_image((100, 120, 220, 195), stream=jpeg)
    with pymupdf.open(source := pdf.saved(tmp_path)) as later:
        later.update_stream(int(pdf.contents.split()[0]), BODY.encode())
        later.saveIncr()
    assert SECRET.encode() in source.read_bytes()
    copy, _, stayed = copied(source, tmp_path)
    with pikepdf.open(copy) as found:
        assert (stayed, "/Prev" in found.trailer) == ([True], False)
        assert SECRET.encode() not in everything_in(found)
    assert jpeg[-600:-100] not in copy.read_bytes()


@pytest.mark.slow
def test_no_awkward_file_leaves_its_secret_or_a_rider_in_a_copy(corpus, tmp_path):
    refused, kinds = set(), set()
    for source in sorted((corpus / "awkward").glob("*.pdf")):
        try:
            copy, _, stayed = copied(source, tmp_path)
        except DocumentError:
            refused.add(source.stem)
            continue
        kinds.update(stayed)
        with pikepdf.open(copy) as pdf, pymupdf.open(copy) as read:
            text = "".join(page.get_text(clip=pymupdf.INFINITE_RECT()) for page in read)
            assert not re.search(rb"SECRET|4471-|-9920", everything_in(pdf)), source.name
            assert not re.search("SECRET|4471|9920", text), source.name
            assert not keys_in(pdf) & RIDERS, source.name
    assert (refused, kinds) == ({"portfolio", "xfa-dynamic"}, {True, False})


LETTERS = sorted(set(PROSE.replace(" ", "") + SECRET))
NAMES = [".notdef", "space", *LETTERS]


def outline(pen, name):
    """Draw a shape that no other letter has."""
    if name in LETTERS:
        number = LETTERS.index(name)
        pen.moveTo((50, 0))
        for point in ((50 + 15 * number, 700), (450, 650 - 20 * number), (450 - 9 * number, 0)):
            pen.lineTo(point)
        pen.closePath()
    return pen


def font_program(kind):
    if kind == "Type1":
        return type1_program()
    font = FontBuilder(1000, isTTF=kind == "TrueType")
    font.setupGlyphOrder(NAMES)
    font.setupCharacterMap({32: "space"} | {ord(x): x for x in LETTERS})
    if kind == "TrueType":
        font.setupGlyf({x: outline(TTGlyphPen(None), x).glyph() for x in NAMES})
    else:
        shapes = {x: outline(T2CharStringPen(500, None), x).getCharString() for x in NAMES}
        font.setupCFF("Own", {}, shapes, {})
    font.setupHorizontalMetrics(dict.fromkeys(NAMES, (500, 50)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Own", "styleName": "Regular"})
    font.setupPost()
    font.save(file := BytesIO())
    return TTFont(file).reader["CFF "] if kind == "Type1C" else file.getvalue()


def type1_program():
    def defined(head, program, tail):
        (code := T1CharString(program=program)).compile()
        secret = eexec.encrypt(bytes(4) + code.bytecode, 4330)[0]
        return b"%s %d RD %s %s\n" % (head.encode(), len(secret), secret, tail)

    private = b"abcd dup /Private 8 dict dup begin /BlueValues [] def /Subrs 99 array\n"
    for n in range(len(NAMES)):  # each outline is in a routine of its own
        shape = [0, 0, "rmoveto", 9 * n, 700, "rlineto", 300, -700, "rlineto", "closepath"]
        private += defined(f"dup {n + 5}", [*shape * (n > 1), "return"], b"NP")
    private += b"ND\n2 index /CharStrings 99 dict dup begin\n"
    for n, name in enumerate(NAMES):
        private += defined(f"/{name}", [50, 500, "hsbw", n + 5, "callsubr", "endchar"], b"ND")
    private += b"end end readonly put noaccess put mark currentfile closefile\n"
    clear = (
        b"%!PS-AdobeFont-1.0: Own\n9 dict begin /FontName /Own def /FontType 1 def\n"
        b"/FontMatrix [0.001 0 0 0.001 0 0] def /FontBBox {0 0 600 700} def\n"
        b"/Encoding StandardEncoding def currentdict end currentfile eexec\n"
    )
    return clear + eexec.encrypt(private, 55665)[0] + b"0" * 512 + b"\ncleartomark\n"


def with_font(kind, content, *, is_composite):
    pdf = Pdf()
    key = {"Type1": "FontFile", "TrueType": "FontFile2"}.get(kind, "FontFile3")
    program = pdf.add(f"<</Subtype/{kind}>>" if key == "FontFile3" else "<<>>", font_program(kind))
    described = f"/BaseFont/Own/FontDescriptor<</FontName/Own/Flags 32/{key} {program}>>"
    codes = {
        x: f"{n + 1:04x}" if is_composite else f"{ord(x):02x}"
        for n, x in enumerate([" ", *LETTERS])
    }
    pairs = " ".join(f"<{code}> <{ord(x):04x}>" for x, code in codes.items())
    meanings = pdf.add("<<>>", f"begincmap {len(codes)} beginbfchar {pairs} endbfchar endcmap")
    if is_composite:
        system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
        inner = f"<</Subtype/CIDFontType{2 * (kind == 'TrueType')}{described}{system}/W[1 99 500]>>"
        entries = f"/Subtype/Type0/BaseFont/Own/Encoding/Identity-H/DescendantFonts[{inner}]"
        content = re.sub(r"\((.*?)\)", lambda x: f"<{''.join(map(codes.get, x[1]))}>", content)
    else:
        names = "".join(f" {ord(x)}/{x}" for x in LETTERS)
        entries = (
            f"/Subtype/{'TrueType' if kind == 'TrueType' else 'Type1'}{described}"
            f"/FirstChar 32/LastChar 126/Widths[{'500 ' * 95}]"
            f"/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[{names}]>>"
        )
    pdf.resource("Font/F", f"<</Type/Font{entries}/ToUnicode {meanings}>>")
    return pdf.paint(content)


def outlines_in(program):
    font, unmoved, count = pymupdf.Font(fontbuffer=program), mupdf.FzMatrix(), 0
    for glyph in range(font.glyph_count):
        if path := mupdf.ll_fz_outline_glyph(font.this.m_internal, glyph, unmoved.internal()):
            box = mupdf.ll_fz_bound_path(path, None, unmoved.internal())
            count += box.x1 > box.x0
    return count


def drawn_by_pdfium(path):
    return pypdfium2.PdfDocument(path.read_bytes())[0].render(2).to_numpy().astype(int)


@pytest.mark.parametrize(
    ("kind", "is_composite"),
    [("Type1", False)]
    + [(x, y) for x in ("TrueType", "Type1C", "OpenType") for y in (False, True)],
)
def test_a_font_does_not_tell_which_letters_were_hidden(tmp_path, kind, is_composite):
    def fonts_after(text, how):
        pdf = with_font(kind, BODY + line(text, 50, how=how), is_composite=is_composite)
        copy, _ = typeset(pdf, tmp_path)
        assert (
            np.abs(
                drawn_by_pdfium(tmp_path / "a.pdf") - drawn_by_pdfium(tmp_path / "copy.pdf")
            ).max()
            < 40
        )
        found = list(walk(copy.pages[0].Resources.Font, set()))
        streams = [x.read_bytes() for x in found if isinstance(x, pikepdf.Stream)]
        program = max((x for x in streams if b"begincmap" not in x), key=len)
        meanings = set(re.findall(rb"> <00(..)>", b"".join(streams)))
        return outlines_in(program), len(meanings) - 1, keys_in(copy)

    shown = len(set(PROSE) - {" "})
    assert fonts_after(SECRET, "")[:2] == (len(LETTERS), len(LETTERS))
    outlines, meanings, names = fonts_after(SECRET, "1 g")
    assert (outlines, meanings, "/Z" in names) == (shown, shown, False)


def test_a_type_3_font_keeps_only_the_procedures_that_show_and_what_those_use(tmp_path):
    pdf = Pdf(BODY + line("Z", 50, how="1 g"))
    box = "500 0 0 0 500 700 d1 /{} gs 50 0 m {} 700 l 450 0 l f % {}"
    shapes = {
        x: box.format("Own" if x != "Z" else SECRET, 20 * n, SECRET) for n, x in enumerate(LETTERS)
    }
    procedures = "".join(f"/{x} {pdf.add('<<>>', shape)}" for x, shape in shapes.items())
    pdf.resource(
        "Font/F",
        "<</Type/Font/Subtype/Type3/FontBBox[0 0 500 700]/FontMatrix[.001 0 0 .001 0 0]"
        f"/FirstChar 32/LastChar 126/Widths[{'500 ' * 95}]/CharProcs<<{procedures}>>"
        f"/Encoding<</Differences[{''.join(f' {ord(x)}/{x}' for x in LETTERS)}]>>"
        f"/Resources<</ExtGState<</Own<</LW 1>>/{SECRET}<</LW 2>>>>>>>>",
    )
    copy, _ = typeset(pdf, tmp_path)
    [font] = copy.pages[0].Resources.Font.values()
    assert set(font.CharProcs.keys()) == {f"/{x}" for x in PROSE if x != " "}
    assert list(font.Resources.ExtGState.keys()) == ["/Own"]
    assert SECRET.encode() not in everything_in(copy)


def test_a_map_of_codes_keeps_the_meaning_of_each_that_shows():
    cmap = b"2 beginbfrange <0001> <0009> <0041> <20> <22> [<0061> <00660069> <0063>] endbfrange"
    found = cut_cmap(cmap + b" % a note", [b"\3", b"\x21"])
    assert found.split() == b"2 beginbfchar <0003> <0043> <21> <00660069> endbfchar".split()


def texts_by_tag(copy):
    """Follow each MCID to its element, as a screen reader does, and that back to the MCID."""
    page, found, inside = copy.pages[0], {}, []
    numbered = list(copy.Root.StructTreeRoot.ParentTree.Nums)
    parents = numbered[numbered.index(page.StructParents) + 1]
    for operands, operator in pikepdf.parse_content_stream(page):
        if str(operator) in ("BDC", "BMC"):
            inside.append(operands[1].get("/MCID") if len(operands) > 1 else None)
        elif str(operator) == "EMC":
            inside.pop()
        elif str(operator) in ("Tj", "TJ") and inside and inside[0] is not None:
            element = parents[inside[0]]
            assert inside[0] in (element.K if isinstance(element.K, pikepdf.Array) else [element.K])
            items = operands[0] if str(operator) == "TJ" else operands
            size = sum(len(bytes(x)) for x in items if isinstance(x, pikepdf.String))
            found[str(element.S)] = found.get(str(element.S), 0) + size
    return found


@pytest.mark.parametrize("flatten", [False, True])
def test_tags_stay_with_their_content_and_lose_what_is_hidden(tmp_path, flatten):
    figure = "0 0 1 rg 150 20 m 170 50 l 190 20 l f 0 g"
    partly = line("Tolls", 70) + line("unpaid", 70, 60, how="1 g")
    contents = [line("Budget", 90), BODY, line(SECRET, 50, how="1 g"), figure, partly]
    pdf = tagged(
        Pdf("".join(marked(*pair) for pair in enumerate(contents))),
        "/S/Heading/K 0/Lang(de)/C/Wide",
        "/S/P/K 1/ActualText(words that were deleted)",
        "/S/Note/K 2",
        "/S/Figure/K 3/Alt(A blue sail)/A<</O/Layout/BBox[150 20 190 50]>>",
        "/S/Caption/K 4/E(Money is owed)",
        more="/RoleMap<</Heading/H1/Other/P>>/ClassMap<</Wide<</O/Layout/Width 9>>/Other<<>>>>",
    )
    copy, warnings = typeset(pdf, tmp_path, flatten=flatten)
    root = copy.Root.StructTreeRoot
    heading, body, picture, caption = root.K[0].K
    sizes = texts_by_tag(copy)
    assert (sizes["/Heading"], sizes["/Caption"], len(sizes)) == (6, 5, 3)
    assert (dict(root.RoleMap), list(root.ClassMap.keys())) == ({"/Heading": "/H1"}, ["/Wide"])
    assert (heading.Lang, picture.Alt, picture.A.BBox[0]) == ("de", "A blue sail", 150)
    assert (body.get("/ActualText"), caption.get("/E")) == (None, None)
    assert (copy.Root.Lang, copy.Root.MarkInfo.Marked) == ("en-GB", True)
    assert warnings == ["its copies leave out what may repeat hidden words: tags' descriptions"]


def test_an_excerpt_has_no_tags_or_named_places_of_other_pages(tmp_path):
    pdf = Pdf(marked(0, BODY))
    other = pdf.document.new_page().xref
    tagged(pdf, "/S/P/K 0", f"/S/Figure/Alt({SECRET})/K<</Type/MCR/Pg {other} 0 R/MCID 0>>")
    pdf.set(pdf.root, Dests=f"<</wages[{pdf.page} 0 R/FitH 90]/{SECRET}[{other} 0 R/Fit]>>")
    copy, warnings = typeset(pdf, tmp_path, only=[1])
    assert (copy.Root.StructTreeRoot.K[0].K.S, warnings) == ("/P", [])
    assert list(copy.Root.Names.Dests.Names) == [
        "wages",
        [copy.pages[0].obj, pikepdf.Name.FitH, 90],
    ]
    assert SECRET.encode() not in everything_in(copy)


def test_fields_stay_fillable_unless_their_page_is_flattened(tmp_path):
    pdf = Pdf(BODY)
    tick = pdf.add("<</Subtype/Form/BBox[0 0 9 9]>>", "1 1 m 8 8 l S")
    group = pdf.add("<</FT/Btn/Ff 49152/T(size)/V/b>>")
    button = "<</Subtype/Widget/Parent %s/Rect[%d 20 %d 29]/AS/%s/AP<</N<</%s %s>>>>>>"
    buttons = [
        pdf.add(button % (group, x, x + 9, state, name, tick))
        for x, state, name in [(150, "Off", "a"), (170, "b", "b")]
    ]
    pdf.set(group, Kids=f"[{' '.join(buttons)}]")
    with_fields(pdf, field(pdf, "sum", "1234.5", "1,234.50", 0, "/TU(Sum owed)"), *buttons)
    copy, warnings = typeset(pdf, tmp_path)
    total, size = copy.Root.AcroForm.Fields
    assert (total.T, total.V, total.TU, size.V, len(size.Kids)) == (
        "sum",
        "1234.5",
        "Sum owed",
        "/b",
        2,
    )
    assert (warnings, list(copy.Root.AcroForm.DR.Font.keys())) == ([], ["/F"])
    assert pymupdf.open(tmp_path / "copy.pdf")[0].get_text().count("1,234.50") == 1
    copy, warnings = typeset(pdf, tmp_path, flatten=True)
    assert "/AcroForm" not in copy.Root
    assert warnings == ["its copies have no form fields to fill in, only their values' appearance"]


def test_links_keep_their_borders_and_bookmarks_stay_open(tmp_path):
    link = "<</Subtype/Link/Rect[10 186 80 198]/Border[0 0 2]/C[1 0 0]/Contents(Wages)/A<</S/URI/URI(https://example.org/)>>>>"
    pdf = Pdf(BODY).annotate(link)
    pdf.document.set_toc([[1, "a", 1], [2, "b", 1], [3, "c", 1]], collapse=2)
    copy, _ = typeset(pdf, tmp_path)
    [found], first = copy.pages[0].Annots, copy.Root.Outlines.First
    assert (list(found.Border), list(found.C), found.Contents) == ([0, 0, 2], [1, 0, 0], "Wages")
    assert (copy.Root.Outlines.Count, first.Count, first.First.Count) == (2, 1, -1)


def claiming(claims):
    pdf = tagged(with_font("TrueType", marked(0, BODY), is_composite=False), "/S/P/K 0")
    pdf.document.set_xml_metadata(
        f"<x xmlns:pdfaid='http://www.aiim.org/pdfa/ns/id/' {claims} history='{SECRET}'/>"
    )
    pdf.document.set_metadata(
        {"title": "Wages & <tolls>", "creationDate": "D:20240102030405+01'00'"}
    )
    pdf.set(pdf.root, ViewerPreferences="<</DisplayDocTitle true>>")
    return pdf


@pytest.mark.parametrize("part", [1, 2])
def test_pdf_a_and_pdf_ua_are_claimed_in_new_metadata(tmp_path, part):
    pdf = claiming(f"pdfaid:part='{part}' pdfaid:conformance='A' pdfuaid:part='1'")
    copy, warnings = typeset(pdf, tmp_path)
    stated = copy.open_metadata()
    assert (stated.pdfa_status, stated["pdfuaid:part"], warnings) == (f"{part}A", "1", [])
    assert (stated["dc:title"], stated["xmp:CreateDate"]) == (
        "Wages & <tolls>",
        "2024-01-02T03:04:05+01:00",
    )
    assert (copy.Root.OutputIntents[0].DestOutputProfile.N, len(copy.trailer.ID)) == (3, 2)
    assert (b"/ObjStm" in (tmp_path / "copy.pdf").read_bytes()) == (part > 1)
    assert SECRET.encode() not in everything_in(copy)


def test_a_status_that_a_copy_cannot_keep_is_dropped_with_a_warning(tmp_path):
    pdf = claiming("pdfaid:part='2' pdfaid:conformance='A' pdfuaid:part='1'")
    copy, warnings = typeset(pdf, tmp_path, flatten=True, keep_text=False)
    lost = ["tags for screen readers", "PDF/A status", "PDF/UA status"]
    assert (warnings, "/Metadata" in copy.Root) == (
        [f"its copies have no {x}" for x in lost],
        False,
    )


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not installed")
@pytest.mark.parametrize("flatten", [False, True])
def test_verapdf_accepts_a_copy_of_an_archival_file(corpus, tmp_path, flatten):
    copy, warnings, _ = copied(corpus / "formats" / "pdf-pdfa.pdf", tmp_path, flatten=flatten)
    report = subprocess.run(["verapdf", "--format", "text", copy], capture_output=True, text=True)
    assert (report.stdout.split()[0], warnings) == ("PASS", [])


def test_a_protected_typeset_copy_needs_its_password(tmp_path):
    source = tmp_path / "locked.pdf"
    Pdf(BODY).document.save(source, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    copy, _, stayed = copied(source, tmp_path, password="sesame")
    with pymupdf.open(copy) as locked:
        assert (stayed, locked.needs_pass, bool(locked.authenticate("sesame"))) == ([True], 1, True)
        assert PROSE in locked[0].get_text()


def test_the_same_source_gives_the_same_bytes(tmp_path):
    source = claiming("pdfaid:part='2' pdfaid:conformance='B'").saved(tmp_path)
    first = copied(source, tmp_path)[0].read_bytes()
    assert copied(source, tmp_path)[0].read_bytes() == first


@pytest.mark.parametrize(
    ("look", "settings"),
    [
        (line(SECRET, 3, 900), ""),
        (f"0 0 0 0 re W n {line(SECRET, 3, 2)}", ""),
        (line(SECRET, 3, 2, how="3 Tr"), ""),
        (f"{line(SECRET, 3, 2)} 1 g 0 0 100 14 re f", ""),
        (f"{line(SECRET, 3, 2)} 1 g 0 0 100 14 re f", "/NeedAppearances true"),
    ],
    ids=["off the page", "clipped", "invisible", "covered", "to be drawn anew"],
)
def test_what_a_field_draws_and_hides_is_left_out(tmp_path, look, settings):
    pdf = Pdf(BODY)
    widget = field(pdf, "name", "a", "a", 0)
    with_fields(pdf, widget, more=settings)
    stream = pdf.document.xref_get_key(int(widget.split()[0]), "AP/N")[1]
    pdf.document.update_stream(int(stream.split()[0]), look.encode())
    with pikepdf.open(copied(pdf.saved(tmp_path), tmp_path)[0]) as copy:
        assert SECRET.encode() not in everything_in(copy)


@pytest.mark.parametrize("junk", ["7", "(text)", "[SELF]", "<</K SELF/Parent SELF>>", "9999 0 R"])
def test_entries_of_the_wrong_type_do_not_cost_the_document(tmp_path, junk):
    pdf = Pdf(marked(0, BODY))

    def spoilt(keys):
        value = pdf.add(junk) if "SELF" in junk else junk
        return "".join(f"/{key} {value}" for key in keys.split())

    tagged(
        pdf,
        f"/S/Own/K 0{spoilt('A C Lang ID Alt')}",
        spoilt("S K"),
        more=spoilt("RoleMap ClassMap"),
    )
    widget = field(pdf, "name", "a", "a", 0, spoilt("MK BS Opt TU MaxLen Parent"), "Ch")
    with_fields(pdf, widget, more=spoilt("DA Q"))
    keys = ("ViewerPreferences", "OutputIntents", "OpenAction", "Dests", "Metadata", "MarkInfo")
    pdf.set(pdf.root, **{key: spoilt("X")[3:] for key in keys})
    pdf.set(pdf.page, **{key: spoilt("X")[3:] for key in ("Trans", "Tabs", "Group")})
    copy, _ = typeset(pdf, tmp_path)
    assert list(texts_by_tag(copy)) == ["/Own"]
    assert copy.Root.AcroForm.Fields


def test_fields_that_fill_much_of_a_page_are_drawn_in(tmp_path):
    pdf, texts = Pdf(BODY), ["Lo", *["A long answer to it"] * 6]
    with_fields(pdf, *(field(pdf, f"f{n}", x, x, n) for n, x in enumerate(texts)))
    pdf.set(pdf.page, CropBox="[0 0 220 190]")
    copy, warnings = typeset(pdf, tmp_path)
    fillable = [str(x.T) for x in copy.Root.AcroForm.Fields]
    assert "f0" in fillable
    assert len(fillable) < len(texts)
    assert pymupdf.open(tmp_path / "copy.pdf")[0].get_text().count(texts[1]) == 6
    assert warnings[0].startswith("its copies have no way to fill in some form fields")


def test_a_field_that_covers_a_drawing_or_is_lost_on_black_is_drawn_in(tmp_path):
    pdf = Pdf(BODY + "30 13 m 40 21 l 50.123 13 l f 140 10 40 30 re f")
    box = "<</Subtype/Form/BBox[0 0 100 14]>>"
    ground, tick = pdf.add(box, "1 g 0 0 100 14 re f"), pdf.add(box, "9 w 0 0 m 99 14 l S")
    text = "<</Subtype/Widget/FT/Tx/T(%s)/Rect[10 %d 110 %d]/AP<</N %s>>>>"
    with_fields(
        pdf,
        pdf.add(text % ("cover", 10, 24, ground)),
        pdf.add(text % ("blank", 40, 54, ground)),
        pdf.add(
            f"<</Subtype/Widget/FT/Btn/T(b)/Rect[150 20 160 30]/AS/Yes/AP<</N<</Yes {tick}>>>>>>"
        ),
    )
    copy, warnings = typeset(pdf, tmp_path)
    assert [x.T for x in copy.Root.AcroForm.Fields] == ["blank"]
    assert b"50.12" not in everything_in(copy)
    assert warnings[0].startswith("its copies have no way to fill in some form fields")


@pytest.mark.parametrize("flatten", [False, True])
def test_a_figure_that_is_partly_whited_out_loses_its_description(tmp_path, flatten):
    figure = marked(1, "0 0 1 rg 150 20 m 170 60 l 190 20 l f")
    pdf = Pdf(f"{marked(0, BODY)}{figure} 1 g 150 20 40 12 re f")
    copy, _ = typeset(
        tagged(pdf, "/S/P/K 0", f"/S/Figure/K 1/Alt({SECRET})"), tmp_path, flatten=flatten
    )
    assert SECRET.encode() not in everything_in(copy)


def test_a_hidden_word_is_found_within_a_name(tmp_path):
    pdf = Pdf(BODY + line(SECRET, 90, how="1 g"))
    pdf.set(pdf.root, Dests=f"<</SaleOf{SECRET}Ltd[{pdf.page} 0 R/Fit]>>")
    copy, _ = typeset(with_fields(pdf, field(pdf, f"txt{SECRET}Price", "a", "a", 0)), tmp_path)
    assert SECRET.encode() not in everything_in(copy)
