"""Lists of recipients in .xlsx files."""

import io
import zipfile
from datetime import date

import openpyxl
import pytest
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.table import Table

import screennet
from pages import files_in, memo
from screennet.marking.recipients import workbooks as list_workbooks
from screennet.marking.recipients.audience import Grant
from screennet.marking.recipients.lists import read_recipients
from screennet.storage import LocalLocation

HEAD = ["recipient", "document"]


def sheet_of(*rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def saved(sheet, *edits):
    """Return the workbook's file. Edits to its XML give what only a spreadsheet program writes."""
    plain, edited = io.BytesIO(), io.BytesIO()
    sheet.parent.save(plain)
    with zipfile.ZipFile(plain) as before, zipfile.ZipFile(edited, "w") as after:
        for name in before.namelist():
            part = before.read(name)
            for old, new in edits:
                part = part.replace(old, new)
            after.writestr(name, part)
    return edited.getvalue()


@pytest.fixture
def grants(tmp_path):
    def read(content):
        (tmp_path / "list.xlsx").write_bytes(content)
        return read_recipients(LocalLocation(tmp_path / "list.xlsx"))

    return read


def test_a_workbook_is_read_as_it_looks(grants):
    sheet = sheet_of(
        [None, "Who sees what"],
        [],
        [None, *HEAD, "date added"],
        [None, " Zoë ", "legal/", date(2024, 5, 1)],
        [None, None, 1902],
        [None, 123456789012, "*", "#N/A"],
        [None, 7, "a.pdf"],
    )
    sheet.merge_cells("B1:D1")
    sheet.merge_cells("B4:B5")
    sheet["B7"].number_format = "000"
    sheet["XFD1048576"].font = Font(bold=True)
    sheet.parent.create_sheet("Empty", 0)
    lookup = sheet.parent.create_sheet("Lookup", 0)
    lookup["A1"], lookup.sheet_state = "mallory", "hidden"
    assert grants(saved(sheet)) == [
        Grant("Zoë", "legal/"),
        Grant("Zoë", "1902"),
        Grant("123456789012", "*"),
        Grant("007", "a.pdf"),
    ]


def test_a_formula_gives_its_stored_result(grants):
    content = saved(
        sheet_of(["=B9"], ["=B8"], ["bo"]),
        (b'r="A1"><f>B9</f><v></v>', b'r="A1" t="str"><f>B9</f><v>ann</v>'),
        (b'r="A2"><f>B8</f><v></v>', b'r="A2" t="str"><f>B8</f><v></v>'),
    )
    assert grants(content) == [Grant("ann"), Grant("bo")]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("#N/A", "holds the error #N/A"),
        ("=C9", "has a formula that gives nothing"),
        (date(1902, 3, 1), "holds a date"),
        (True, "holds TRUE"),
        (1.1, "holds the number 1.1"),
        (12345678901234567, "holds a number that has lost its digits"),
    ],
)
def test_a_cell_that_may_not_be_what_was_typed_is_named(grants, value, cause):
    for row, cell in (([value, "a/"], "A3"), (["bo", value], "B3")):
        with pytest.raises(screennet.UsageError, match=f"row 3: cell {cell} {cause}"):
            grants(saved(sheet_of(HEAD, ["ann", "*"], row)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: setattr(s.row_dimensions[3], "hidden", True), "row 3: it is hidden or filtered"),
        (lambda s: setattr(s["A3"], "font", Font(strike=True)), "row 3: cell A3 is struck out"),
        (lambda s: setattr(s["A3"], "number_format", '"E"000'), "row 3: cell A3 holds the number"),
        (lambda s: s.merge_cells("A3:B3"), "row 3: cell A3 is merged"),
        (lambda s: s.append(["Ann", "sales"]), "row 4: 'Ann' has 'sales' .* on row 2"),
        (lambda s: s.parent.create_sheet("June").append(["cy"]), "sheets .'Sheet', 'June'"),
    ],
)
def test_a_workbook_that_could_mean_two_things_is_refused(grants, change, cause):
    sheet = sheet_of(["recipient", "team"], ["ann", "law"], [12, "law"])
    change(sheet)
    with pytest.raises(screennet.UsageError, match=cause):
        grants(saved(sheet))


def test_other_spreadsheets_are_told_how_to_be_saved(grants, monkeypatch):
    whole = saved(sheet_of(["ann"]))
    other = saved(sheet_of(["ann"]), (b"spreadsheetml.sheet.main", b"wordprocessingml.document"))
    for content in (whole[:-100], other, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        with pytest.raises(screennet.UsageError, match=r"save it as \.xlsx"):
            grants(content)
    monkeypatch.setattr(list_workbooks, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(screennet.UsageError, match="over the limit"):
        grants(whole)


def test_a_workbook_in_the_bucket_pairs_and_is_no_document(s3, tmp_path):
    for seed, name in enumerate(("in/a.pdf", "in/legal/b.pdf")):
        s3.docs.put(name, memo(seed))
    s3.docs.put("in/list.xlsx", saved(sheet_of(HEAD, ["ann", "legal/"])))
    listing = f"{s3.docs.url}/in/list.xlsx"
    result = screennet.mark(f"{s3.docs.url}/in", recipients=listing, out=tmp_path / "out")
    assert (files_in(tmp_path / "out"), result.failures) == (["ann/legal/b.pdf"], ())
    assert result.skipped == (listing,)


GREY = PatternFill("solid", fgColor="DDDDDD")
AS_A_TITLE = {
    "bold": lambda sheet: setattr(sheet["A1"], "font", Font(bold=True, size=11)),
    "large": lambda sheet: setattr(sheet["A1"], "font", Font(size=16)),
    "filled": lambda sheet: setattr(sheet["A1"], "fill", GREY),
    "centred": lambda sheet: setattr(sheet["A1"], "alignment", Alignment(horizontal="center")),
    "merged": lambda sheet: sheet.merge_cells("A1:C1"),
    "frozen": lambda sheet: setattr(sheet, "freeze_panes", "A2"),
    "filter": lambda sheet: setattr(sheet.auto_filter, "ref", "A1:A3"),
    "table": lambda sheet: sheet.add_table(Table(displayName="Readers", ref="A1:A3")),
    "set apart": lambda sheet: sheet.insert_rows(2),
    "the sheet's name": lambda sheet: setattr(sheet, "title", "Falcon"),
}


@pytest.mark.parametrize("way", AS_A_TITLE)
def test_a_title_that_reads_like_a_name_is_known_by_its_format(grants, way):
    sheet = sheet_of(["Blue Falcon"], ["Ann Roy"], ["Bo Li"])
    AS_A_TITLE[way](sheet)
    with pytest.raises(screennet.UsageError, match=r"row 1: .*title"):
        grants(saved(sheet))


@pytest.mark.parametrize("filled", [(), (1, 3), (2, 4), (1, 2, 3, 4), (3,)])
def test_stripes_and_highlights_make_no_title(grants, filled):
    names = ["Ann Roy", "Bo Li", "Cy Po", "Di Wu"]
    sheet = sheet_of(*([name] for name in names))
    for number in filled:
        sheet.cell(number, 1).fill = GREY
    assert grants(saved(sheet)) == list(map(Grant, names))
