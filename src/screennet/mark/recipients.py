"""Recipient ids: their normal form, their folders, and lists of them in files."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from screennet.errors import UsageError

MAX_FOLDER_BYTES = 200

# Copied out of web pages and spreadsheets, and never meant: zero-width spaces and direction marks.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# What would steer a path or be refused on some system. Escaping "%" too keeps folders distinct.
_UNSAFE = re.compile(r'[%/\\:*?"<>|]|^\.|\.$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.I)

# The column of ids has a heading of the first kind or, failing that, of the second.
_HEADINGS = (
    frozenset({"recipient", "recipients", "recipient id", "recipient_id"}),
    frozenset(
        word + plural
        for word in ("id", "name", "username", "email", "e-mail", "email address", "e-mail address")
        for plural in ("", "s", "es")
    ),
)


@dataclass(frozen=True)
class Recipient:
    name: str
    """The id as typed, with its spacing tidied."""

    @classmethod
    def parse(cls, typed: str) -> "Recipient":
        name = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", typed)).split())
        if not name:
            raise UsageError("a recipient id is empty")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise UsageError(f"recipient {name!r} has a control character or is not valid text")
        recipient = cls(name)
        if len(recipient.folder.encode()) > MAX_FOLDER_BYTES:
            raise UsageError(f"recipient {name[:30]!r}... is over {MAX_FOLDER_BYTES} bytes long")
        return recipient

    @property
    def id(self) -> str:
        """The normal form. `casefold` would also merge different names, like Weiß and Weiss."""
        return unicodedata.normalize("NFC", self.name.lower())

    @property
    def folder(self) -> str:
        return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", self.name)


def parse_recipients(typed: Iterable[str]) -> list[Recipient]:
    """Return each recipient once, in the spelling that came first."""
    recipients: dict[str, Recipient] = {}
    for recipient in map(Recipient.parse, typed):
        recipients.setdefault(recipient.id, recipient)
    if not recipients:
        raise UsageError("no recipients were given")
    return list(recipients.values())


def read_recipients(path: Path) -> list[str]:
    """Read ids from a file of one a line, or from the `recipient` column of a CSV file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        tables = [_rows(text, delimiter) for delimiter in ",;\t"]
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise UsageError(f"{path} is not a list of recipients: {error}") from error

    tables.sort(key=lambda rows: -sum(len(cells) for _, cells in rows))
    for headings, rows in product(_HEADINGS, tables):
        for place, (line, cells) in enumerate(rows):
            columns = [n for n, cell in enumerate(cells) if cell.lower() in headings]
            if len(columns) > 1:
                raise UsageError(f'{path}, line {line}: head just one column "recipient"')
            # Above a table, a lone cell is a title. Above a single column, it could be an id.
            if columns and any(_filled(above) >= _filled(cells) for _, above in rows[:place]):
                raise UsageError(f"{path}, line {line}: remove the lines above this heading")
            if columns:
                body = [row for row in rows[place + 1 :] if row[1] != cells]
                return _column(path, body, columns[0], len(cells))
    return _column(path, tables[0], 0, 1)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


_Rows = list[tuple[int, list[str]]]


def _rows(text: str, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _column(path: Path, rows: _Rows, column: int, width: int) -> list[str]:
    for line, cells in rows:
        if any(cells[width:]):
            raise UsageError(
                f"{path}, line {line}: more columns than expected. Head the column of ids "
                '"recipient", and put an id that has a comma or semicolon in quotes'
            )
        if not any(cells[column : column + 1]):
            raise UsageError(f"{path}, line {line}: the recipient is missing")
        if "\n" in cells[column]:
            raise UsageError(f"{path}, line {line}: an id spans lines; is a quote left open?")
    return [cells[column] for _, cells in rows]
