"""Reading a list of recipients, as people type it or a spreadsheet saves it."""

import csv
import io
import re
from itertools import product

from screennet.errors import UsageError
from screennet.mark.audience import EVERYTHING, Grant
from screennet.storage import Location

# The column of ids has a heading of the first kind or, failing that, of the second.
_HEADINGS = (
    frozenset({"recipient", "recipients", "recipient id", "recipient_id"})
    | {"destinataire", "destinataires", "destinatario", "destinatarios", "empfänger", "ontvanger"},
    frozenset(
        word + plural
        for word in ("id", "name", "username", "email", "e-mail", "email address", "e-mail address")
        for plural in ("", "s", "es")
    ),
)
_PAIRING = re.compile(r"(document|prefix|path|folder|file|source)(s|es)?", re.IGNORECASE)
# To ignore a column that was meant to restrict would give someone too much. So the only ones that
# are ignored have a heading made of these words, which describe a person.
_ABOUT_A_PERSON = re.compile(
    r"((first|last|given|family|full|sur|user|display|name|e?mail|e|id|no|number|employee|staff"
    r"|team|group|unit|division|department|dept|organi[sz]ation|org|company|institution|affiliation"
    r"|role|job|title|position|phone|telephone|tel|mobile|address|office|city|country|language"
    r"|date|added|note|comment|remark)s?[\W_]*)+",
    re.IGNORECASE,
)
_LIKE_A_PATH = re.compile(r"s3://.*|.*([/\\*]|\.(pdf|png|jpe?g|tiff?|webp))", re.IGNORECASE)

_Rows = list[tuple[int, list[str]]]


def read_recipients(file: Location) -> list[Grant]:
    """Read one id a line, or a table with a `recipient` column and perhaps a `document` column."""
    try:
        text = file.read().decode("utf-8-sig")
        text = re.sub(r"\Asep=[,;\t]", "", text)  # Excel's hint, on a line of its own
        tables = [_rows(text, delimiter) for delimiter in ",;\t"]
    except OSError as error:
        raise UsageError(f"{file.name} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file.name} is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise UsageError(f"{file.name} is not a list of recipients: {error}") from error

    tables.sort(key=lambda rows: -sum(len(cells) for _, cells in rows))
    for headings, rows in product(_HEADINGS, tables):
        for place, (line, cells) in enumerate(rows):
            where = f"{file.name}, line {line}"
            columns = [n for n, cell in enumerate(cells) if cell.lower() in headings]
            if len(columns) > 1:
                raise UsageError(f'{where}: head just one column "recipient"')
            # Above a table, a lone cell is a title. Above a single column, it could be an id.
            if columns and any(_filled(above) >= _filled(cells) for _, above in rows[:place]):
                raise UsageError(f"{where}: remove the lines above this heading")
            if columns:
                body = [row for row in rows[place + 1 :] if row[1] != cells]
                pairing = _pairing_columns(where, cells, columns[0], body)
                return _grants(file.name, body, columns[0], pairing, len(cells))
    for line, cells in tables[0][:1]:
        if any(map(_PAIRING.fullmatch, cells)):
            raise UsageError(f'{file.name}, line {line}: no column is headed "recipient"')
    return _grants(file.name, tables[0], 0, [], 1)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _rows(text: str, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _pairing_columns(where: str, headings: list[str], ids: int, body: _Rows) -> list[int]:
    pairing = [n for n, heading in enumerate(headings) if _PAIRING.fullmatch(heading)]
    for n, heading in enumerate(headings):
        cells = [cell for _, row in body for cell in row[n : n + 1] if cell]
        if n in (ids, *pairing) or not cells:
            continue
        has_paths = (
            not pairing and heading.lower() != "note" and any(map(_LIKE_A_PATH.fullmatch, cells))
        )
        if has_paths or not _ABOUT_A_PERSON.fullmatch(heading[:40]):
            raise UsageError(
                f"{where}: if the column {heading!r} says who gets which documents, put that in "
                'one column headed "document"; if not, remove it or head it "note"'
            )
    return pairing


def _grants(name: str, rows: _Rows, ids: int, pairing: list[int], width: int) -> list[Grant]:
    grants = []
    for line, cells in rows:
        where, cells = f"{name}, line {line}", cells + [""] * (width - len(cells))
        if any(cells[width:]):
            raise UsageError(
                f"{where}: more columns than expected. Head the column of ids "
                '"recipient", and put a cell that has a comma or semicolon in quotes'
            )
        if not cells[ids]:
            raise UsageError(f"{where}: the recipient is missing")
        if any("\n" in cells[n] for n in (ids, *pairing)):
            raise UsageError(f"{where}: a cell spans lines; is a quote left open?")
        documents = [cells[n] for n in pairing if cells[n]] if pairing else [EVERYTHING]
        if not documents:
            raise UsageError(
                f"{where}: the document is missing; write {EVERYTHING} for all of them"
            )
        if len(documents) > 1:  # a folder beside a file could mean either both or their join
            raise UsageError(f"{where}: give one document or folder a line, with its whole path")
        grants.append(Grant(cells[ids], documents[0]))
    return grants
