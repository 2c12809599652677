"""What a Word file's PDF shows of its fields, controls, links and shapes."""

import pymupdf
import pytest

from offices import (
    BY,
    VANISH,
    check,
    deleted,
    docx,
    everything_in,
    field,
    needs_landlock,
    needs_libreoffice,
    odf,
    paragraph,
    run,
    saved_as,
    shown_in,
    style,
)
from screennet.documents.office.conversion import convert
from screennet.errors import DocumentError

pytestmark = needs_libreoffice

NEW_PAGE = "<w:pageBreakBefore/>"
BOUND_TO_TITLE = (
    "<w:dataBinding w:prefixMappings=\"xmlns:d='http://purl.org/dc/elements/1.1/' xmlns:c='"
    "http://schemas.openxmlformats.org/package/2006/metadata/core-properties'\" "
    'w:xpath="/c:coreProperties[1]/d:title[1]" '
    'w:storeItemID="{6C3C8BC8-F283-45AE-878A-BAB7291924A1}"/><w:text/>'
)


def control(properties, content):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def bookmark(name, content):
    return f'<w:bookmarkStart w:id="7" w:name="{name}"/>{content}<w:bookmarkEnd w:id="7"/>'


def with_properties(runs, properties):
    return runs.replace("<w:rPr></w:rPr>", "").replace("<w:r>", f"<w:r><w:rPr>{properties}</w:rPr>")


def test_controls_and_fields_bring_back_nothing_that_was_hidden_or_deleted(tmp_path):
    choices = '<w:ffData><w:ddList><w:listEntry w:val="SECRETchoice"/></w:ddList></w:ffData>'
    menu = field("FORMDROPDOWN").replace('"begin"/>', f'"begin">{choices}</w:fldChar>')
    body = [
        paragraph("one", control(BOUND_TO_TITLE, run("SECRETtitle", VANISH)), "two"),
        paragraph(control(BOUND_TO_TITLE, deleted("SECRETtitle")), "three"),
        paragraph(
            with_properties(menu + field("MACROBUTTON None SECRETbutton"), VANISH),
            f'<w:fldSimple w:instr="DATE">{run("SECRETdate", VANISH)}</w:fldSimple>',
            f'<w:fldSimple w:instr="DATE">{deleted("SECRETdate")}</w:fldSimple>',
            "four",
            properties='<w:outlineLvl w:val="0"/>',
        ),
        control("<w:text/>", paragraph("page", field("PAGE", "9"))),
        paragraph(control("<w:text/>", f"<w:ins {BY}>{run('typed')}</w:ins>")),
    ]
    path = docx(tmp_path / "a.docx", "".join(body), title="SECRETtitle")
    check(path, ["one two three four page 1 typed"])


def test_contents_cross_references_and_links_are_right_and_can_be_clicked(tmp_path):
    page = with_properties(field(r"PAGEREF costs \h", "7"), "<w:webHidden/>")
    title = run("Costs", '<w:rStyle w:val="Blue"/>')
    entry = f'<w:hyperlink w:anchor="costs">{title}{page}</w:hyperlink>'
    blue = (
        '<w:style w:type="character" w:styleId="Blue"><w:name w:val="Hyperlink"/>'
        '<w:rPr><w:color w:val="0000FF"/></w:rPr></w:style>'
    )
    body = [
        control("<w:docPartObj/>", paragraph(field(r'TOC \o "1-3" \h', entry))),
        paragraph("see", field(r"REF costs \h", "Table 3"), "not", field("PAGEREF gone", "5")),
        paragraph("or", field("PAGEREF costs", "ii"), "of", field("DATE")),
        paragraph(f'<w:hyperlink r:id="web">{run("web")}</w:hyperlink>'),
        paragraph(field('HYPERLINK "https://example.org/b"', "field")),
        paragraph(bookmark("costs", run("Table") + field("SEQ Table", "3")), properties=NEW_PAGE),
        paragraph("Figure", field("SEQ Figure")),
    ]
    links = [("web", "hyperlink", "https://example.org/a")]
    path = docx(tmp_path / "a.docx", "".join(body), links=links, styles=blue)
    shows = ["Costs 2 see Table 3 not 5 or ii of 2019-03-04 web field Table 3 Figure 1"]
    with pymupdf.open(stream=check(path, shows)) as pdf:
        assert {span["color"] for span in pdf[0].get_texttrace()} == {(0, 0, 0)}
        found = {
            pdf[0].get_text("words", clip=link["from"])[0][4]: link.get("uri", link.get("page"))
            for link in pdf[0].get_links()
        }
    wanted = {"Costs": 1, "Table": 1, "web": links[0][2], "field": "https://example.org/b"}
    assert wanted.items() <= found.items()


@pytest.mark.slow
def test_a_bound_control_shows_its_data(tmp_path):
    body = paragraph(control(BOUND_TO_TITLE, run("placeholder")))
    assert shown_in(convert(docx(tmp_path / "a.docx", body, title="Minutes")).pdf) == "Minutes"


def doc_with_an_ellipse(folder):
    """LibreOffice writes styles only in a text box, so the type of its shape is replaced."""
    text = (
        '<text:p>in <text:span text:style-name="Quiet">SECRETspan</text:span> it</text:p>'
        '<text:p text:style-name="Aside">SECRETparagraph</text:p><text:p text:style-name="Aside">'
        'SECRETtoo <text:span text:style-name="T">unhidden</text:span></text:p><text:p>end</text:p>'
    )
    body = (
        '<text:p><draw:frame text:anchor-type="paragraph" svg:width="12cm" svg:height="6cm">'
        f"<draw:text-box>{text}</draw:text-box></draw:frame></text:p>"
    )
    display = '<style:text-properties text:display="{}"/>'.format
    shared = style("Quiet", "text", display("none")) + style("Unseen", "paragraph", display("none"))
    shared += style("Aside", "paragraph", "", "Unseen")
    source = odf(folder / "a.odt", body, shared=shared, styles=style("T", "text", display("true")))
    path = saved_as(source, "doc")
    path.write_bytes(path.read_bytes().replace(b"\xa2\x0c\x0a\xf0", b"\x32\x00\x0a\xf0"))
    return path


@pytest.mark.slow
@needs_landlock
def test_text_that_a_style_hides_in_the_shapes_of_a_doc_file_stays_out(tmp_path):
    path = doc_with_an_ellipse(tmp_path)
    assert "SECRET" in everything_in(saved_as(path, "pdf").read_bytes())
    check(path, ["in it", "unhidden end"])

    # A fast save notes changes of format in the list of pieces, which here has one piece.
    content = bytearray(path.read_bytes())
    content[content.index(b"\x02\x10\0\0\0\0\0\0\0") + 19] = 0xB8
    path.write_bytes(content)
    with pytest.raises(DocumentError, match=r"fast saves.*save it as \.docx"):
        convert(path)


@pytest.mark.slow
@needs_landlock
@pytest.mark.parametrize("unseen", [b"\x00\x08", b"\x3c\x08"], ids=["deleted", "hidden"])
def test_unseen_text_in_the_shapes_of_a_doc_file_stays_out(tmp_path, unseen):
    """LibreOffice cannot write such text, so it writes struck text, whose property is replaced."""
    shape = (
        '<draw:custom-shape svg:width="5cm" svg:height="2cm"><text:p>in <text:span '
        'text:style-name="S">SECRET</text:span> it</text:p><draw:enhanced-geometry '
        'draw:type="ellipse"/></draw:custom-shape>'
    )
    body = f'<text:p><draw:g text:anchor-type="paragraph">{shape}{shape}</draw:g></text:p>'
    struck = style("S", "text", '<style:text-properties style:text-line-through-style="solid"/>')
    path = saved_as(odf(tmp_path / "a.odt", body, styles=struck), "doc")
    path.write_bytes(path.read_bytes().replace(b"\x37\x08\x01", unseen + b"\x01"))
    check(path, ["in it"])


@pytest.mark.slow
def test_hidden_drawings_and_deleted_paragraph_ends_and_cells_of_a_word_file_go(tmp_path):
    box = (
        '<w:r><w:pict><v:rect style="width:200pt;height:30pt;visibility:hidden"><v:textbox>'
        f"<w:txbxContent>{paragraph('SECRETbox')}</w:txbxContent></v:textbox></v:rect></w:pict></w:r>"
    )
    cells = f"<w:tc><w:tcPr><w:cellDel {BY}/></w:tcPr>{paragraph('SECRETcell')}</w:tc>"
    cells += f"<w:tc>{paragraph('cell')}</w:tc>"
    body = paragraph("one", properties=f"<w:rPr><w:del {BY}/></w:rPr>") + paragraph("line", box)
    body += (
        f"<w:tbl><w:tblGrid><w:gridCol w:w='4000'/></w:tblGrid><w:tr>{cells}</w:tr></w:tbl><w:p/>"
    )
    with pymupdf.open(stream=check(docx(tmp_path / "a.docx", body), ["cell"])) as document:
        assert "one line" in document[0].get_text()
