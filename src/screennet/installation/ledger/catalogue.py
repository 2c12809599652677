"""The ledger's pages: which references each has, and where the page index holds them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa

from screennet.installation.ledger.database import Database, in_parts
from screennet.installation.ledger.records import PageRecord, Reference
from screennet.installation.ledger.schema import (
    copies,
    documents,
    page_references,
    publications,
    segments,
)
from screennet.marks.canvas import Canvas

_ROWS = page_references.c
FILE_COLUMNS = _ROWS.image, _ROWS.features, _ROWS.typesetting
_KEPT = sa.select(page_references).where(_ROWS.purged_at.is_(None))
_FIRST_COPY = (
    sa.select(sa.func.min(copies.c.id + 0))
    .where(copies.c.document == documents.c.id)
    .scalar_subquery()
)


class Span(NamedTuple):
    """The entries that a segment of the index holds, and when it was made among the others."""

    first: int
    last: int
    generation: int


class Catalogue:
    """Each distinct reference is an entry. Entries count from 1, in the order of their commits."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, pages: Sequence[PageRecord]) -> None:
        with self._database.writing() as connection:
            last = connection.scalar(sa.select(sa.func.max(_ROWS.entry))) or 0
            for page in pages:
                which = {
                    "document": page.document,
                    "page": page.number,
                    "rendition": page.rendition,
                }
                if connection.execute(_KEPT.filter_by(**which)).first():
                    continue
                connection.execute(page_references.delete().filter_by(**which))  # if purged
                for layer, reference in enumerate(page.references):
                    files = {"image": reference.image, "features": reference.features}
                    same = connection.execute(_KEPT.filter_by(**files).limit(1)).first()
                    last += not same
                    row = {
                        "layer": layer,
                        "width": page.width,
                        "height": page.height,
                        "tile_columns": reference.canvas.columns,
                        "tile_rows": reference.canvas.rows,
                        "typesetting": page.typesetting,
                        "entry": same.entry if same else last,
                    }
                    connection.execute(page_references.insert(), row | which | files)

    def last_entry(self) -> int:
        """Return a number that stands for every page recorded so far."""
        return int(self._database.rows(sa.select(sa.func.max(_ROWS.entry)))[0][0] or 0)

    def pages_of(self, document: str) -> list[PageRecord]:
        query = _KEPT.filter_by(document=document).order_by(*page_references.primary_key)
        return [_page(layers) for layers in _by_page(self._database.rows(query))]

    def pages_since(self, copy_id: int, *, purged: bool = False) -> Iterator[PageRecord]:
        """Yield the pages of each document that came after a copy, and so may hold its mark.

        A source that existed before the copy's document had any page cannot, such as another of the
        same run. With `purged`, yield instead the pages whose references are gone.
        """
        seen = documents.c.last_entry_seen
        own = sa.select(copies.c.document).where(copies.c.id == copy_id).correlate(None)
        # The 0 keeps a planner from walking through all entries, in order, for the document's.
        first_entry = sa.select(sa.func.min(_ROWS.entry + 0)).where(_ROWS.document.in_(own))
        is_new = (seen >= (self._database.rows(first_entry)[0][0] or 0)) | seen.is_(None)
        rows = sa.select(page_references).where(_ROWS.purged_at.is_not(None)) if purged else _KEPT
        return self._pages_where(is_new & (copy_id < _FIRST_COPY), rows)

    def pages_before(self, copy_id: int) -> Iterator[PageRecord]:
        """Yield the pages of the documents that a document with this first copy may hold."""
        own = sa.select(copies.c.document).where(copies.c.id == copy_id).correlate(None)
        last_seen = sa.select(documents.c.last_entry_seen).where(documents.c.id.in_(own))
        last_seen = last_seen.correlate(None)
        too_new = sa.select(_ROWS.document).group_by(_ROWS.document)
        too_new = too_new.having(sa.func.min(_ROWS.entry) > last_seen.scalar_subquery())
        return self._pages_where((copy_id > _FIRST_COPY) & documents.c.id.not_in(too_new), _KEPT)

    def entries(self, numbers: Collection[int]) -> dict[int, tuple[Reference, list[PageRecord]]]:
        """Return each entry's reference and the pages that have it. Purged ones are left out."""
        found: dict[int, tuple[Reference, list[PageRecord]]] = {}
        seen = page_references.alias()
        same_page = [seen.c[name] == _ROWS[name] for name in ("document", "page", "rendition")]
        query = _KEPT.add_columns(seen.c.entry.label("asked")).join(seen, sa.and_(*same_page))
        for part in in_parts(numbers):
            asked = query.where(seen.c.entry.in_(part))
            rows = defaultdict(list)
            for row in self._database.rows(asked.order_by(*page_references.primary_key)):
                rows[row.asked].append(row)
            for number, own in rows.items():
                reference = _reference(next(row for row in own if row.entry == number))
                found[number] = reference, [_page(layers) for layers in _by_page(own)]
        return found

    def between(self, first: int, last: int) -> list[int]:
        """Return the entries in a range that are not purged, in order."""
        return self._entries(_KEPT.where(_ROWS.entry.between(first, last)))

    def within(self, document: str, page: int | None) -> list[int]:
        query = _KEPT.filter_by(document=document)
        return self._entries(query if page is None else query.filter_by(page=page))

    def segments(self) -> dict[Span, str]:
        """Return the address of each of the index's files, whether it is in use or not."""
        return {Span(*row[:3]): row.address for row in self._database.rows(sa.select(segments))}

    def add_segment(self, first: int, last: int, address: str) -> None:
        with self._database.writing() as connection:
            latest = connection.scalar(sa.select(sa.func.max(segments.c.generation))) or 0
            connection.execute(segments.insert().values((first, last, latest + 1, address)))

    def forget_segments(self, spans: Collection[Span]) -> None:
        which = sa.tuple_(*segments.primary_key)
        with self._database.writing() as connection:
            for span in spans:
                connection.execute(segments.delete().where(which == sa.tuple_(*span)))

    def drop_segments(self, addresses: Collection[str]) -> None:
        with self._database.writing() as connection:
            for part in in_parts(addresses):
                connection.execute(segments.delete().where(segments.c.address.in_(part)))

    def purge(self, document: str, delete: Callable[[str], None]) -> list[int]:
        """Mark a document's pages and copies as purged, then `delete` the files only they had.

        Return the pages' entries. Running it again finishes a purge that was interrupted.
        """
        own, now = _ROWS.document == document, {"purged_at": datetime.now(UTC)}
        is_issued = sa.exists().where(publications.c.copy_id == copies.c.id)
        with self._database.writing() as connection:
            unpurged = {"document": document, "purged_at": None}
            connection.execute(page_references.update().filter_by(**unpurged), now)
            connection.execute(copies.update().filter_by(**unpurged).where(is_issued), now)
        # As the only writer, so that no page comes to share a file between the look and the delete.
        with self._database.writing() as connection:
            for address in connection.scalars(_only_purged(own)).all():
                delete(address)
        return self._entries(sa.select(page_references).where(own))

    def purged_files(self) -> set[str]:
        return {row[0] for row in self._database.rows(_only_purged(sa.true()))}

    def _pages_where(
        self, is_wanted: sa.ColumnElement[bool], rows: sa.Select[Any]
    ) -> Iterator[PageRecord]:
        """Yield those of the rows whose documents are wanted."""
        wanted = self._database.rows(sa.select(documents.c.id).where(is_wanted))
        for part in in_parts(sorted(row.id for row in wanted)):
            some = rows.where(_ROWS.document.in_(part)).order_by(*page_references.primary_key)
            yield from map(_page, _by_page(self._database.rows(some)))

    def _entries(self, query: sa.Select[Any]) -> list[int]:
        return sorted({row[0] for row in self._database.rows(query.with_only_columns(_ROWS.entry))})


def _only_purged(among: sa.ColumnElement[bool]) -> sa.Select[Any]:
    """Select the files of some pages that no page needs any more."""
    kept = _ROWS.purged_at.is_(None)
    # A NULL among the needed files would make every NOT IN false.
    columns = [sa.select(column).where(column.is_not(None)) for column in FILE_COLUMNS]
    files = sa.union(*(column.where(among) for column in columns)).subquery()
    needed = (column.where(kept) for column in columns)
    return sa.select(files).where(*(files.c[0].not_in(query) for query in needed))


def _by_page(rows: Sequence[Any]) -> Iterator[list[Any]]:
    for _, layers in groupby(rows, lambda row: (row.document, row.page, row.rendition)):
        yield list(layers)


def _reference(row: Any) -> Reference:
    return Reference(Canvas(row.tile_columns, row.tile_rows), row.image, row.features)


def _page(layers: Sequence[Any]) -> PageRecord:
    first, references = layers[0], tuple(map(_reference, layers))
    size = first.width, first.height
    return PageRecord(first.document, first.page, *size, references, first.typesetting)
