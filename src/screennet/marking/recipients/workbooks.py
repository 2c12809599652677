"""The rows of an .xlsx workbook, as its owner sees them."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from screennet.errors import UsageError
from screennet.marking.recipients.rows import Row

# About half a million rows. A small file can unpack to gigabytes.
MOST_UNPACKED_BYTES = 100 * 10**6
# A spreadsheet keeps 15 digits of a number, and turns the rest into zeros.
LEAST_ROUNDED = 10**15
_AS_TEXT = "format the column as text, and type it again"

# These are about styles and extensions, which a list does not need.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def read_workbook(name: str, content: bytes) -> list[Row]:
    results, formulas = (_load(name, content, data_only=wanted) for wanted in (True, False))
    sheets = [s for s in formulas.worksheets if s.sheet_state == "visible" and _filled_cells(s)]
    if len(sheets) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise UsageError(f"{name} has several sheets ({titles}); hide or delete all but the list")
    return _rows(name, results[sheets[0].title], sheets[0]) if sheets else []


def _load(name: str, content: bytes, *, data_only: bool) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(part.file_size for part in archive.infolist())
        if size <= MOST_UNPACKED_BYTES:
            return openpyxl.load_workbook(io.BytesIO(content), data_only=data_only)
    except Exception as error:  # damaged files raise errors of every type
        raise UsageError(
            f"{name} is not an .xlsx workbook, or is damaged; save it as .xlsx or as CSV UTF-8"
        ) from error
    raise UsageError(
        f"{name} is over the limit of {MOST_UNPACKED_BYTES // 10**6} MB unpacked; "
        "save its list as CSV UTF-8"
    )


def _filled_cells(sheet: Any) -> list[Any]:
    """`iter_rows` would make every empty cell up to the last formatted one, perhaps billions."""
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def _rows(name: str, results: Any, formulas: Any) -> list[Row]:
    merged = {(block.min_row, block.min_col): block for block in results.merged_cells.ranges}
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    doubts: dict[int, dict[int, str]] = defaultdict(dict)
    for typed in _filled_cells(formulas):
        cell, block = results[typed.coordinate], merged.get((typed.row, typed.column))
        text, doubt = _shown(cell, is_formula=typed.data_type == "f")
        if cell.font.strike:
            doubt = "is struck out; delete the row, or clear its format"
        elif block and block.max_col > block.min_col:
            doubt = "is merged across columns, as a title is; delete the row, or unmerge it"
        # A cell that is merged downwards belongs to each of its rows.
        for number in range(cell.row, (block.max_row if block else cell.row) + 1) if text else ():
            texts[number][cell.column - 1] = text
            if doubt:
                doubts[number][cell.column - 1] = f"cell {cell.coordinate} {doubt}"
    first = min((min(cells) for cells in texts.values()), default=0)
    last = max((max(cells) for cells in texts.values()), default=0)
    rows = []
    for number in sorted(texts):
        cells = [texts[number].get(column, "") for column in range(first, last + 1)]
        row = Row(
            name,
            f"row {number}",
            cells,
            {column - first: doubt for column, doubt in doubts[number].items()},
            follows_gap=number - 1 not in texts,
            format=_format_of(results.cell(number, first + 1)),
            sheet=results.title,
        )
        if results.row_dimensions[number].hidden:
            raise row.error("it is hidden or filtered out; show it if it counts, or else delete it")
        rows.append(row)
    return rows


def _format_of(cell: Any) -> Hashable:
    """Return what can make a title stand out. Typefaces vary in any list that was pasted."""
    sheet, font = cell.parent, cell.font
    pane = sheet.sheet_view.pane
    is_frozen = bool(pane and pane.state != "split" and cell.row <= (pane.ySplit or 0))
    tables = [sheet.auto_filter.ref, *(t.ref for t in sheet.tables.values() if t.headerRowCount)]
    heads_a_table = any(ref and range_boundaries(ref)[1] == cell.row for ref in tables)
    emphasis = bool(font.b), bool(font.i), font.u, font.sz, cell.alignment.horizontal == "center"
    return emphasis, cell.fill.fill_type and cell.fill.fgColor.value, is_frozen, heads_a_table


def _shown(cell: Any, *, is_formula: bool) -> tuple[str, str | None]:
    """Return a cell's text, and any reason not to take that for an id or a path."""
    value = cell.value
    # Programs that write a formula without working it out store no result, or a zero.
    if is_formula and cell.data_type == "n" and not value:
        return "=", "has a formula that gives nothing; recalculate and save the workbook"
    if value is None:
        return "", None
    text = str(value).strip()
    if cell.data_type == "e":
        return text, f"holds the error {text}; mend its formula"
    if isinstance(value, str):
        return text, None
    if cell.data_type != "n":
        return text, f"holds {'a date or time' if cell.is_date else text.upper()}; {_AS_TEXT}"
    if abs(value) >= LEAST_ROUNDED:
        return text, f"holds a number that has lost its digits after the 15th; {_AS_TEXT}"
    if value != int(value) or not re.fullmatch("General|@|0+", cell.number_format, re.IGNORECASE):
        return text, f"holds the number {text}, which may be shown otherwise; {_AS_TEXT}"
    return str(int(value)).zfill(cell.number_format.count("0")), None
