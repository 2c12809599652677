"""Converting an Office file fetches nothing that it links to, and runs none of its macros."""

import base64
import os
import re
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from offices import (
    count_pictures,
    docx,
    everything_in,
    listening,
    needs_landlock,
    needs_libreoffice,
    odf,
    paragraph,
    picture,
    place,
    pptx,
    relations,
    saved_as,
    text_box,
    xlsx,
    xml,
)
from screennet.documents.office import confinement, conversion
from screennet.documents.office.conversion import convert
from screennet.documents.office.findings import Findings
from stack.processes import wait_for

pytestmark = needs_libreoffice

FILL = '<a:blip r:link="{}"/><a:stretch><a:fillRect/></a:stretch>'


def links_to(places):
    return [(f"link{n}", "image", f"{folder}/a.png") for n, folder in enumerate(places)]


def ooxml_picture(prefix, name):
    return (
        f'<{prefix}:pic><{prefix}:nvPicPr><{prefix}:cNvPr id="9" name=""/><{prefix}:cNvPicPr/>'
        f"</{prefix}:nvPicPr><{prefix}:blipFill>{FILL.format(name)}</{prefix}:blipFill>"
        f"<{prefix}:spPr>{place(2)}</{prefix}:spPr></{prefix}:pic>"
    )


def word_file(folder, places):
    drawings = [
        '<w:r><w:drawing><wp:inline><wp:extent cx="900000" cy="900000"/><wp:docPr id="1" name=""/>'
        '<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/picture">'
        f"{ooxml_picture('pic', name)}</a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
        for name, *_ in links_to(places)
    ]
    return docx(folder / "a.docx", paragraph("Hello", *drawings), links=links_to(places))


def excel_file(folder, places):
    anchors = "".join(
        '<xdr:absoluteAnchor><xdr:pos x="0" y="0"/><xdr:ext cx="900000" cy="900000"/>'
        f"{ooxml_picture('xdr', name)}<xdr:clientData/></xdr:absoluteAnchor>"
        for name, *_ in links_to(places)
    )
    cells = "".join(f'<c><f>IFERROR(_xlfn.WEBSERVICE("{x}/a.txt"),0)</f></c>' for x in places)
    sheet = f'<sheetData><row><c><v>1</v></c>{cells}</row></sheetData><drawing r:id="d"/>'
    parts = {
        "xl/_rels/sheet1.xml.rels": relations(("d", "drawing", "drawing.xml")),
        "xl/drawing.xml": xml("xdr:wsDr", anchors),
        "xl/_rels/drawing.xml.rels": relations(*links_to(places)),
    }
    return xlsx(folder / "a.xlsx", {"A": sheet}, parts=parts)


def powerpoint_file(folder, places):
    pictures = "".join(ooxml_picture("p", name) for name, *_ in links_to(places))
    return pptx(folder / "a.pptx", [text_box("Hello") + pictures], links=links_to(places))


def frames(places):
    return "".join(
        '<draw:frame text:anchor-type="as-char" svg:width="3cm" svg:height="2cm">'
        f'<draw:image xlink:type="simple" xlink:href="{folder}/a.png"/></draw:frame>'
        for folder in places
    )


def writer_file(folder, places):
    sections = "".join(
        f'<text:section text:name="s{n}"><text:section-source xlink:href="{x}/a.txt" '
        'text:filter-name="Text"/><text:p>saved</text:p></text:section>'
        for n, x in enumerate(places)
    )
    return odf(folder / "a.odt", f"<text:p>Hello{frames(places)}</text:p>{sections}")


def calc_file(folder, places):
    formulas = (f'of:=IFERROR(COM.MICROSOFT.WEBSERVICE("{x}/a.txt");"none")' for x in places)
    cells = "".join(f"<table:table-cell table:formula='{formula}'/>" for formula in formulas)
    body = (
        f"<table:shapes>{frames(places)}</table:shapes><table:table-row>{cells}</table:table-row>"
    )
    return odf(folder / "a.ods", f"<table:table>{body}</table:table>")


def impress_file(folder, places):
    return odf(folder / "a.odp", f"<draw:page>{frames(places)}</draw:page>")


def draw_file(folder, places):
    return odf(folder / "a.odg", f"<draw:page>{frames(places)}</draw:page>")


def rtf_file(folder, places):
    fields = "".join(
        rf'{{\field{{\*\fldinst {kind} "{x}/{name}" \\d}}{{\fldrslt saved}}}}'
        for x in places
        for kind, name in (("INCLUDEPICTURE", "a.png"), ("INCLUDETEXT", "a.txt"))
    )
    (folder / "a.rtf").write_text(rf"{{\rtf1 Hello {fields}\par}}")
    return folder / "a.rtf"


def older(make, ending):
    """LibreOffice would store the picture if it could fetch it, so it is given other addresses."""

    def make_older(folder, places):
        absent = [f"file:///{str(n) * (len(x) - len('file:///'))}" for n, x in enumerate(places)]
        path = saved_as(make(folder, absent), ending)
        content = path.read_bytes()
        for encoding in ("ascii", "utf-16-le"):
            for old, new in zip(absent, places, strict=True):
                content = content.replace(old.encode(encoding), new.encode(encoding))
        path.write_bytes(content)
        return path

    return pytest.param(make_older, id=ending, marks=[needs_landlock, pytest.mark.slow])


def older_with_drawings(newer, ending, holder):
    """LibreOffice writes no links in these formats, so stored pictures are turned into links."""

    def make_older(folder, places):
        stored = base64.b64encode(picture()).decode()
        pictures = "".join(
            '<draw:frame svg:width="3cm" svg:height="2cm"><draw:image>'
            f"<office:binary-data>{stored}</office:binary-data></draw:image></draw:frame>"
            for _ in places
        )
        path = saved_as(odf(folder / f"a.{newer}", holder.format(pictures)), ending)
        content = bytearray(path.read_bytes())
        # From [MS-ODRAW]: tables of properties, among which `pib` names a stored picture.
        tables = re.finditer(rb"\x0b\xf0(.)\0\0\0", bytes(content), re.DOTALL)
        tables = [x for x in tables if b"\x04\x41" in content[x.end() : x.end() + x[1][0]]]
        for table, folder in zip(tables, places, strict=True):
            name, size = f"{folder}/a.png\0".encode("utf-16-le"), table[1][0]
            # It now has two: `pibName`, and `pibFlags`, which says that the picture is linked.
            linked = 0x23, 0xF00B, size, 0xC105, len(name), 0x0106, 0x0E, name
            struct.pack_into(f"<HHIHIHI{size - 12}s", content, table.start() - 2, *linked)
        path.write_bytes(content)
        return path

    return pytest.param(make_older, id=ending, marks=[needs_landlock, pytest.mark.slow])


@pytest.fixture
def linked():
    """Yield the addresses of a folder and of a server, and the connections that the server got."""
    # The path is short, to fit into a record of the older formats.
    with tempfile.TemporaryDirectory() as folder, listening() as (address, connections):
        Path(folder, "a.png").write_bytes(picture())
        Path(folder, "a.txt").write_text("SECRET")
        yield [Path(folder).as_uri(), address], connections


def check_nothing_is_fetched(path, connections):
    converted = convert(path)
    assert (connections, count_pictures(converted.pdf)) == ([], 0)
    assert "SECRET" not in everything_in(converted.pdf)
    return converted


NEWER = [word_file, excel_file, powerpoint_file, writer_file, calc_file, impress_file, draw_file]
OLDER = [
    older(writer_file, "doc"),
    older_with_drawings("odp", "ppt", "<draw:page>{}</draw:page>"),
    older_with_drawings(
        "ods",
        "xls",
        "<table:table><table:shapes>{}</table:shapes><table:table-row><table:table-cell>"
        "<text:p>Hello</text:p></table:table-cell></table:table-row></table:table>",
    ),
]


@pytest.mark.parametrize(
    "make", [NEWER[0], *(pytest.param(x, marks=pytest.mark.slow) for x in NEWER[1:])]
)
def test_no_link_is_followed_even_where_the_system_cannot_confine(
    tmp_path, linked, make, monkeypatch
):
    places, connections = linked
    monkeypatch.setattr(confinement, "can_confine", lambda: False)
    [warning] = check_nothing_is_fetched(make(tmp_path, places), connections).warnings
    assert "pictures that it only links to" in warning


@pytest.mark.parametrize("make", [pytest.param(rtf_file, marks=needs_landlock), *OLDER])
def test_no_link_in_an_older_file_is_followed(tmp_path, linked, make):
    places, connections = linked
    check_nothing_is_fetched(make(tmp_path, places), connections)


@pytest.mark.slow
@needs_landlock
@pytest.mark.parametrize("make", [excel_file, powerpoint_file, writer_file])
def test_a_link_that_cleaning_missed_is_not_followed_either(tmp_path, linked, make, monkeypatch):
    places, connections = linked
    for name in ("clean_ooxml", "clean_opendocument"):
        monkeypatch.setattr(conversion, name, lambda *_, **__: Findings())
    check_nothing_is_fetched(make(tmp_path, places), connections)


@pytest.mark.slow
@pytest.mark.parametrize("make", [*NEWER, *OLDER])
def test_libreoffice_by_itself_would_follow_them(tmp_path, linked, make):
    places, connections = linked
    assert count_pictures(saved_as(make(tmp_path, places), "pdf").read_bytes())
    assert connections


@pytest.mark.slow
def test_a_macro_runs_neither_on_opening_nor_from_a_cell(tmp_path):
    trace = tmp_path / "it-ran"
    library = 'xmlns:library="http://openoffice.org/2000/library"'
    parts = {
        "Basic/script-lc.xml": f"<library:libraries {library}><library:library "
        'library:name="Standard" library:link="false"/></library:libraries>',
        "Basic/Standard/script-lb.xml": f'<library:library {library} library:name="Standard">'
        '<library:element library:name="M"/></library:library>',
        "Basic/Standard/M.xml": '<script:module xmlns:script="http://openoffice.org/2000/script" '
        f'script:name="M" script:language="StarBasic">Function Touch\nMkDir "{trace}"\n'
        "End Function</script:module>",
    }
    on_opening = (
        '<office:event-listeners><script:event-listener script:language="ooo:script" '
        'script:event-name="dom:load" xlink:href="vnd.sun.star.script:Standard.M.Touch'
        '?language=Basic&amp;location=document"/></office:event-listeners>'
    )
    row = '<table:table-row><table:table-cell table:formula="of:=TOUCH()"/></table:table-row>'
    path = odf(
        tmp_path / "a.ods", f"<table:table>{row}</table:table>", scripts=on_opening, parts=parts
    )
    convert(path)
    assert not trace.exists()

    (user := tmp_path / "by-libreoffice/profile/user").mkdir(parents=True)
    (user / "registrymodifications.xcu").write_text(
        '<oor:items xmlns:oor="http://openoffice.org/2001/registry"><item oor:path='
        '"/org.openoffice.Office.Common/Security/Scripting"><prop oor:name="MacroSecurityLevel">'
        "<value>0</value></prop></item></oor:items>"
    )
    # It is a macro that can run: it does when the file is opened with these settings.
    command = ["soffice", f"-env:UserInstallation={user.parent.as_uri()}", "--headless", path]
    with subprocess.Popen(command, start_new_session=True) as opened:
        try:
            wait_for("the macro", trace.exists, 30, every=0.05)
            programs = psutil.Process(opened.pid).children(recursive=True)
            sockets = {x.laddr for program in programs for x in program.net_connections("unix")}
        finally:
            os.killpg(opened.pid, signal.SIGKILL)
    for socket in filter(None, sockets):
        os.unlink(socket)
