"""What a workbook's PDF shows of its formulas, pivot tables and shapes."""

import shutil
import struct

import pytest

from offices import (
    cell,
    check,
    needs_landlock,
    needs_libreoffice,
    relations,
    saved_as,
    shown_in,
    with_replaced,
    xlsx,
    xml,
)
from older_offices import change_records, stream_of
from screennet.documents.office.conversion import convert
from screennet.errors import DocumentError

pytestmark = needs_libreoffice

FORMULA, FORMULA_TEXT, LABEL, ROW = 0x0006, 0x0207, 0x00FD, 0x0208  # an .xls file's records
BY_A_SCRIPT = '<calcPr fullCalcOnLoad="1"/>'
WIDE = '<cols><col min="1" max="9" width="16"/></cols>'


def rows(*lines):
    cells = (
        "".join(cell(f"{column}{number}", text) for column, text in zip("AB", line, strict=True))
        for number, line in enumerate(lines, 1)
    )
    return f"{WIDE}<sheetData>{''.join(f'<row>{x}</row>' for x in cells)}</sheetData>"


def with_pivot_table(folder, name="SECRETname"):
    """It was last refreshed when the name in its source was Ann."""
    fields = (
        '<cacheField name="Who"><sharedItems><s v="Ann"/></sharedItems></cacheField>'
        '<cacheField name="Grade"><sharedItems/></cacheField>'
    )
    cache = (
        '<cacheSource type="worksheet"><worksheetSource ref="A1:B2" sheet="SECRETdata"/>'
        f"</cacheSource><cacheFields>{fields}</cacheFields>"
    )
    table = (
        '<location ref="A1:B3" firstHeaderRow="1" firstDataRow="1" firstDataCol="1"/><pivotFields>'
        '<pivotField axis="axisRow"><items><item x="0"/></items></pivotField>'
        '<pivotField dataField="1"/></pivotFields><rowFields><field x="0"/></rowFields>'
        '<dataFields><dataField name="Count" fld="1" subtotal="count"/></dataFields>'
    )
    sheets = {
        "Pivot": rows(("Who", "Count"), ("Ann", "1"), ("Total", "1")),
        "SECRETdata": rows(("Who", "Grade"), (name, "SECRETgrade")),
    }
    parts = {
        "xl/_rels/workbook.xml.rels": relations(
            *((f"s{n}", "worksheet", f"sheet{n}.xml") for n in (1, 2)),
            ("cache", "pivotCacheDefinition", "cache.xml"),
        ),
        "xl/cache.xml": xml("pivotCacheDefinition", cache),
        "xl/_rels/sheet1.xml.rels": relations(("pivot", "pivotTable", "pivot.xml")),
        "xl/pivot.xml": xml("pivotTableDefinition", table, 'name="P" cacheId="1"'),
    }
    caches = '<pivotCaches><pivotCache cacheId="1" r:id="cache"/></pivotCaches>'
    return xlsx(folder / "a.xlsx", sheets, workbook=caches, parts=parts)


def with_shapes(folder):
    def box(text, left, top, right, bottom):
        start, end = (
            f"<xdr:col>{column}</xdr:col><xdr:colOff>0</xdr:colOff>"
            f"<xdr:row>{row}</xdr:row><xdr:rowOff>0</xdr:rowOff>"
            for column, row in ((left, top), (right, bottom))
        )
        return (
            f"<xdr:twoCellAnchor><xdr:from>{start}</xdr:from><xdr:to>{end}</xdr:to><xdr:sp>"
            f'<xdr:nvSpPr><xdr:cNvPr id="{top + 2}" name="" descr="{text}"/><xdr:cNvSpPr/>'
            '</xdr:nvSpPr><xdr:spPr><a:prstGeom prst="rect"/></xdr:spPr><xdr:txBody><a:bodyPr/>'
            f"<a:p><a:r><a:t>{text}</a:t></a:r></a:p></xdr:txBody></xdr:sp><xdr:clientData/>"
            "</xdr:twoCellAnchor>"
        )

    boxes = box("SECRETrows", 0, 2, 3, 4) + box("SECRETcolumns", 4, 5, 6, 7)
    sheet = (
        '<cols><col min="5" max="6" width="9" hidden="1"/></cols><sheetData>'
        f'<row r="1">{cell("A1", "Budget")}</row><row r="3" hidden="1"/><row r="4" hidden="1"/>'
        f'<row r="12">{cell("H12", "end")}</row></sheetData><drawing r:id="d"/>'
    )
    parts = {
        "xl/_rels/sheet1.xml.rels": relations(("d", "drawing", "drawing.xml")),
        "xl/drawing.xml": xml("xdr:wsDr", boxes + box("partly", 0, 3, 3, 8)),
    }
    return xlsx(folder / "a.xlsx", {"A": sheet}, parts=parts)


def test_a_pivot_table_is_not_refreshed_from_its_hidden_source(tmp_path):
    check(with_pivot_table(tmp_path), ["Who Count Ann 1 Total 1"])


@pytest.mark.slow
def test_a_pivot_table_in_an_ods_file_is_not_refreshed_either(tmp_path):
    path = saved_as(with_pivot_table(tmp_path, "Ann"), "ods")
    check(with_replaced(path, "<text:p>Ann<", "<text:p>SECRETname<"), ["Who Count Ann 1 Total"])


@pytest.mark.slow
@needs_landlock
def test_a_pivot_table_in_an_xls_file_is_not_refreshed_either(tmp_path):
    """Its source's last cell but one is given the last one's text."""
    path, cells = saved_as(with_pivot_table(tmp_path, "Ann"), "xls"), []
    change_records(path, lambda kind, body: kind == LABEL and cells.append(body))
    *_, name, grade = map(bytes, cells)

    def change(kind, body):
        if kind == LABEL and body == name:
            body[6:] = grade[6:]

    change_records(path, change)
    with stream_of(path, "_SX_DB_CUR/0001") as cache:
        cache[10] |= 0x04  # it is to be refreshed when it is opened
    assert "Count SECRET" in shown_in(saved_as(path, "pdf").read_bytes())
    check(path, ["Who Count Ann 1 Total"])


def drawing_on_a_hidden_sheet(folder):
    formulas = (
        *("SECRETpay!A1*2", "VLOOKUP(20,SECRETpay!A1:B2,2,0)", "Rate+1", "SECRETpay!A1/0"),
        "YEAR(NOW())",
    )
    cells = "".join(f"<row><c><f>{formula}</f></c></row>" for formula in formulas)
    hidden = (
        f'<row r="1"><c r="A1"><v>20</v></c>{cell("B1", "found")}</row>'
        f'<row r="2"><c r="A2"><v>7.375</v></c>{cell("B2", "SECRETname")}</row>'
    )
    sheets = {
        "A": f"{WIDE}<sheetData>{cells}<row>{cell('A6', 'last')}</row></sheetData>",
        "SECRETpay": f"<sheetData>{hidden}</sheetData>",
    }
    names = '<definedNames><definedName name="Rate">SECRETpay!$A$2</definedName></definedNames>'
    return xlsx(folder / "a.xlsx", sheets, workbook=names)


@pytest.mark.slow
def test_formulas_in_an_ods_file_keep_their_results_when_a_hidden_sheet_has_changed(tmp_path):
    path = saved_as(drawing_on_a_hidden_sheet(tmp_path), "ods")
    check(with_replaced(path, ">found<", ">SECRETnew<"), ["40 found 8.375 #DIV/0!"])


@pytest.mark.slow
@needs_landlock
def test_formulas_in_an_xls_file_show_their_results_or_are_worked_out_if_they_have_none(tmp_path):
    def change_source_and_flatten_last_row(kind, body):
        if kind == LABEL and body[:4] == struct.pack("<HH", 0, 1):
            body[6] += 1  # to the next shared text
        if kind == ROW and body[0] == 5:
            body[6:8], body[12] = b"\0\0", 0x40

    def drop_results(kind, body):  # as xlwt writes them
        if kind == FORMULA:
            body[6:14] = b"\3\0\0\0\0\0\xff\xff"
        if kind == FORMULA_TEXT:
            body[:2] = b"\0\0"

    path = saved_as(drawing_on_a_hidden_sheet(tmp_path), "xls")
    unworked = shutil.copy(path, tmp_path / "unworked.xls")
    change_records(path, change_source_and_flatten_last_row)
    assert "last" not in shown_in(check(path, ["40 found 8.375 #DIV/0!"]))
    change_records(unworked, drop_results)
    check(unworked, ["40 found 8.375 #DIV/0! 2019 last"])


@pytest.mark.parametrize(
    "ending", ["xlsx", pytest.param("xls", marks=[needs_landlock, pytest.mark.slow])]
)
def test_shapes_are_hidden_with_their_rows_or_columns(tmp_path, ending):
    path = with_shapes(tmp_path)
    check(path if ending == "xlsx" else saved_as(path, ending), ["Budget", "partly"])


@pytest.mark.slow
def test_a_script_s_results_are_kept_where_libreoffice_could_not_work_them_out(tmp_path):
    cells = (
        '<c r="A1"><f>_xlfn.NOTYETKNOWN(1)</f><v>30</v></c>'
        '<c r="B1"><f t="shared" si="0" ref="B1:C1">[1]Pay!A1</f><v>31</v></c>'
        '<c r="C1"><f t="shared" si="0"/><v>32</v></c>'
        '<c r="D1"><f>LEN("Pay[2020]")</f><v>0</v></c><c r="E1" t="b"><v>1</v></c>'
    )
    parts = {
        "xl/_rels/workbook.xml.rels": relations(
            ("s1", "worksheet", "sheet1.xml"), ("styles", "styles", "styles.xml")
        ),
        "xl/styles.xml": xml(
            "styleSheet",
            "<fonts><font/></fonts><cellStyleXfs><xf/></cellStyleXfs>"
            '<cellXfs><xf numFmtId="0" xfId="0"/></cellXfs>',
        ),
    }
    sheets = {"A": f"<sheetData><row>{cells}</row></sheetData>"}
    check(xlsx(tmp_path / "a.xlsx", sheets, workbook=BY_A_SCRIPT, parts=parts), ["30 31 32 9 TRUE"])


@pytest.mark.slow
def test_a_formula_with_no_result_that_cannot_be_worked_out_is_refused(tmp_path):
    sheet = "<sheetData><row><c><f>_xlfn.NOTYETKNOWN(1)</f><v>0</v></c></row></sheetData>"
    with pytest.raises(DocumentError, match=r"#NAME\? for one on page 1; open it in Excel"):
        convert(xlsx(tmp_path / "a.xlsx", {"A": sheet}, workbook=BY_A_SCRIPT))
