"""What an Office file's PDF shows. Every word that must stay out of it starts with SECRET."""

import re
import zipfile

import pymupdf
import pytest

from offices import (
    BY,
    VANISH,
    cell,
    check,
    deleted,
    docx,
    everything_in,
    field,
    needs_landlock,
    needs_libreoffice,
    odf,
    paragraph,
    picture,
    place,
    pptx,
    relations,
    run,
    saved_as,
    shown_in,
    style,
    text_box,
    xlsx,
    xml,
)
from screennet.documents.office.conversion import convert
from screennet.documents.office.refusals import NoLibreOfficeError

pytestmark = needs_libreoffice


def word_file(folder):
    def row(text, properties=""):
        return f"<w:tr><w:trPr>{properties}</w:trPr><w:tc>{paragraph(text)}</w:tc></w:tr>"

    def note(number):
        return f'<w:r><w:footnoteReference w:id="{number}"/></w:r>'

    box = (
        '<w:r><w:pict><v:rect style="width:200pt;height:30pt"><v:textbox><w:txbxContent>'
        f"{paragraph('boxed', deleted('SECRETbox'))}</w:txbxContent></v:textbox></v:rect>"
        "</w:pict></w:r>"
    )
    heading = '<w:pStyle w:val="Heading1"/>'
    body = [
        paragraph("Minutes", run("SECRETheading", VANISH), deleted("SECRETa"), properties=heading),
        paragraph("SECRETstyle", properties='<w:pStyle w:val="Aside"/>'),
        paragraph("kept", deleted("SECRETdeleted"), f"<w:ins {BY}>{run('inserted')}</w:ins>"),
        paragraph(
            f"<w:moveFrom {BY}>{run('SECRETmoved')}</w:moveFrom>",
            f"<w:moveTo {BY}>{run('arrived')}</w:moveTo>",
            run("SECRETcharacters", '<w:rStyle w:val="Quiet"/>'),
            '<w:r><w:commentReference w:id="0"/></w:r>',
        ),
        paragraph(f"<w:del {BY}>{note(2)}</w:del>", "noted", note(3)),
        "<w:tbl><w:tblGrid><w:gridCol w:w='4000'/></w:tblGrid>"
        f"{row('row')}{row(deleted('SECRETrow'), f'<w:del {BY}/>')}</w:tbl>",
        paragraph(box),
        paragraph("on", field("DATE", "04/03/2019"), "in", field(r"FILENAME \p", "first.docx")),
        paragraph(f'<w:fldSimple w:instr="TIME">{run("05:06")}</w:fldSimple>'),
        paragraph("page", field("PAGE", "77")),
    ]
    styles = (
        '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/>'
        '<w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style>'
        '<w:style w:type="paragraph" w:styleId="Unseen"><w:name w:val="Unseen"/>'
        f'<w:basedOn w:val="Heading1"/><w:rPr>{VANISH}</w:rPr></w:style>'
        '<w:style w:type="paragraph" w:styleId="Aside"><w:name w:val="Aside"/>'
        '<w:basedOn w:val="Unseen"/></w:style>'
        '<w:style w:type="character" w:styleId="Quiet"><w:name w:val="Quiet"/>'
        f"<w:rPr>{VANISH}</w:rPr></w:style>"
    )
    return docx(
        folder / "a.docx",
        "".join(body),
        title="Minutes SECRETheading",
        styles=styles,
        header=paragraph("header", deleted("SECRETheader"), field("DATE", "March")),
        footnotes='<w:footnote w:type="separator" w:id="0"><w:p/></w:footnote>'
        '<w:footnote w:type="continuationSeparator" w:id="1"><w:p/></w:footnote>'
        f'<w:footnote w:id="2">{paragraph("SECRETnote")}</w:footnote>'
        f'<w:footnote w:id="3">{paragraph("footnote", deleted("SECRETinnote"))}</w:footnote>',
        comments=f'<w:comment w:id="0" w:author="SECRETb">{paragraph("SECRETcomment")}</w:comment>',
    )


WORD_SHOWS = (
    *("Minutes", "kept inserted", "arrived", "noted", "row", "boxed", "header", "footnote"),
    *("page 1", "March", "on 04/03/2019 in first.docx", "05:06"),
)


def excel_file(folder):
    rows = (
        f'<row r="1">{cell("A1", "Budget")}{cell("B1", "SECRETcolumn")}{cell("C1", "total")}</row>'
        f'<row r="2" hidden="1">{cell("A2", "SECRETrow")}</row>'
        '<row r="4"><c r="A4"><f>RAND()</f><v>0.125</v></c>'
        '<c r="C4"><f>YEAR(NOW())</f><v>2018</v></c>'
        '<c r="D4" t="str"><f>CELL("filename")</f><v>first.xlsx</v></c>'
        '<c r="E4" t="b"><f>RAND()&gt;2</f><v>1</v></c></row>'
    )
    first = (
        '<cols><col min="2" max="2" width="20" hidden="1"/></cols>'
        f'<sheetData>{rows}</sheetData><pageSetup cellComments="atEnd"/>'
        "<headerFooter><oddHeader>&amp;Cprinted &amp;9&amp;D [&amp;Z&amp;F]</oddHeader>"
        "</headerFooter>"
    )
    comments = (
        "<authors><author>SECRETauthor</author></authors><commentList>"
        '<comment ref="A1" authorId="0"><text><t>SECRETcomment</t></text></comment></commentList>'
    )
    return xlsx(
        folder / "a.xlsx",
        {"Shown": first, "SECRETname": f"<sheetData><row>{cell('A1', 'SECRET')}</row></sheetData>"},
        workbook='<definedNames><definedName name="_xlnm.Print_Area" localSheetId="1">'
        "SECRETname!$A$1:$B$2</definedName></definedNames>",
        parts={
            "xl/_rels/sheet1.xml.rels": relations(("c", "comments", "comments.xml")),
            "xl/comments.xml": xml("comments", comments),
        },
    )


def powerpoint_file(folder):
    title = '<p:ph type="title"/>'
    date = '<a:fld id="{1}" type="datetime1"><a:rPr/><a:t>3/4/2019</a:t></a:fld>'
    shown = text_box("Agenda", placeholder=title) + text_box(date, top=2)
    return pptx(
        folder / "a.pptx",
        [
            text_box("SECRETslide", placeholder=title),
            shown + text_box("SECRETshape", top=4, attributes='hidden="1"'),
        ],
        hidden=[1],
        notes="SECRETnotes",
        title="SECRETslide",
    )


COMMENT = (
    "<office:annotation office:display='true'><text:p>SECRETcomment</text:p></office:annotation>"
)
DATE = '<text:date text:date-value="2019-03-04">4 March</text:date>'


def writer_file(folder):
    def deletion(name, content):
        return (
            f'<text:changed-region text:id="{name}"><text:deletion><office:change-info>'
            "<dc:creator>SECRETauthor</dc:creator><dc:date>2019-01-01T00:00:00</dc:date>"
            f"</office:change-info>{content}</text:deletion></text:changed-region>"
        )

    body = (
        f"<text:tracked-changes>{deletion('a', '<text:p>SECRETdeleted</text:p>')}"
        f"{deletion('b', '')}</text:tracked-changes>"
        '<text:h text:outline-level="1">Minutes <text:span text:style-name="T">SECRETheading'
        '</text:span></text:h><text:h text:outline-level="1" text:style-name="P">SECRETa</text:h>'
        f'<text:p>kept <text:change text:change-id="a"/>too{COMMENT}</text:p>'
        '<text:p>before <text:span><text:change-start text:change-id="b"/>SECRETb</text:span>'
        "SECRETc</text:p><text:p>SECRETd</text:p>"
        '<text:p>SECRETe<text:span>SECRETf<text:change-end text:change-id="b"/>after</text:span>'
        ' that</text:p><text:section text:name="s" text:display="none">'
        '<text:h text:outline-level="1">SECRETsection</text:h></text:section>'
        '<text:p><text:hidden-text text:condition="ooow:1" text:string-value="SECRETfield" '
        'text:is-hidden="true"/></text:p>'
        f'<text:p>on {DATE} in <text:file-name text:display="full">first.odt</text:file-name>'
        "</text:p>"
    )
    hides = '<style:text-properties text:display="none"/>'
    own = style("T", "text", hides) + style("P", "paragraph", "", "Unseen")
    return odf(folder / "a.odt", body, styles=own, shared=style("Unseen", "paragraph", hides))


def calc_file(folder):
    def text(content):
        return f"<table:table-cell><text:p>{content}</text:p></table:table-cell>"

    body = (
        '<table:table table:name="Shown"><table:table-column/>'
        '<table:table-column table:visibility="collapse"/><table:table-column/>'
        f"<table:table-row>{text('Budget')}{text('SECRETcolumn')}"
        '<table:table-cell table:formula="of:=RAND()" office:value-type="float" '
        f'office:value="0.125">{COMMENT}</table:table-cell>'
        '<table:table-cell table:formula="of:=YEAR(TODAY())"/></table:table-row>'
        f'<table:table-row table:visibility="collapse">{text("SECRETrow")}</table:table-row>'
        '</table:table><table:table table:name="SECRETname" table:style-name="H" '
        'table:print-ranges="SECRETname.A1:SECRETname.B2">'
        f"<table:table-row>{text('SECRETsheet')}</table:table-row></table:table>"
    )
    styles = style("H", "table", '<style:table-properties table:display="false"/>')
    return odf(folder / "a.ods", body, styles=styles)


def frame(text, top=1, attributes=""):
    return (
        f'<draw:frame svg:x="1cm" svg:y="{top}cm" svg:width="9cm" svg:height="1cm" {attributes}>'
        f"<draw:text-box><text:p>{text}</text:p></draw:text-box></draw:frame>"
    )


def impress_file(folder):
    body = (
        f'<draw:page draw:name="SECRETname" draw:style-name="H">{frame("SECRETslide")}</draw:page>'
        f"<draw:page>{frame('Agenda')}{frame(DATE, 3)}{COMMENT}"
        f"<presentation:notes>{frame('SECRETnotes')}</presentation:notes></draw:page>"
    )
    hides = '<style:drawing-page-properties presentation:visibility="hidden"/>'
    return odf(folder / "a.odp", body, styles=style("H", "drawing-page", hides))


def draw_file(folder):
    shapes = frame("Plan") + frame("SECRETlayer", 3, 'draw:layer="drafts"')
    layers = (
        '<draw:layer-set><draw:layer draw:name="drafts" draw:display="printer"/></draw:layer-set>'
    )
    return odf(folder / "a.odg", f"<draw:page>{shapes}{COMMENT}</draw:page>", masters=layers)


def rtf_file(folder):
    (folder / "a.rtf").write_text(
        r"{\rtf1{\*\revtbl{Unknown;}{SECRETauthor;}}{\header header {\deleted\revauthdel1 SECRETa}}"
        r"\pard\outlinelevel0 Minutes {\v SECRETheading}\par\pard kept {\deleted\revauthdel1 "
        r"SECRETdeleted}{\revised\revauth1 inserted}{\*\atnauthor SECRETb}\chatn"
        r"{\*\annotation SECRETcomment}\par on {\field{\*\fldinst {\b  DATE \\@ yyyy}}"
        r"{\fldrslt 2019}} in {\field{\*\fldinst FILENAME \\p}{\fldrslt first.rtf}} "
        r"page {\field{\*\fldinst PAGE}{\fldrslt 77}} {\mvf SECRETmoved}{\mvt arrived}"
        r"{\shp{\*\shpinst\shpleft0\shptop900\shpright6000\shpbottom2900{\sp{\sn shapeType}{\sv 3}}"
        r"{\shptxt\pard oval \deleted SECRETc\deleted0 too{\v SECRET\u233?}\par}}}\par}"
    )
    return folder / "a.rtf"


@pytest.mark.parametrize(
    ("make", "shows"),
    [
        (word_file, WORD_SHOWS),
        (excel_file, ["Budget total", "0.125 2018 first.xlsx", "printed 2019-03-04 []"]),
        (powerpoint_file, ["Agenda", "3/4/2019"]),
        (writer_file, ["Minutes kept too before after that on 4 March in first.odt"]),
        (calc_file, ["Budget", "0.125 2019"]),
        (impress_file, ["Agenda 4 March"]),
        (draw_file, ["Plan"]),
        pytest.param(
            rtf_file,
            ["header", "Minutes kept inserted on 2019 in first.rtf page 1 arrived", "oval"],
            marks=needs_landlock,
        ),
    ],
)
def test_only_what_was_shown_when_it_was_saved_is_in_the_pdf(tmp_path, make, shows):
    pdf = check(make(tmp_path), shows)
    with pymupdf.open(stream=pdf) as document:
        assert document.page_count == 1
        assert document.xref_get_key(document.pdf_catalog(), "StructTreeRoot")[0] != "null"
        assert document.metadata["creationDate"] == document.metadata["modDate"] == ""


@pytest.mark.slow
@pytest.mark.parametrize("make", [word_file, excel_file, powerpoint_file, writer_file, rtf_file])
def test_libreoffice_by_itself_would_give_secrets_away(tmp_path, make):
    assert "SECRET" in everything_in(saved_as(make(tmp_path), "pdf").read_bytes())


@pytest.mark.slow
@needs_landlock
@pytest.mark.parametrize(
    ("make", "ending", "shows"),
    [
        (word_file, "doc", WORD_SHOWS[:-3]),
        (word_file, "odt", WORD_SHOWS[:-3]),
        (excel_file, "xls", ["Budget total", "printed 2019-03-04 []"]),
        (excel_file, "ods", ["Budget total", "printed 2019-03-04 []"]),
        (powerpoint_file, "ppt", ["Agenda"]),
    ],
)
def test_other_formats_hide_as_much(tmp_path, make, ending, shows):
    check(saved_as(make(tmp_path), ending), shows)


@pytest.mark.slow
@needs_landlock
def test_older_formats_show_the_results_that_they_were_saved_with(tmp_path):
    """The files are saved with their folder's name and with random numbers, which must stay."""
    sources = tmp_path / "before"
    body = '<text:p><text:file-name text:display="full"/> <text:time/></text:p>'
    older = saved_as(odf(sources / "a.odt", body), "doc")
    assert "before/a.odt" in shown_in(convert(older).pdf).replace(" ", "")

    formulas = ("7*RAND()", '"text"&amp;RAND()', "1/0", "RAND()&lt;2", '""', "6*7")
    rows = "".join(f"<row><c><f>{formula}</f></c></row>" for formula in formulas)
    sheet = f'<cols><col min="1" max="1" width="40"/></cols><sheetData>{rows}</sheetData>'
    older = saved_as(xlsx(sources / "b.xlsx", {"A": sheet, "B": sheet}), "xls")
    shown = shown_in(convert(older).pdf)
    assert len(re.findall(r"\d\.\d+ text0\.\d+ #DIV/0! (?:TRUE|1) 42", shown)) == 2, shown
    assert re.search(r"text0\.\d+", shown)[0].encode() in older.read_bytes().replace(b"\0", b"")


@pytest.mark.slow
def test_a_row_or_column_of_no_size_is_hidden(tmp_path):
    sheet = (
        '<cols><col min="2" max="2" width="0" customWidth="1"/></cols><sheetData>'
        f'<row r="1">{cell("A1", "Budget")}{cell("B1", "SECRETcolumn")}</row>'
        f'<row r="2" ht="0" customHeight="1">{cell("A2", "SECRETrow")}</row></sheetData>'
    )
    check(xlsx(tmp_path / "a.xlsx", {"A": sheet}), ["Budget"])


def test_formulas_saved_without_true_results_are_worked_out_alike_each_time(tmp_path, monkeypatch):
    formulas = ("6*7", "YEAR(NOW())", 'LEN("NOW()")&amp;CELL("filename")', "RAND()", "1234.5")
    cells = "".join(f"<c><f>{formula}</f><v>0</v></c>" for formula in formulas)
    sheets = {"A": f"<sheetData><row>{cells}</row></sheetData>"}
    path = xlsx(tmp_path / "a.xlsx", sheets, workbook='<calcPr fullCalcOnLoad="1"/>')
    pdf = convert(path).pdf
    assert re.search(r"42 2019 ?5 0\.\d+ 1234\.5", shown_in(pdf)), shown_in(pdf)

    for name, value in {"TZ": "Asia/Tokyo", "LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"}.items():
        monkeypatch.setenv(name, value)
    assert convert(path.rename(tmp_path / "another name")).pdf == pdf


@pytest.mark.slow
def test_a_title_that_shows_and_links_to_the_web_are_kept(tmp_path):
    links = [
        ("web", "hyperlink", "https://example.org/a"),
        ("file", "hyperlink", "file:SECRET.doc"),
    ]
    styled = '<w:rStyle w:val="Hyperlink"/>'
    body = paragraph(
        *(f'<w:hyperlink r:id="{x}">{run(x, styled)}</w:hyperlink>' for x, *_ in links)
    )
    styles = (
        '<w:style w:type="character" w:styleId="Hyperlink"><w:name w:val="Hyperlink"/></w:style>'
    )
    path = docx(tmp_path / "a.docx", body, links=links, title="Web, file", styles=styles)
    pdf = check(path, ["web file"])
    assert "Web, file" in everything_in(pdf)
    assert "https://example.org/a" in everything_in(pdf)


@pytest.mark.slow
def test_an_equation_is_never_lost_in_silence(tmp_path):
    body = paragraph("so", "<m:oMath><m:r><m:t>4711</m:t></m:r></m:oMath>")
    try:
        outcome = shown_in(convert(docx(tmp_path / "a.docx", body)).pdf)
    except NoLibreOfficeError as error:
        outcome = str(error)
    assert "4711" in outcome or "needs LibreOffice Math" in outcome


@pytest.mark.slow
def test_templates_and_files_with_macros_are_converted(tmp_path):
    sheets = {"A": f"<sheetData><row>{cell('A1', 'Hello')}</row></sheetData>"}
    usual = "openxmlformats-officedocument"
    for path in (
        docx(tmp_path / "a.docm", paragraph("Hello"), kind="ms-word.document.macroEnabled"),
        docx(tmp_path / "a.dotx", paragraph("Hello"), kind=f"{usual}.wordprocessingml.template"),
        xlsx(tmp_path / "a.xltm", sheets, kind="ms-excel.template.macroEnabled"),
        pptx(tmp_path / "a.ppsx", [text_box("Hello")], kind=f"{usual}.presentationml.slideshow"),
        pptx(tmp_path / "a.potm", [text_box("Hello")], kind="ms-powerpoint.template.macroEnabled"),
        odf(tmp_path / "a.ott", "<text:p>Hello</text:p>"),
    ):
        check(path, ["Hello"])


@pytest.mark.slow
def test_names_of_files_and_titles_off_a_slide_are_not_in_tags_or_bookmarks(tmp_path):
    def described(text, top):
        return (
            f'<p:pic><p:nvPicPr><p:cNvPr id="{top + 2}" name="" descr="{text}"/><p:cNvPicPr/>'
            '<p:nvPr/></p:nvPicPr><p:blipFill><a:blip r:embed="picture"/></p:blipFill>'
            f"<p:spPr>{place(top)}</p:spPr></p:pic>"
        )

    title = '<p:ph type="title"/>'
    slides = [
        text_box("Agenda", placeholder=title) + described(r"C:\SECRETfolder\a.PNG", 2),
        text_box("SECRETtitle", top=30, placeholder=title) + described("Grey specks", 2),
    ]
    path = pptx(tmp_path / "a.pptx", slides, links=[("picture", "image", "a.png")])
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("ppt/a.png", picture())
    pdf = check(path, ["Agenda"])
    assert "Grey specks" in everything_in(pdf)
    with pymupdf.open(stream=pdf) as document:
        assert document.get_toc() == [[1, "Agenda", 1], [1, "Page 2", 2]]
