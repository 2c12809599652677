"""Searching the ledger a screenful at a time, for people who do not know exact names."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from screennet.installation.ledger.database import Database
from screennet.installation.ledger.history import LEAST_HASH_DIGITS
from screennet.installation.ledger.records import VIEW_PATH
from screennet.installation.ledger.schema import copies, page_references, publications

_FILE, _COPY, _PAGE = publications.c, copies.c, page_references.c
_IS_KEPT = _PAGE.purged_at.is_(None) & (_PAGE.layer == 0)


@dataclass(frozen=True)
class ListedDocument:
    id: str
    name: str
    """Its source when it was first marked."""
    first_issued_at: datetime
    pages: int
    """How many have references."""
    first_page: int


@dataclass(frozen=True)
class ListedDelivery:
    issued_at: datetime
    recipient: str
    document: str
    source: str
    path: str
    caller: str
    request_id: str
    pages: str
    delivery: str
    is_traceable: bool

    @property
    def is_view(self) -> bool:
        return self.path == VIEW_PATH


@dataclass(frozen=True)
class PageImage:
    address: str
    width: int
    height: int
    """Of the page. The image is stretched to its canvas."""


class Lookup:
    """A search finds what holds each of its words, in any order and letter case."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def documents(self, search: str, skip: int, most: int) -> list[ListedDocument]:
        """Return those that can be traced, the newest first."""
        has_pages = sa.exists().where(_PAGE.document == _COPY.document, _IS_KEPT)
        found = sa.select(_COPY.document).join(publications).where(_is_called(search), has_pages)
        found = found.group_by(_COPY.document).order_by(sa.func.min(_FILE.id).desc())
        ids = [row.document for row in self._database.rows(found.offset(skip).limit(most))]
        return [listed for document in ids if (listed := self.document(document))]

    def document(self, document: str) -> ListedDocument | None:
        """Return None for one that is unknown or purged."""
        first = sa.select(_FILE.source, _FILE.created_at).join(copies)
        first = first.where(_COPY.document == document).order_by(_FILE.id).limit(1)
        numbers, rows = self.page_numbers(document), self._database.rows(first)
        if not (numbers and rows):
            return None
        return ListedDocument(
            document, rows[0].source, rows[0].created_at, len(numbers), numbers[0]
        )

    def page_numbers(self, document: str) -> list[int]:
        query = sa.select(_PAGE.page).where(_PAGE.document == document, _IS_KEPT).distinct()
        return [row.page for row in self._database.rows(query.order_by(_PAGE.page))]

    def page_image(self, document: str, page: int) -> PageImage | None:
        query = sa.select(_PAGE.image, _PAGE.width, _PAGE.height).where(_IS_KEPT)
        rows = self._database.rows(query.filter_by(document=document, page=page).limit(1))
        return PageImage(*rows[0]) if rows else None

    def deliveries(
        self, recipient: str, document: str, skip: int, most: int
    ) -> list[ListedDelivery]:
        """Search by recipient and by document. Return the newest first."""
        query = sa.select(
            *(_FILE.created_at, _COPY.name, _COPY.document, _FILE.source, _FILE.path),
            *(_FILE.caller, _FILE.reference, _FILE.pages, _FILE.delivery),
            _COPY.purged_at.is_(None),
        ).join_from(publications, copies)
        query = query.where(_holds(_COPY.recipient, recipient), _is_called(document))
        rows = self._database.rows(query.order_by(_FILE.id.desc()).offset(skip).limit(most))
        return [ListedDelivery(*row) for row in rows]


def _is_called(search: str) -> sa.ColumnElement[bool]:
    """A document is found by the start of its hash too."""
    by_name, start = _holds(_FILE.source, search), search.strip().lower()
    if len(start) < LEAST_HASH_DIGITS:
        return by_name
    return by_name | _COPY.document.startswith(start, autoescape=True)


def _holds(column: sa.ColumnElement[Any], search: str) -> sa.ColumnElement[bool]:
    words = (
        sa.or_(*(column.icontains(one, autoescape=True) for one in _spellings(word)))
        for word in search.split()
    )
    return sa.and_(sa.true(), *words)


def _spellings(word: str) -> set[str]:
    """SQLite ignores the case of ASCII alone, and macOS splits accents from their letters."""
    cases = word, word.lower(), word.upper(), word.title()
    return {unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")}
