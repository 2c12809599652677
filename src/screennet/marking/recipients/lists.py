"""Reading a list of recipients, as people type it or a spreadsheet saves it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from screennet.errors import UsageError
from screennet.marking.recipients import cells as list_cells
from screennet.marking.recipients.audience import EVERYTHING, Grant, Remark
from screennet.marking.recipients.ids import Recipient
from screennet.marking.recipients.rows import Row, read_tables
from screennet.marking.recipients.titles import title_among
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
# Of those, the columns that may differ between one person's rows.
_NOTE = re.compile("note|comment|remark", re.IGNORECASE)
_DATE = re.compile("date|added", re.IGNORECASE)
_COUNTER = re.compile(r"no\.?|number", re.IGNORECASE)
# One e-mail address is one person, in however many teams. Only these columns can disprove it.
_IDENTITY = re.compile(r"mail|name|first|last|employee|staff", re.IGNORECASE)


def read_recipients(file: Location) -> list[Grant]:
    """Read one id a line, or a table with a `recipient` column and perhaps a `document` column."""
    table = _find_table(read_tables(file))
    table.check_columns()
    grants = [table.grant_in(row) for row in table.body]
    table.check_namesakes()
    return grants


@dataclass(frozen=True)
class _Table:
    head: Row | None
    body: list[Row]
    ids: int = 0
    """Columns are numbered from 0."""

    @cached_property
    def _headings(self) -> list[str]:
        return self.head.cells if self.head else ["recipient"]

    @cached_property
    def _pairing(self) -> list[int]:
        return [n for n, heading in enumerate(self._headings) if _PAIRING.fullmatch(heading)]

    @cached_property
    def _descriptive(self) -> list[int]:
        others = (n for n in range(len(self._headings)) if n not in (self.ids, *self._pairing))
        return [n for n in others if any(row.cell(n) for row in self.body)]

    @cached_property
    def _addresses(self) -> list[int]:
        return [self.ids, *(n for n in self._descriptive if "mail" in self._headings[n].lower())]

    @cached_property
    def _counts_from_zero(self) -> bool:
        return any(row.cell(self.ids) == "1" for row in self.body)

    def check_columns(self) -> None:
        for heading in (self._headings[n] for n in self._descriptive):
            if self.head and not _ABOUT_A_PERSON.fullmatch(heading[:40]):
                raise self.head.error(_advice_on(heading) + ' or head it "note"')

    def grant_in(self, row: Row) -> Grant:
        if any(row.cells[len(self._headings) :]):
            raise row.error(
                'more columns than expected. Head the column of ids "recipient", and put a cell '
                "that has a comma or semicolon in quotes"
            )
        for column in (self.ids, *self._pairing):
            self._check_cell(row, column)
        recipient = self._recipient_in(row)
        if not self._pairing:
            return Grant(recipient, remarks=tuple(self._remarks_in(row)))
        documents = [row.cell(n) for n in self._pairing if row.cell(n)]
        if not documents:
            raise row.error(f"the document is missing; write {EVERYTHING} for all of them")
        if len(documents) > 1:  # a folder beside a file could mean either both or their join
            raise row.error("give one document or folder a line, with its whole path")
        return Grant(recipient, documents[0])

    def check_namesakes(self) -> None:
        """Refuse one id for rows that describe different people.

        To make up ids for them would tie each one's copies and folder to the rest of the list.
        """
        rows_of = defaultdict(list)
        for row in self.body:
            rows_of[Recipient.parse(row.cell(self.ids)).id].append(row)
        columns = list(filter(self._can_tell_people_apart, self._descriptive))
        for rows in (rows for rows in rows_of.values() if len(rows) > 1):
            share_an_address = bool(set.intersection(*map(self._addresses_in, rows)))
            for column in columns:
                heading = self._headings[column]
                if share_an_address and not _IDENTITY.search(heading):
                    continue
                # Otherwise an empty cell may be that of a namesake whose details were not known.
                may_be_empty = share_an_address or _NOTE.search(heading)
                filled = [row for row in rows if _detail_of(heading, row.cell(column))]
                if filled:
                    self._check_agreement(filled if may_be_empty else rows, column)

    def _addresses_in(self, row: Row) -> set[str]:
        return {a.casefold() for n in self._addresses for a in list_cells.emails_in(row.cell(n))}

    def _check_agreement(self, rows: list[Row], column: int) -> None:
        heading, first = self._headings[column], rows[0]
        for row in rows[1:]:
            if list_cells.loss_in(row.cell(column)):
                self._check_cell(row, column)
            if _detail_of(heading, row.cell(column)) != _detail_of(heading, first.cell(column)):
                here, there = (
                    repr(r.cell(column)) if r.cell(column) else "nothing" for r in (row, first)
                )
                raise row.error(
                    f"{Recipient.parse(row.cell(self.ids)).name!r} has {here} under {heading!r}, "
                    f"but {there} on {first.place}. Give two people different ids, such as their "
                    "e-mail addresses; for one person, make the cells agree"
                )

    def _can_tell_people_apart(self, column: int) -> bool:
        heading, cells = self._headings[column], [row.cell(column) for row in self.body]
        counts_rows = all(cell.rstrip(".") == str(n) for n, cell in enumerate(cells, 1))
        return not (_DATE.search(heading) or (_COUNTER.fullmatch(heading) and counts_rows))

    def _check_cell(self, row: Row, column: int) -> None:
        cell = row.cell(column)
        if doubt := row.doubts.get(column):
            raise row.error(doubt)
        if loss := list_cells.loss_in(cell):
            raise row.error(f"{cell!r} under {self._headings[column]!r} {loss}")
        if "\n" in cell:
            raise row.error("a cell spans lines; is a quote left open?")

    def _recipient_in(self, row: Row) -> str:
        cell = row.cell(self.ids)
        if not cell:
            raise row.error("the recipient is missing; fill in the id, or remove the row")
        # A spreadsheet's look-up of an empty cell gives 0.
        if list_cells.is_placeholder(cell) or (cell == "0" and not self._counts_from_zero):
            raise row.error(f"{cell!r} names nobody; put the recipient's id there, or remove it")
        if list_cells.is_remark(cell):
            raise row.error(
                f"{cell!r} looks like a title or a comment; remove it, or give it a line of its "
                'own that starts with "# "'
            )
        if list_cells.ends_as_path(cell):
            raise row.error(f'{cell!r} looks like a path; put paths in a column headed "document"')
        try:
            Recipient.parse(cell)
        except UsageError as error:
            raise row.error(str(error)) from error
        return cell

    def _remarks_in(self, row: Row) -> Iterator[Remark]:
        """Yield the cells that, should they name a source, were probably meant to restrict."""
        for column in filter(row.cell, self._descriptive):
            heading, cell = self._headings[column], row.cell(column)
            error = row.error(f"{cell[:80]!r} looks like a path; {_advice_on(heading)}")
            if list_cells.has_path(cell):
                raise error
            # A team is often named like its folder, and means nothing by it.
            if _NOTE.search(heading) or re.search(r"[/\\]", cell):
                yield Remark(cell, str(error))


def _find_table(tables: list[list[Row]]) -> _Table:
    for headings, rows in product(_HEADINGS, tables):
        for place, head in enumerate(rows):
            columns = [n for n, cell in enumerate(head.cells) if cell.lower() in headings]
            if not columns or _is_comment(head):
                continue
            if len(columns) > 1:
                raise head.error('head just one column "recipient"')
            # Above a table, a lone cell is a title. Above a single column, it could be an id.
            if any(row.filled >= head.filled and not _is_comment(row) for row in rows[:place]):
                raise head.error("remove the lines above this heading")
            body = [row for row in rows[place + 1 :] if row.cells != head.cells]
            return _Table(head, [row for row in body if not _is_comment(row, *columns)], *columns)
    body = [row for row in tables[0] if not _is_comment(row)]
    if body:
        _check_without_heading(body)
    return _Table(None, body)


def _check_without_heading(rows: list[Row]) -> None:
    if any(map(_PAIRING.fullmatch, rows[0].cells)):
        raise rows[0].error('no column is headed "recipient"; put that heading above the ids')
    if any(any(row.cells[1:]) or row.doubts or "\n" in row.cell(0) for row in rows):
        return  # these have errors that say more
    first = rows[0].cell(0)
    # Shorter matches are names, such as Noe.
    is_heading = len(first) > 3 and _ABOUT_A_PERSON.fullmatch(first[:40])
    found = (rows[0], "it reads like one") if is_heading else title_among(rows)
    if found is None:
        return
    row, reason = found
    if not list_cells.loss_in(row.cell(0)):
        raise row.error(
            f"{row.cell(0)[:80]!r} may be a title or a comment, since {reason}. If it is, remove "
            'it; if it is an id, put the heading "recipient" above the list'
        )


def _is_comment(row: Row, ids: int = 0) -> bool:
    """A comment's own commas make more cells. Below a heading, those could hold an id."""
    first = row.cell(0)
    if not list_cells.is_comment(first) or any("\n" in cell for cell in row.cells):
        return False
    return row.filled == 1 or (ids == 0 and first != "#")


def _detail_of(heading: str, cell: str) -> str:
    """Return what a cell says about who someone is, in a form to compare, or nothing."""
    text = " ".join(list_cells.emails_in(cell)) if _NOTE.search(heading) else cell
    return " ".join(text.casefold().split())


def _advice_on(heading: str) -> str:
    return (
        f"if the column {heading!r} says who gets which documents, put that in one column headed "
        '"document"; if not, remove it'
    )
