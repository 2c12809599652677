"""What bulk runs remember about one source location and one output location."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from screennet.installation.ledger.database import ROWS_AT_ONCE, Database, in_parts
from screennet.installation.ledger.schema import attempts, copies, deliveries, publications
from screennet.runtime.digests import digest


@dataclass(frozen=True)
class Delivery:
    """A recipient's copy of one version of a source is in place."""

    recipient: str
    version: str
    run: str
    sha256: str


@dataclass(frozen=True)
class DeliveredFile:
    """A recorded file that has a delivery's content and recipient."""

    job: str
    recipient: str
    sha256: str
    name: str
    """The recipient's id as it was first typed."""
    source: str
    path: str


@dataclass(frozen=True)
class Attempt:
    """How the latest work on a source went."""

    version: str
    run: str
    deaths: int = 0
    """Workers that died on it. One is added when work starts, and taken back when work ends."""
    error: str | None = None
    warnings: Sequence[tuple[int | None, str]] = ()
    needs_pass_on: bool = False
    """It failed as a copy that came back, in a run without `pass_on`."""

    def would_fail_again(self, *, pass_on: bool) -> bool:
        """Say whether it failed in a way that a run would only meet again."""
        return bool(self.error) and not (pass_on and self.needs_pass_on)


def short_hash(*parts: str) -> str:
    return digest("\0".join(parts).encode(errors="surrogateescape"))[:32]


def _attempt(row: Any) -> Attempt:
    return Attempt(row.version, row.run, row.deaths, row.error, row.warnings, row.needs_pass_on)


class BulkProgress:
    """Each `source` here is the `id` of a job.

    `id` stands for the two locations. The tables keep it in their column `route`.
    """

    def __init__(self, database: Database, progress_id: str) -> None:
        self._database = database
        self.id = progress_id

    def all_delivered(self) -> Iterator[tuple[str, str, str]]:
        """Stream each delivery's source, recipient and version."""
        columns = deliveries.c
        query = sa.select(columns.source, columns.recipient, columns.version)
        with self._database.reading() as connection:
            streaming = connection.execution_options(yield_per=ROWS_AT_ONCE)
            yield from streaming.execute(query.where(columns.route == self.id))

    def last_publication(self) -> int:
        return int(self._database.rows(sa.select(sa.func.max(publications.c.id)))[0][0] or 0)

    def files_of(
        self, keys: Collection[tuple[str, str]], last_publication: int
    ) -> Iterator[DeliveredFile]:
        """Yield the files of these sources and recipients, except those recorded later."""
        own, file = deliveries.c, publications.c
        query = sa.select(own.source, own.recipient, own.sha256, copies.c.name)
        query = query.add_columns(file.source, file.path).select_from(deliveries)
        query = query.join(publications, file.sha256 == own.sha256).join(copies)
        query = query.where(own.route == self.id, copies.c.recipient == own.recipient)
        query = query.where(file.id <= last_publication, file.caller == "")
        for part in in_parts({source for source, _ in keys}):
            rows = self._database.rows(query.where(own.source.in_(part)))
            yield from (DeliveredFile(*row) for row in rows if (row[0], row[1]) in keys)

    def interrupted(self) -> set[str]:
        """Return the sources that a worker died on, or is working on."""
        query = sa.select(attempts.c.source).filter_by(route=self.id).where(attempts.c.deaths > 0)
        return {row.source for row in self._database.rows(query)}

    def all_failed(self) -> dict[str, Attempt]:
        query = sa.select(attempts).filter_by(route=self.id).where(attempts.c.error.is_not(None))
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return {row.source: _attempt(row) for row in rows}

    def attempt(self, source: str, version: str) -> Attempt | None:
        """Return the latest attempt, if it was at this version."""
        query = sa.select(attempts).filter_by(route=self.id, source=source, version=version)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        return _attempt(row) if row else None

    def deliveries(self, source: str, version: str) -> dict[str, Delivery]:
        """Return the deliveries of this version, by recipient. An unreadable source has none."""
        if not version:
            return {}
        query = sa.select(deliveries).filter_by(route=self.id, source=source, version=version)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return {r.recipient: Delivery(r.recipient, version, r.run, r.sha256) for r in rows}

    def record(self, source: str, attempt: Attempt, delivered: Sequence[Delivery] = ()) -> None:
        """Replace the source's attempt, and these recipients' deliveries, in one commit."""
        own = {"route": self.id, "source": source}
        with self._database.writing() as connection:
            connection.execute(attempts.delete().filter_by(**own))
            connection.execute(attempts.insert(), asdict(attempt) | own)
            for part in in_parts(delivered):
                theirs = deliveries.c.recipient.in_([one.recipient for one in part])
                connection.execute(deliveries.delete().filter_by(**own).where(theirs))
                connection.execute(deliveries.insert(), [asdict(one) | own for one in part])

    def forget(self, recipients: Sequence[str]) -> None:
        """Forget every failure, and make these recipients' copies due again."""
        with self._database.writing() as connection:
            failed = attempts.delete().filter_by(route=self.id).where(attempts.c.error.is_not(None))
            connection.execute(failed)
            for part in in_parts(recipients):
                theirs = deliveries.c.recipient.in_(part)
                connection.execute(_MAKE_DUE.filter_by(route=self.id).where(theirs))

    def look_again(self, own: Sequence[Sequence[str]]) -> None:
        """Make deliveries due again. Each is a source, a recipient and a hash.

        So are other routes' with the same hashes: two sources can hold the same file, and then
        share its copy in one `out`.
        """
        others = _MAKE_DUE.where(deliveries.c.route != self.id)
        with self._database.writing() as connection:
            self._for_each(connection, _MAKE_DUE, own)
            for part in in_parts({sha256 for _, _, sha256 in own}):
                connection.execute(others.where(deliveries.c.sha256.in_(part)))

    def drop(self, own: Sequence[Sequence[str]]) -> None:
        """Forget deliveries whose files are gone."""
        with self._database.writing() as connection:
            self._for_each(connection, deliveries.delete(), own)

    def _for_each(
        self, connection: sa.Connection, change: sa.Update | sa.Delete, own: Sequence[Sequence[str]]
    ) -> None:
        names = {f"its_{name}": name for name in ("source", "recipient", "sha256")}
        one = change.filter_by(route=self.id, **{n: sa.bindparam(its) for its, n in names.items()})
        if own:
            connection.execute(one, [dict(zip(names, row, strict=True)) for row in own])


# The row stays, so that the copy is still known if its document or recipient is removed.
_MAKE_DUE = deliveries.update().values(version="")
