"""The ledger's reads and writes. Rows are only ever added."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, fields
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from screennet.errors import UsageError
from screennet.ledger.database import Database
from screennet.ledger.records import Copy, PageRecord, Promotion, Publication, Recipe, Reference
from screennet.ledger.route import Route
from screennet.ledger.schema import (
    copies,
    documents,
    keys,
    page_references,
    promotions,
    publications,
)
from screennet.mark.canvas import Canvas


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.name = database.name
        self.is_shared = database.is_shared

    def lock(self, subject: str) -> AbstractContextManager[object]:
        return self._database.lock(subject)

    def route(self, route_id: str) -> Route:
        return Route(self._database, route_id)

    def key_ids(self) -> list[str]:
        """Return the keys' ids, the oldest first."""
        return [row.id for row in self._select(sa.select(keys).order_by(keys.c.created_at))]

    def add_key(self, key_id: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(sa.select(keys).filter_by(id=key_id)).first():
                connection.execute(keys.insert(), {"id": key_id, "created_at": _now()})

    def promotions(self) -> list[Promotion]:
        rows = self._select(sa.select(promotions).order_by(promotions.c.version))
        return [_promotion(row) for row in rows]

    def promote(self, release: str, *, is_shipped: bool, replacing: str | None = None) -> Promotion:
        """Make a release current. With `replacing`, only if that one still is."""
        with self._database.writing() as connection:
            latest = sa.select(promotions).order_by(promotions.c.version.desc()).limit(1)
            last = connection.execute(latest).first()
            if last and last.release == release:
                return _promotion(last)
            if replacing and last and last.release != replacing:
                raise UsageError(
                    f"release {last.release[:12]} became current after this one was judged "
                    f"against {replacing[:12]}"
                )
            promotion = Promotion(last.version + 1 if last else 1, release, is_shipped, _now())
            connection.execute(promotions.insert(), asdict(promotion))
            return promotion

    def reserve(
        self, document: str, recipients: Mapping[str, str], recipe: Recipe
    ) -> dict[str, Copy]:
        """Return a copy for each recipient, given as {id: name}. An earlier record stands."""
        mine = sa.select(copies).where(copies.c.document == document)
        with self._database.writing() as connection:
            if not connection.scalar(sa.select(sa.exists().where(documents.c.id == document))):
                connection.execute(documents.insert(), {"id": document, "created_at": _now()})
            known = {row.recipient for row in connection.execute(mine)}
            shared = {"document": document, "created_at": _now(), **asdict(recipe)}
            new = [
                shared | {"recipient": recipient, "name": typed}
                for recipient, typed in recipients.items()
                if recipient not in known
            ]
            if new:
                connection.execute(copies.insert(), new)
            found = map(_copy, connection.execute(mine))
            return {copy.recipient: copy for copy in found if copy.recipient in recipients}

    def add_pages(self, pages: Sequence[PageRecord]) -> None:
        with self._database.writing() as connection:
            for page in pages:
                which = {
                    "document": page.document,
                    "page": page.number,
                    "rendition": page.references[0].image,
                }
                if connection.execute(sa.select(page_references).filter_by(**which)).first():
                    continue
                rows = [
                    {
                        "layer": layer,
                        "width": page.width,
                        "height": page.height,
                        "tile_columns": reference.canvas.columns,
                        "tile_rows": reference.canvas.rows,
                        "image": reference.image,
                        "features": reference.features,
                        **which,
                    }
                    for layer, reference in enumerate(page.references)
                ]
                connection.execute(page_references.insert(), rows)

    def add_publication(self, publication: Publication) -> None:
        """Record a file. A retry that makes the same file again adds nothing."""
        row = asdict(publication)
        row["copy_id"] = row.pop("copy")["id"]
        with self._database.writing() as connection:
            if not connection.execute(sa.select(publications).filter_by(**row)).first():
                connection.execute(publications.insert(), row | {"created_at": _now()})

    def last_publication(self) -> int:
        """Return a number that stands for every file published so far."""
        return self._select(sa.select(sa.func.max(publications.c.id)))[0][0] or 0

    def pages(self, published_by: int | None = None) -> list[PageRecord]:
        """Return all pages, or those of documents that had a copy by that `last_publication`."""
        query = sa.select(page_references).order_by(*page_references.primary_key)
        if published_by is not None:
            issued = sa.select(copies.c.document).join(publications)
            issued = issued.where(publications.c.id <= published_by)
            query = query.where(page_references.c.document.in_(issued))
        rows = self._select(query)
        groups = groupby(rows, lambda row: (row.document, row.page, row.rendition))
        return [_page(list(layers)) for _, layers in groups]

    def has_pages(self, document: str) -> bool:
        return bool(self._select(sa.select(page_references).filter_by(document=document).limit(1)))

    def issued(self, document: str) -> list[Copy]:
        """Return the document's copies that were published. No other can have leaked."""
        published = sa.exists().where(publications.c.copy_id == copies.c.id)
        query = sa.select(copies).where(copies.c.document == document, published)
        return [_copy(row) for row in self._select(query.order_by(copies.c.id))]

    def publications_of(self, sha256: str) -> list[Publication]:
        """Return each time that a file with this content was published."""
        columns = publications.c
        query = (
            sa.select(copies, columns.source, columns.path, columns.keeps_text)
            .join(publications)
            .where(columns.sha256 == sha256)
        )
        return [
            Publication(_copy(row), row.source, row.path, sha256, row.keeps_text)
            for row in self._select(query)
        ]

    def name_of(self, document: str) -> str:
        """Return the source of the document's first published copy, or else its hash."""
        query = sa.select(publications.c.source).join(copies).where(copies.c.document == document)
        first = self._select(query.order_by(publications.c.id).limit(1))
        return str(first[0].source) if first else document

    def _select(self, query: sa.Executable) -> Sequence[Any]:
        with self._database.reading() as connection:
            return connection.execute(query).all()


def _now() -> datetime:
    return datetime.now(UTC)


def _promotion(row: Any) -> Promotion:
    when = row.created_at.replace(tzinfo=row.created_at.tzinfo or UTC)  # SQLite drops the zone
    return Promotion(row.version, row.release, row.is_shipped, when)


def _copy(row: Any) -> Copy:
    recipe = Recipe(*(getattr(row, field.name) for field in fields(Recipe)))
    return Copy(row.id, row.document, row.recipient, row.name, recipe)


def _page(layers: Sequence[Any]) -> PageRecord:
    references = tuple(
        Reference(Canvas(row.tile_columns, row.tile_rows), row.image, row.features)
        for row in layers
    )
    first = layers[0]
    return PageRecord(first.document, first.page, first.width, first.height, references)
