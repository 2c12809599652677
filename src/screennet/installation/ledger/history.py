"""The ledger as people ask about it: who received what, and what the store must hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from screennet.installation.ledger.catalogue import FILE_COLUMNS
from screennet.installation.ledger.database import ROWS_AT_ONCE, Database
from screennet.installation.ledger.records import VIEW_PATH
from screennet.installation.ledger.schema import (
    copies,
    documents,
    page_references,
    promotions,
    publications,
    reuses,
)

LEAST_HASH_DIGITS = 8
_PAGES = page_references.c


@dataclass(frozen=True)
class Receipt:
    """One file that was recorded for one recipient."""

    issued_at: datetime
    """When it was recorded. `delivery` says whether it then arrived."""
    recipient: str
    source: str
    path: str
    sha256: str
    document_sha256: str
    release: str
    key_id: str
    is_traceable: bool
    """False once the document's references are purged."""
    caller: str
    request_id: str
    """The caller's own name for its request. Users know it as its `reference`."""
    pages: str
    delivery: str
    """A `DeliveryState`."""
    confirmed_at: datetime | None

    @property
    def is_view(self) -> bool:
        return self.path == VIEW_PATH


@dataclass(frozen=True)
class Handover:
    """An earlier document's page was found on a later document's page. Documents are hashes."""

    found_at: datetime
    document: str
    page: int
    recipient: str | None
    """Whose copy it was taken from, unless the picture is too small to tell."""
    later_document: str
    later_page: int


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def receipts(
        self, *, document: str | None = None, recipient: str | None = None
    ) -> Iterator[Receipt]:
        """Stream the publications, the oldest first. `recipient` is a normalised id."""
        file, copy = publications.c, copies.c
        query = sa.select(
            *(file.created_at, copy.name, file.source, file.path, file.sha256),
            *(copy.document, copy.release, copy.key_id),
            copy.purged_at.is_(None),
            *(file.caller, file.reference, file.pages, file.delivery, file.confirmed_at),
        ).join_from(publications, copies)
        for column, wanted in ((copy.document, document), (copy.recipient, recipient)):
            query = query if wanted is None else query.where(column == wanted)
        # In parts, since a long read of SQLite would keep every writer waiting.
        query, last = query.add_columns(file.id).order_by(file.id).limit(ROWS_AT_ONCE), 0
        while rows := self._database.rows(query.where(file.id > last)):
            yield from (Receipt(*row[:-1]) for row in rows)
            last = rows[-1][-1]

    def handovers(self, document: str | None = None) -> list[Handover]:
        """Return the lineage, the oldest finding first: all, or to and from one document."""
        found = reuses.c
        what = found.document, found.page, copies.c.name, found.later_document, found.later_page
        first = sa.func.min(found.created_at)
        query = sa.select(first, *what).outerjoin_from(reuses, copies)
        if document:
            query = query.where((found.document == document) | (found.later_document == document))
        rows = self._database.rows(query.group_by(*what).order_by(first, *what))
        return [Handover(*row) for row in rows]

    def count_deliveries(self, state: str) -> int:
        query = sa.select(sa.func.count()).where(publications.c.delivery == state)
        return int(self._database.rows(query)[0][0])

    def documents_called(self, *names: str) -> list[str]:
        """Return the documents that were ever marked from a source with one of these paths."""
        query = sa.select(copies.c.document).join(publications).distinct()
        rows = self._database.rows(query.where(publications.c.source.in_(names)))
        return sorted(row.document for row in rows)

    def documents_hashed(self, start: str) -> list[str]:
        if len(start) < LEAST_HASH_DIGITS:
            return []
        query = sa.select(documents.c.id).where(documents.c.id.startswith(start, autoescape=True))
        return [row.id for row in self._database.rows(query)]

    def has_documents(self) -> bool:
        return bool(self._database.rows(sa.select(documents).limit(1)))

    def published_hashes(self) -> set[str]:
        return {row[0] for row in self._database.rows(sa.select(publications.c.sha256))}

    def releases(self) -> list[str]:
        query = sa.union(sa.select(copies.c.release), sa.select(promotions.c.release))
        return [row[0] for row in self._database.rows(query)]

    def styles(self) -> list[str]:
        return [row[0] for row in self._database.rows(sa.select(copies.c.style).distinct())]

    def reference_files(self) -> dict[str, tuple[str, int]]:
        """Return a document and page that needs each file."""
        query = sa.select(_PAGES.document, _PAGES.page, *FILE_COLUMNS)
        rows = self._database.rows(query.where(_PAGES.purged_at.is_(None)))
        return {file: (row.document, row.page) for row in rows for file in row[2:] if file}

    def documents_without_pages(self) -> list[str]:
        """Return those that were issued, and never had a reference recorded."""
        has_pages = sa.exists().where(_PAGES.document == copies.c.document)
        query = sa.select(copies.c.document).join(publications).where(~has_pages).distinct()
        return [row.document for row in self._database.rows(query)]
