"""Hidden and deleted shapes stay out in each format, and so does text that was changed twice."""

import pytest

from offices import (
    check,
    docx,
    everything_in,
    needs_landlock,
    needs_libreoffice,
    odf,
    paragraph,
    saved_as,
    style,
)
from older_offices import (
    DELETED,
    HIDDEN,
    INSERTED,
    format_runs,
    hide_first_group,
    hide_shapes,
    hide_text_boxes,
)

pytestmark = [needs_libreoffice, pytest.mark.slow]

FLOATING = 'text:anchor-type="char"'
UNSEEN = 'xmlns:more="http://openoffice.org/2010/draw" more:display="none"'


def _place(top):
    return f'svg:x="1cm" svg:y="{top}cm" svg:width="7cm" svg:height="1cm"'


def oval(text, top, attributes=""):
    return (
        f"<draw:custom-shape {_place(top)} {attributes}><text:p>{text}</text:p>"
        '<draw:enhanced-geometry draw:type="ellipse"/></draw:custom-shape>'
    )


def box(text, top, attributes=""):
    return (
        f"<draw:frame {_place(top)} {attributes}><draw:text-box><text:p>{text}</text:p>"
        "</draw:text-box></draw:frame>"
    )


def shapes(hiding, attributes=""):
    """A group with a group in it, a shape, and one in a group that shows."""
    inner = f"<draw:g>{oval('SECRETb', 2)}{oval('SECRETc', 3)}</draw:g>"
    return (
        f"<draw:g {hiding.format(1)} {attributes}>{oval('SECRETa', 1)}{inner}</draw:g>"
        f"{oval('SECRETd', 4, f'{hiding.format(2)} {attributes}')}"
        f"<draw:g {attributes}>{oval('grouped', 5)}{oval('SECRETe', 6, hiding.format(3))}</draw:g>"
    )


def sheet(drawn, rows=""):
    return (
        f'<table:table table:name="A"><table:shapes>{drawn}</table:shapes><table:table-row>'
        f"<table:table-cell><text:p>cell</text:p></table:table-cell></table:table-row>{rows}"
        "</table:table>"
    )


@needs_landlock
def test_hidden_groups_and_shapes_of_a_ppt_file_stay_out(tmp_path):
    path = saved_as(odf(tmp_path / "a.odp", f"<draw:page>{shapes(UNSEEN)}</draw:page>"), "ppt")
    assert "SECRETb" in everything_in(saved_as(path, "pdf").read_bytes())
    hide_first_group(path)
    check(path, ["grouped"])


@needs_landlock
def test_hidden_groups_and_shapes_of_an_xls_file_stay_out(tmp_path):
    path = saved_as(odf(tmp_path / "a.ods", sheet(shapes('draw:name="Hide{}"'))), "xls")
    hide_shapes(path, "Workbook")
    check(path, ["cell", "grouped"])


@needs_landlock
def test_hidden_groups_shapes_and_text_boxes_of_a_doc_file_stay_out(tmp_path):
    drawn = shapes('draw:name="Hide{}"', FLOATING) + box("SECRETbox", 7, FLOATING)
    path = saved_as(odf(tmp_path / "a.odt", f"<text:p>text{drawn}</text:p>"), "doc")
    hide_shapes(path, "1Table")
    hide_text_boxes(path)
    check(path, ["text", "grouped"])


@needs_landlock
def test_a_doc_file_s_shapes_go_with_their_anchors_and_text_with_its_last_change(tmp_path):
    marked = '<text:span text:style-name="S">{}</text:span>'.format
    body = (
        f"<text:p>one {marked('SECRETfirst')} two {marked('SECRETsecond')} three</text:p><text:p>"
        f"h{oval('SECRETa', 2, FLOATING)}h{box('SECRETb', 3, FLOATING)}"
        f"d{oval('SECRETc', 4, FLOATING)}d{box('SECRETd', 5, FLOATING)}"
        f"s{box('boxed', 6, FLOATING)}</text:p>"
    )
    struck = style("S", "text", '<style:text-properties style:text-line-through-style="solid"/>')
    path = saved_as(odf(tmp_path / "a.odt", body, styles=struck), "doc")
    format_runs(path, "SECRETfirst", DELETED + INSERTED)
    format_runs(path, "SECRETsecond", INSERTED + DELETED)
    format_runs(path, "(?<=h)\x08", HIDDEN)
    format_runs(path, "(?<=d)\x08", DELETED)
    check(path, ["one two three", "hhdds", "boxed"])


@needs_landlock
def test_an_rtf_file_s_hidden_shapes_and_deletions_in_notes_and_fields_stay_out(tmp_path):
    def shape(text, is_hidden):
        return (
            r"{\shp{\*\shpinst\shpleft0\shptop900\shpright6000\shpbottom1900{\sp{\sn shapeType}"
            rf"{{\sv 202}}}}{{\sp{{\sn fHidden}}{{\sv {is_hidden}}}}}{{\shptxt {text}\par}}}}}}"
        )

    (path := tmp_path / "a.rtf").write_text(
        rf"{{\rtf1 one {shape('SECRETbox', 1)}{shape('boxed', 0)}"
        r"{\revised\deleted SECRETtwice}\chftn{\*\footnote\chftn noted {\deleted SECRETnote}}"
        r"{\field{\*\fldinst{\deleted MACROBUTTON None SECRETbutton}}{\fldrslt}} "
        r'{\field{\*\fldinst HYPERLINK "https://example.org/{\deleted SECRETold}new"}'
        r"{\fldrslt link}}\par}"
    )
    check(path, ["one", "boxed", "noted", "link"])


def test_an_odt_file_s_shapes_are_hidden_with_the_text_in_which_they_are_anchored(tmp_path):
    hidden = '<text:span text:style-name="H">SECRETtext</text:span>'
    whole = 'text:anchor-type="paragraph"'
    body = (
        f"<text:p>one {hidden}{box('SECRETf', 7, FLOATING)}{hidden}{shapes(UNSEEN, FLOATING)}"
        f"</text:p><text:p>{box('SECRETg', 8, whole)}{hidden}</text:p>"
        f"<text:p>{box('boxed', 9, whole)}{hidden}two</text:p>"
    )
    hides = style("H", "text", '<style:text-properties text:display="none"/>')
    check(odf(tmp_path / "a.odt", body, styles=hides), ["one", "two", "boxed", "grouped"])


def test_an_ods_file_s_hidden_shapes_and_closed_groups_of_rows_stay_out(tmp_path):
    link = '<draw:a xlink:href="https://example.org/SECRETlink" xlink:type="simple">{}</draw:a>'
    rows = (
        '<table:table-row-group table:display="false"><table:table-row><table:table-cell>'
        "<text:p>SECRETrow</text:p></table:table-cell></table:table-row></table:table-row-group>"
    )
    drawn = shapes(UNSEEN) + link.format(box("SECRETbox", 7, UNSEEN))
    check(odf(tmp_path / "a.ods", sheet(drawn, rows)), ["cell", "grouped"])


def test_a_docx_file_s_older_shape_is_hidden_however_its_style_is_spaced(tmp_path):
    shape = (
        '<w:r><w:pict><v:rect style="width:200pt; height:30pt; visibility: hidden"><v:textbox>'
        f"<w:txbxContent>{paragraph('SECRETbox')}</w:txbxContent></v:textbox></v:rect></w:pict></w:r>"
    )
    check(docx(tmp_path / "a.docx", paragraph("text", shape)), ["text"])
