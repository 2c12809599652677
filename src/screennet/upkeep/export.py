"""Who received what, as a table for spreadsheets."""

import csv
from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from screennet.errors import UsageError
from screennet.installation.ledger.history import Receipt
from screennet.runtime.durable import draft_of

# What users call a receipt's fields, where that is not what the code calls them.
_HEADINGS = {"request_id": "reference"}


def as_json(receipt: Receipt) -> dict[str, object]:
    return {_HEADINGS.get(name, name): _plain(value) for name, value in vars(receipt).items()}


def _plain(value: object) -> object:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


def write_csv(receipts: Iterable[Receipt], path: Path) -> int:
    """Return the number of rows. The byte-order mark is how Excel knows UTF-8."""
    if path.suffix.lower() != ".csv":
        raise UsageError(f"{path}: the file's name must end in .csv")
    count = 0
    with (
        draft_of(path, private=True) as draft,
        draft.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        table = csv.writer(file, quoting=csv.QUOTE_ALL)
        table.writerow(_HEADINGS.get(field.name, field.name) for field in fields(Receipt))
        for receipt in receipts:
            cells = as_json(receipt).values()
            table.writerow("" if cell is None else _as_text(str(cell)) for cell in cells)
            count += 1
    return count


@lru_cache(4096)  # most cells repeat those of the rows before
def _as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run, or turn into a number or a date."""
    start = cell.lstrip()[:1]
    is_number = start.isdigit() and not cell.strip("0123456789.,:/ eE+-%")
    return f"'{cell}" if is_number or start in tuple("=+-@'") else cell
