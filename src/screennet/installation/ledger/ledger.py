"""The ledger's keys, releases and copies. None of their rows is ever deleted."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, fields
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from screennet.errors import DocumentError, UsageError
from screennet.installation.ledger.bulk_progress import BulkProgress
from screennet.installation.ledger.catalogue import Catalogue
from screennet.installation.ledger.database import Database, in_parts
from screennet.installation.ledger.history import History
from screennet.installation.ledger.lineage import Lineage
from screennet.installation.ledger.lookup import Lookup
from screennet.installation.ledger.records import (
    VIEW_PATH,
    Copy,
    DeliveryState,
    Promotion,
    Publication,
    PublicationRow,
    Recipe,
)
from screennet.installation.ledger.schema import (
    copies,
    documents,
    keys,
    page_references,
    promotions,
    publications,
)
from screennet.installation.ledger.traces import Traces
from screennet.runtime.spans import numbers_in, spans

_RECIPE_FIELDS = [field.name for field in fields(Recipe)]
_COPY = [copies.c[name] for name in ("id", "document", "recipient", "name", *_RECIPE_FIELDS)]
_FILE = {
    field.name: publications.c["reference" if field.name == "request_id" else field.name]
    for field in fields(Publication)
    if field.name != "copy"
}
"""The column for each field of a `Publication`."""
_HAS_FILE = sa.exists().where(publications.c.copy_id == copies.c.id)
_IS_OPEN = publications.c.delivery != DeliveryState.DELIVERED


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.name = database.name
        self.is_shared = database.is_shared
        self.catalogue = Catalogue(database)
        self.lineage = Lineage(database)
        self.history = History(database)
        self.lookup = Lookup(database)
        self.traces = Traces(database)

    def lock(self, subject: str) -> AbstractContextManager[object]:
        return self._database.lock(subject)

    def bulk_progress(self, progress_id: str) -> BulkProgress:
        return BulkProgress(self._database, progress_id)

    def key_ids(self) -> list[str]:
        """Return the keys' ids, the oldest first."""
        return [row.id for row in self._database.rows(sa.select(keys).order_by(keys.c.created_at))]

    def add_key(self, key_id: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(sa.select(keys).filter_by(id=key_id)).first():
                connection.execute(keys.insert(), {"id": key_id, "created_at": _now()})

    def promotions(self) -> list[Promotion]:
        rows = self._database.rows(sa.select(promotions).order_by(promotions.c.version))
        return [Promotion(*row) for row in rows]

    def promote(self, release: str, *, is_shipped: bool, replacing: str | None = None) -> Promotion:
        """Make a release current. With `replacing`, only if that one still is."""
        with self._database.writing() as connection:
            latest = sa.select(promotions).order_by(promotions.c.version.desc()).limit(1)
            last = connection.execute(latest).first()
            if last and last.release == release:
                return Promotion(*last)
            if replacing and last and last.release != replacing:
                raise UsageError(
                    f"release {last.release[:12]} became current after this one was judged "
                    f"against {replacing[:12]}; retrain from the current one"
                )
            promotion = Promotion(last.version + 1 if last else 1, release, is_shipped, _now())
            connection.execute(promotions.insert(), asdict(promotion))
            return promotion

    def reserve(
        self,
        document: str,
        recipients: Mapping[str, str],
        recipe: Recipe,
        last_entry: int | None = None,
    ) -> dict[str, Copy]:
        """Return a copy for each recipient, given as {id: name}. An earlier record stands.

        `last_entry` is the page index's newest entry at a time when the source already existed.
        """
        everyone = sa.select(*_COPY).where(copies.c.document == document)
        mine = [everyone.where(copies.c.recipient.in_(part)) for part in in_parts(recipients)]
        with self._database.writing() as connection:
            if not connection.scalar(sa.select(sa.exists().where(documents.c.id == document))):
                row = {"id": document, "created_at": _now(), "last_entry_seen": last_entry}
                connection.execute(documents.insert(), row)
            known = {row.recipient for part in mine for row in connection.execute(part)}
            shared = {"document": document, "created_at": _now(), **asdict(recipe)}
            new = [
                shared | {"recipient": recipient, "name": typed}
                for recipient, typed in recipients.items()
                if recipient not in known
            ]
            if new:
                connection.execute(copies.insert(), new)
            if not recipe.keeps_text:  # a copy that never got as far as a file is first made now
                unmade = copies.update().filter_by(document=document).where(~_HAS_FILE)
                for part in in_parts(known):
                    theirs = unmade.where(copies.c.recipient.in_(part))
                    connection.execute(theirs.values(keeps_text=False))
            return {row.recipient: _copy(row) for part in mine for row in connection.execute(part)}

    def add_publication(self, publication: Publication, pages: Collection[int]) -> PublicationRow:
        return self.add_publications([publication], pages)[0]

    def add_publications(
        self, files: Sequence[Publication], pages: Collection[int]
    ) -> list[PublicationRow]:
        """Record files of one document that have these pages, before they are delivered.

        The same file at the same path again adds no row.
        """
        with self._database.writing() as connection:
            _check_traceable(connection, [file.copy for file in files], pages)
            return [_add_file(connection, file) for file in files]

    def view(self, publication_id: int) -> Publication | None:
        """Return the record of a view, unless its copy was purged."""
        query = sa.select(*_COPY, *_FILE.values()).where(copies.c.purged_at.is_(None))
        file = publications.c
        query = query.join(publications).where(file.id == publication_id, file.path == VIEW_PATH)
        return next(map(_publication, self._database.rows(query)), None)

    def add_page_to_view(self, publication_id: int, copy: Copy, page: int) -> None:
        """Record a page before it is shown. The first one confirms the view."""
        shown = sa.select(publications.c.pages).filter_by(id=publication_id).where(~_IS_OPEN)
        row = publications.update().filter_by(id=publication_id)
        with self._database.writing() as connection:
            _check_traceable(connection, [copy], [page])
            if not (pages := numbers_in(connection.scalar(shown) or "")):
                row = row.values(delivery=DeliveryState.DELIVERED, confirmed_at=_now())
            if page not in pages:
                connection.execute(row.values(pages=spans([*pages, page])))

    def confirm_delivery(self, *publication_ids: int) -> None:
        self._close(publication_ids, delivery=DeliveryState.DELIVERED, confirmed_at=_now())

    def confirm_found(self, path: str, sha256: str) -> None:
        """Confirm a file that an earlier run put at its path, if that run did not."""
        rows = sa.select(publications.c.id).filter_by(path=path, sha256=sha256).where(_IS_OPEN)
        self.confirm_delivery(*(row.id for row in self._database.rows(rows)))

    def fail_delivery(self, *publication_ids: int) -> None:
        self._close(publication_ids, delivery=DeliveryState.FAILED)

    def _close(self, publication_ids: Sequence[int], **values: object) -> None:
        if publication_ids:
            with self._database.writing() as connection:
                connection.execute(_CHANGE_IF_OPEN, [values | {"row": x} for x in publication_ids])

    def issued(
        self, documents: Collection[str], *, purged_too: bool = False
    ) -> dict[str, list[Copy]]:
        """Return each document's copies that have a file on record, and are not purged.

        Delivered or not: a crash can come between a file and its confirmation.
        """
        found: dict[str, list[Copy]] = {document: [] for document in documents}
        query = sa.select(*_COPY).where(_HAS_FILE)
        query = query if purged_too else query.where(copies.c.purged_at.is_(None))
        for part in in_parts(documents):
            some = query.where(copies.c.document.in_(part)).order_by(copies.c.id)
            with self._database.reading() as connection:
                for copy in map(_copy, connection.execute(some)):
                    found[copy.document].append(copy)
        return found

    def first_copy_at(self) -> datetime | None:
        first = self._database.rows(sa.select(copies.c.created_at).order_by(copies.c.id).limit(1))
        return first[0].created_at if first else None

    def purged_recipients(self, document: str) -> set[str]:
        query = sa.select(copies.c.recipient).filter_by(document=document)
        return {row[0] for row in self._database.rows(query.where(copies.c.purged_at.is_not(None)))}

    def publications_of(self, sha256: str) -> list[Publication]:
        """Return each time that a file with this content was published."""
        query = sa.select(*_COPY, *_FILE.values()).join(publications).filter_by(sha256=sha256)
        return [_publication(row) for row in self._database.rows(query)]

    def name_of(self, document: str) -> str:
        """Return the source of the document's first published copy, or else its hash."""
        query = sa.select(publications.c.source).join(copies).where(copies.c.document == document)
        first = self._database.rows(query.order_by(publications.c.id).limit(1))
        return str(first[0].source) if first else document


# These run for every file, and building a statement takes longer than running it.
_SAME_FILE = sa.select(publications.c.id).where(
    *(x == sa.bindparam(x.name) for x in (publications.c.copy_id, publications.c.sha256)),
    *(x.is_not_distinct_from(sa.bindparam(x.name)) for x in _FILE.values()),
)
_ADD_FILE = publications.insert().returning(publications.c.id)
_CHANGE_IF_OPEN = publications.update().filter_by(id=sa.bindparam("row")).where(_IS_OPEN)
_KEPT_PAGES = sa.select(page_references.c.page).filter_by(
    document=sa.bindparam("document"), purged_at=None
)
_PURGED = sa.select(copies.c.id).where(
    copies.c.id.in_(sa.bindparam("ids", expanding=True)), copies.c.purged_at.is_not(None)
)


def _add_file(connection: sa.Connection, publication: Publication) -> PublicationRow:
    row = {column.name: getattr(publication, field) for field, column in _FILE.items()}
    row["copy_id"] = publication.copy.id
    state = {"delivery": DeliveryState.UNCONFIRMED}
    if not publication.caller and (earlier := connection.scalar(_SAME_FILE, row)):
        failed = {"id": earlier, "delivery": DeliveryState.FAILED}
        again = connection.execute(publications.update().filter_by(**failed).values(state))
        return PublicationRow(earlier, may_have_arrived=not again.rowcount)
    added = connection.execute(_ADD_FILE, row | state | {"created_at": _now()}).scalar_one()
    return PublicationRow(added, may_have_arrived=False)


def _check_traceable(
    connection: sa.Connection, of_one_document: Sequence[Copy], pages: Collection[int]
) -> None:
    kept = set(connection.scalars(_KEPT_PAGES, {"document": of_one_document[0].document}))
    ids = [copy.id for copy in of_one_document]
    if not kept.issuperset(pages) or connection.scalar(_PURGED, {"ids": ids}):
        raise DocumentError(
            "was purged while it was being marked; if it is still to be issued, mark it for new ids"
        )


def _now() -> datetime:
    return datetime.now(UTC)


@lru_cache  # a document can have 100,000 copies, which share a few recipes
def _recipe(*values: Any) -> Recipe:
    return Recipe(**dict(zip(_RECIPE_FIELDS, values, strict=True)))


def _publication(row: Any) -> Publication:
    return Publication(copy=_copy(row), **dict(zip(_FILE, row[len(_COPY) :], strict=True)))


def _copy(row: Any) -> Copy:
    return Copy(row[0], row[1], row[2], row[3], _recipe(*row[4 : len(_COPY)]))
