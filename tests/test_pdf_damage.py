"""A PDF that viewers show whole is taken, and one that has lost content, or hides it, is not."""

import base64
import re
import subprocess
import sys
import zlib

import numpy as np
import pymupdf
import pytest

from pages import encoded, read, repacked, scan
from pdfs import Pdf, line, words_of
from screennet.errors import DocumentError

TYPE = "".join(line(f"harbour {n * n} wages", 10 * n) for n in range(1, 19))
WORDS = sorted(word for n in range(1, 19) for word in ("harbour", str(n * n), "wages"))
DEFLATED = zlib.compress(TYPE.encode())
SCAN = scan(1, (480, 400), letters=14)


def copied(content, folder, name="a.pdf"):
    (folder / name).write_bytes(content)
    return pymupdf.open(repacked(folder / name), filetype="pdf")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", bytes(20_000)),
        (b"", b"<html>" + b"<p>Thank you for your download</p>" * 200),
        (b"\xef\xbb\xbf", b""),
        (b"<b>Warning</b>: headers already sent\r\n" * 60, b"\n" * 3000),
    ],
    ids=["padding", "a web page", "a byte order mark", "a server's warnings"],
)
def test_bytes_around_a_pdf_are_ignored(tmp_path, before, after):
    content = before + Pdf(TYPE).document.tobytes() + after
    assert words_of(copied(content, tmp_path, "download")) == WORDS


def test_the_last_revision_counts_when_padded_and_is_missed_when_cut_short(tmp_path):
    path = Pdf(TYPE).saved(tmp_path)
    first = path.stat().st_size
    with pymupdf.open(path) as revised:
        revised[0].draw_rect(revised[0].rect, fill=(0, 0, 0))
        revised.saveIncr()
    whole = path.read_bytes()
    assert words_of(copied(whole + bytes(5000), tmp_path)) == []
    for padding in (0, 5000):
        with pytest.raises(DocumentError, match="truncated"):
            copied(whole[: first + 1200][:-250] + bytes(padding), tmp_path)


def with_stream(stream, filters="/FlateDecode"):
    pdf = Pdf(stream)
    pdf.set(pdf.contents, Filter=filters)
    return pdf


def unclosed():
    deflater = zlib.compressobj()
    return deflater.compress(TYPE.encode()) + deflater.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize(
    "stream",
    [DEFLATED[:-4] + b"1234", DEFLATED[:-4], unclosed()],
    ids=["a wrong checksum", "no checksum", "never closed"],
)
@pytest.mark.parametrize("as_text", [False, True])
def test_a_stream_that_only_ends_badly_is_taken(tmp_path, stream, as_text):
    wrapped = base64.a85encode(stream) + b"~>", "[/ASCII85Decode/FlateDecode]"
    pdf = with_stream(*wrapped) if as_text else with_stream(stream)
    assert words_of(pdf.copied(tmp_path)) == WORDS


def test_an_empty_stream_is_taken_but_excuses_no_other(tmp_path):
    pdf = with_stream(DEFLATED)
    empty = pdf.add("<<>>", b"")
    pdf.set(empty, Filter="/FlateDecode")
    pdf.set(pdf.page, Contents=f"[{empty} {pdf.contents}]")
    assert words_of(pdf.copied(tmp_path)) == WORDS
    pdf.document.update_stream(int(pdf.contents.split()[0]), DEFLATED[:-40], compress=False)
    pdf.set(pdf.contents, Filter="/FlateDecode")
    with pytest.raises(DocumentError, match="page 1 is damaged"):
        pdf.copied(tmp_path)


@pytest.mark.parametrize(
    "stream",
    [
        DEFLATED[:100],
        DEFLATED[:60] + bytes(30) + DEFLATED[90:],
        zlib.compress(TYPE.encode(), 0).replace(b"Tj ET", b"\x93j\x11ET", 3),
    ],
    ids=["cut short", "overwritten", "garbled"],
)
def test_a_stream_that_has_lost_content_is_refused(tmp_path, stream):
    with pytest.raises(DocumentError, match="page 1 is damaged"):
        with_stream(stream).copied(tmp_path)


def with_image(stream, filters):
    pdf = Pdf().picture(SCAN)
    pdf.document.update_stream(int(pdf.last_image.split()[0]), stream, compress=False)
    pdf.set(pdf.last_image, Filter=filters)
    return pdf


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(tmp_path, progressive):
    jpeg = encoded(SCAN, "JPEG", progressive=progressive)
    whole = with_image(jpeg, "/DCTDecode").read(tmp_path)
    assert np.array_equal(with_image(jpeg[:-2], "/DCTDecode").read(tmp_path), whole)
    for lost in (200, len(jpeg) // 2):
        with pytest.raises(DocumentError, match="page 1 is damaged"):
            with_image(jpeg[:-lost], "/DCTDecode").read(tmp_path)


def test_a_picture_may_have_a_wrong_checksum_but_not_lack_rows(tmp_path):
    deflated = zlib.compress(SCAN.tobytes())
    assert np.array_equal(with_image(deflated[:-4] + b"1234", "/FlateDecode").read(tmp_path), SCAN)
    for stream in (deflated[:9000], b""):
        with pytest.raises(DocumentError, match="page 1 is damaged"):
            with_image(stream, "/FlateDecode").read(tmp_path)


@pytest.mark.parametrize(
    "place", ["/Dest[999 0 R/Fit]", "/Dest(nowhere)", "/Dest[]", "/A<</S/GoTo/D[7/XYZ]>>", "/A 5"]
)
def test_a_dead_bookmark_or_link_leads_nowhere_and_the_others_stay(tmp_path, place):
    pdf = Pdf(TYPE).annotate(f"<</Subtype/Link/Rect[20 20 90 40]{place}>>")
    live = pdf.add("<</Title(Live)/Dest(wages)>>")
    pdf.set(pdf.root, Names=f"<</Dests<</Names[(wages)<</D[{pdf.page} 0 R/FitH 50]>>]>>>>")
    pdf.set(pdf.root, Outlines=f"<</First {pdf.add(f'<</Title(Dead){place}/Next {live}>>')}>>")
    copy = pdf.copied(tmp_path)
    assert (copy.get_toc(), copy[0].get_links()) == ([[1, "Dead", -1], [1, "Live", 1]], [])


def looped():
    """Yield a name and a PDF for each part of the format whose objects can form a loop."""

    def case(name, operators=""):
        pdf = Pdf(f"/P<</MCID 0>> BDC {TYPE} EMC {operators}")
        cases.append((name, pdf))
        return pdf

    cases = []
    pdf = case("tags")
    tag = pdf.add(f"<</S/P/K[0 SELF]/Pg {pdf.page} 0 R/P {pdf.add('<</S/TR/P SELF/K SELF>>')}>>")
    pdf.set(pdf.root, StructTreeRoot=f"<</K[{tag}]/ParentTree<</Nums[0[{tag}]]>>>>")
    pdf.set(pdf.page, StructParents="0")
    pdf = case("bookmarks")
    pdf.set(pdf.root, Outlines=f"<</First {pdf.add('<</Title(a)/Next SELF/First SELF>>')}>>")
    pdf = case("trees").annotate("<</Subtype/Link/Rect[20 20 90 40]/Dest(x)>>")
    tree = pdf.add("<</Kids[SELF SELF]>>")
    pdf.set(pdf.root, Names=f"<</Dests {tree}/EmbeddedFiles {tree}/JavaScript {tree}>>")
    pdf.set(pdf.root, PageLabels=tree)
    pdf = case("forms", "/X Do")
    pdf.resource(
        "XObject/X", "<</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X SELF>>>>>>", "/X Do"
    )
    pdf = case("fields")
    field = pdf.add("<</T(a)/FT/Tx/Parent SELF/Kids[SELF]>>")
    pdf.annotate(f"<</Subtype/Widget/Rect[150 20 200 40]/Parent {field}>>")
    pdf.set(pdf.root, AcroForm=f"<</Fields[{field}]>>")
    case("comments").annotate("<</Subtype/Square/Rect[150 20 200 40]/IRT SELF/Popup SELF>>")
    pdf = case("layers", "/OC/L BDC EMC")
    layer = pdf.resource("Properties/L", "<</Type/OCMD/OCGs[SELF]>>")
    pdf.set(pdf.root, OCProperties=f"<</OCGs[{layer}]/D<</Order {pdf.add('[SELF]')}>>>>")
    pdf = case("parents")
    pages = pdf.document.xref_get_key(pdf.root, "Pages")[1]
    pdf.set(pages, Parent=pages)
    pdf = case("pages")
    pdf.set(pages, Kids=f"[{pdf.page} 0 R {pages}]")
    return cases


def test_no_loop_hangs_or_fails_a_document(tmp_path):
    cases = looped()
    for name, pdf in cases:
        pdf.document.save(tmp_path / f"{name}.pdf")
    program = (
        "import pathlib, sys, pages\n"
        "for name in sys.argv[1:]: print(name, flush=True); pages.repacked(pathlib.Path(name))"
    )
    command = [sys.executable, "-c", program, *map(str, tmp_path.glob("*.pdf"))]
    subprocess.run(command, cwd=__file__.rpartition("/")[0], timeout=120, check=True)
    for name, _ in cases:
        assert words_of(pymupdf.open(tmp_path / "repacked" / f"{name}.pdf")) == WORDS


def test_a_lost_page_is_refused(tmp_path):
    pdf = Pdf(TYPE)
    pages = pdf.document.xref_get_key(pdf.root, "Pages")[1]
    pdf.set(pages, Kids=f"[{pdf.page} 0 R 999 0 R]", Count="2")
    with pytest.raises(DocumentError, match="damaged"):
        pdf.copied(tmp_path)


@pytest.mark.parametrize("needs_rendering", ["true", "null"])
def test_a_dynamic_form_is_refused_as_one_and_a_static_form_is_taken(tmp_path, needs_rendering):
    pdf = Pdf(line("Please wait..."))
    form = f"/XFA {pdf.add('<<>>', '<xdp/>')}"
    pdf.set(pdf.root, AcroForm=f"<</Fields[]{form}>>", NeedsRendering=needs_rendering)
    with pytest.raises(DocumentError, match="is a dynamic XFA form"):
        pdf.read(tmp_path)
    pdf.set(pdf.root, AcroForm=f"<</Fields[<</T(a)/FT/Tx>>]{form}>>", NeedsRendering="false")
    assert words_of(pdf.copied(tmp_path)) == ["Please", "wait..."]


def test_a_portfolio_is_refused_as_one(tmp_path):
    pdf = Pdf(line("Cover sheet"))
    pdf.document.embfile_add("note.pdf", Pdf(TYPE).document.tobytes())
    assert read(pdf.saved(tmp_path)).size
    pdf.set(pdf.root, Collection="<</View/D>>")
    with pytest.raises(DocumentError, match="is a PDF portfolio"):
        pdf.read(tmp_path)


@pytest.mark.parametrize("is_drawn", [False, True])
def test_an_object_that_the_file_lacks_matters_only_if_a_page_draws_it(tmp_path, is_drawn):
    """Ghostscript writes such links, to the pages that it was told to leave out."""
    pdf = Pdf(line("Contents"))
    lost = pdf.add("<</Subtype/Form/BBox[0 0 9 9]>>", "0 0 9 9 re f")
    pdf.annotate(f"<</Subtype/Link/Rect[20 95 80 112]/Dest[{lost}/Fit]>>")
    if is_drawn:
        pdf.document.xref_set_key(pdf.page, "Resources/XObject/X", lost)
        pdf.paint("/X Do")
    path = pdf.saved(tmp_path)
    content = path.read_bytes()
    offset = content.index(f"\n{lost.split()[0]} 0 obj".encode()) + 1
    # The table of objects goes on, past this one, in a new section.
    before, after = content.split(b"%010d 00000 n \n" % offset)
    number, rest = int(lost.split()[0]), after.count(b" 00000 n")
    before = re.sub(rb"xref\n0 \d+", b"xref\n0 %d" % number, before)
    path.write_bytes(before + b"%d %d\n" % (number + 1, rest) + after)
    if is_drawn:
        with pytest.raises(DocumentError, match="page 1 is damaged"):
            read(path)
    else:
        assert read(path).min() < 100
