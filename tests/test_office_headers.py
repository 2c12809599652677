"""Word's fields that give each page its own header or footer."""

import re
import struct
import zipfile

import pymupdf
import pytest

from offices import (
    VANISH,
    archive,
    check,
    deleted,
    docx,
    field,
    needs_landlock,
    needs_libreoffice,
    odf,
    paragraph,
    run,
    saved_as,
    style,
)
from older_offices import stream_of
from screennet.documents.office.conversion import convert
from screennet.errors import DocumentError

pytestmark = [needs_libreoffice, pytest.mark.slow]

ENDINGS = ["docx", *(pytest.param(x, marks=needs_landlock) for x in ("doc", "rtf"))]
NEW_PAGE, HEADING = "<w:pageBreakBefore/>", '<w:pStyle w:val="H"/>'
STYLES = (
    '<w:style w:type="paragraph" w:styleId="H"><w:name w:val="heading 1"/><w:pPr><w:numPr>'
    '<w:numId w:val="1"/></w:numPr><w:outlineLvl w:val="0"/></w:pPr></w:style>'
    '<w:style w:type="character" w:styleId="T"><w:name w:val="Key term"/></w:style>'
)
NUMBERING = (
    '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt '
    'w:val="decimal"/><w:pStyle w:val="H"/><w:lvlText w:val="%1."/></w:lvl></w:abstractNum>'
    '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
)


def in_format(path, ending):
    return path if ending == "docx" else saved_as(path, ending)


def bracketed(pdf):
    with pymupdf.open(stream=pdf) as document:
        texts = (page.get_text(sort=True) for page in document)
        return [[" ".join(x.split()) for x in re.findall(r"\[(.*?)\]", text)] for text in texts]


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_page_s_header_has_the_heading_that_word_would_give_it(tmp_path, ending):
    term = '<w:rStyle w:val="T"/>'
    body = [
        paragraph("Cover"),
        paragraph(
            "Costs", run("SECRETa", VANISH), deleted("SECRETb"), properties=HEADING + NEW_PAGE
        ),
        paragraph("on", run("harbour", term), run("tolls", f"{term}<w:b/>"), "paid " * 1300),
        paragraph("more", properties=NEW_PAGE),
        paragraph("Risks", properties=HEADING),
        paragraph("Plans", properties=HEADING),
        paragraph("last", properties=NEW_PAGE),
        paragraph("on", run("wages", term)),
    ]
    number, title = field(r"STYLEREF 1 \n", "9"), field('STYLEREF "Heading 1"', "Plans")
    last = field(r'STYLEREF "Überschrift 1" \l \* Upper', "PLANS")
    path = docx(
        tmp_path / "a.docx",
        "".join(body),
        styles=STYLES,
        numbering=NUMBERING,
        header=paragraph("[", number, title, run("]")),
        footer=paragraph("[", last, field('STYLEREF "Key term"', "wages"), run("]")),
    )
    pdf = check(in_format(path, ending), ["Cover"])
    assert [[x.replace(" ", "") for x in page] for page in bracketed(pdf)] == [
        *[["4Costs", "COSTSharbourtolls"]] * 3,
        ["5Risks", "PLANSharbourtolls"],
        ["6Plans", "PLANSwages"],
    ]
    with pymupdf.open(stream=pdf) as document:
        assert [title.split()[-1] for _, title, _ in document.get_toc()] == [
            "Costs",
            "Risks",
            "Plans",
        ]


def test_a_real_file_that_names_its_template_gets_them_too(corpus, tmp_path):
    """If LibreOffice were told of the template, its search for it would not end."""
    with zipfile.ZipFile(corpus / "office" / "word_sample.docx") as file:
        parts = {name: file.read(name) for name in file.namelist()}
    end = paragraph("[", field("STYLEREF 2", "Saved"), "]") + "</w:ftr>"
    parts = {name: x.replace(b"</w:ftr>", end.encode()) for name, x in parts.items()}
    [[heading]] = bracketed(convert(archive(tmp_path / "a.docx", parts)).pdf)[1:]
    assert heading.endswith("s eat")


def test_a_later_libreoffice_s_field_for_it_changes_too(tmp_path):
    reference = '<loext:style-ref text:ref-name="Part">Risks</loext:style-ref>'
    master = (
        '<style:master-page style:name="Standard" style:page-layout-name="A4"><style:header>'
        f"<text:p>[{reference}]</text:p></style:header></style:master-page>"
    )
    starts_page = (
        '<style:paragraph-properties fo:break-before="page" '
        'xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"/>'
    )
    body = "".join(f'<text:p text:style-name="Part">{x}</text:p>' for x in ("Costs", "Risks"))
    part = style("Part", "paragraph", starts_page)
    path = odf(tmp_path / "a.odt", body, shared=part, masters=master)
    assert bracketed(convert(path).pdf) == [["Costs"], ["Risks"]]


def test_a_footer_counts_its_own_section_s_pages(tmp_path):
    section = '<w:sectPr><w:footerReference w:type="default" r:id="footer"/></w:sectPr>'
    body = paragraph("letter", properties=section) + paragraph("annex")
    body += paragraph("more", properties=NEW_PAGE)
    footer = paragraph("[", field("SECTIONPAGES", "7"), field("STYLEREF Unused", "kept"), "]")
    path = docx(tmp_path / "a.docx", body, footer=footer)
    pdf = convert(path).pdf
    assert bracketed(pdf) == [["1kept"], ["2kept"], ["2kept"]]
    assert convert(path).pdf == pdf


@pytest.mark.parametrize("ending", ["docx", pytest.param("rtf", marks=needs_landlock)])
def test_a_footer_that_is_worked_out_from_its_page_s_number_is_refused(tmp_path, ending):
    def made(pages):
        if ending == "docx":
            formula = f"<w:r><w:instrText>= 1 + </w:instrText></w:r>{field('PAGE', '1')}"
            body = paragraph("one", properties=NEW_PAGE) * pages
            return docx(tmp_path / "a.docx", body, footer=paragraph(field(formula, "2")))
        (path := tmp_path / "a.rtf").write_text(
            r"{\rtf1{\footer{\field{\*\fldinst = 1 + {\field{\*\fldinst PAGE}{\fldrslt 1}}}"
            r"{\fldrslt 2}}\par}" + r"\page ".join([r"one\par "] * pages) + "}"
        )
        return path

    check(made(1), ["one", "2"])
    with pytest.raises(DocumentError, match=r"worked out from the page.*export it to PDF"):
        convert(made(2))


@needs_landlock
def test_such_a_footer_is_refused_in_a_doc_file(tmp_path):
    """LibreOffice cannot write one field inside another, so the list of their marks is changed."""
    footer = paragraph(field("SECTIONPAGES", "2"), field("PAGE", "1"))
    body = paragraph("one") + paragraph("two", properties=NEW_PAGE)
    path = saved_as(docx(tmp_path / "a.docx", body, footer=footer), "doc")
    with stream_of(path, "WordDocument") as document, stream_of(path, "1Table") as table:
        end = sum(struct.unpack_from("<II", document, 0x122))
        table[end - 12 : end] = b"\x13\x07\x13\x21\x14\xff\x15\x80\x14\xff\x15\x80"
    with pytest.raises(DocumentError, match="worked out from the page"):
        convert(path)
