"""The rows of a list of recipients, whichever kind of file holds them."""

import csv
import io
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from screennet.errors import UsageError
from screennet.storage import Location

ZIP, OLD_OFFICE = b"PK\3\4", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Row:
    file: str
    place: str
    """Such as "line 3" or "row 3"."""
    cells: list[str]
    doubts: Mapping[int, str] = field(default_factory=dict)
    """By column: why a cell's text may not be what was meant, and the remedy."""
    follows_gap: bool = False
    """Whether the row above it is empty."""
    format: Hashable = None
    """How its first cell is set, in a form that is only compared with other rows'."""
    sheet: str = ""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def error(self, cause: str) -> UsageError:
        return UsageError(f"{self.file}, {self.place}: {cause}")


def read_tables(file: Location) -> list[list[Row]]:
    """Return the filled rows, for each way to split them into cells. The likeliest is first."""
    try:
        content = file.read()
    except OSError as error:
        raise UsageError(
            f"{file.name} cannot be read: {error.strerror}; check its path and permissions"
        ) from error
    if content.startswith(OLD_OFFICE):
        raise UsageError(
            f"{file.name} is an old or password-protected Office file; "
            "save it as .xlsx with no password, or as CSV UTF-8"
        )
    if content.startswith(ZIP):
        from screennet.marking.recipients.workbooks import (
            read_workbook,  # openpyxl is slow to import
        )

        return [read_workbook(file.name, content)]
    try:
        text = content.decode("utf-8-sig")
        text = re.sub(r"\Asep=[,;\t]", "", text)  # Excel's hint, on a line of its own
        tables = [_rows(file.name, text, delimiter) for delimiter in ",;\t"]
    except UnicodeDecodeError as error:
        raise UsageError(f"{file.name} is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise UsageError(
            f"{file.name} is not a list of recipients: {error}; save it as CSV UTF-8"
        ) from error
    return sorted(tables, key=lambda rows: -sum(len(row.cells) for row in rows))


def _rows(name: str, text: str, delimiter: str) -> list[Row]:
    lines = io.StringIO(text, None).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, follows_gap = [], False
    for typed in reader:
        cells = [cell.strip() for cell in typed]
        # An empty row may be all separators, and of another kind than the one being tried.
        is_filled = any(cell.strip(",;\t ") for cell in cells)
        if is_filled:
            is_indented = lines[reader.line_num - 1].startswith("  ")  # one space is a slip
            place, format_ = f"line {reader.line_num}", (len(cells), is_indented)
            rows.append(Row(name, place, cells, follows_gap=follows_gap, format=format_))
        follows_gap = not is_filled
    return rows
