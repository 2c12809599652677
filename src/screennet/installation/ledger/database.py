"""The ledger's database: its transactions, locks and migrations, and its form on SQLite."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from filelock import FileLock

from screennet.errors import (
    InstallationError,
    ReadOnlyLedgerError,
    ServiceError,
    UsageError,
    cause_of,
)
from screennet.runtime.digests import digest

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_SECONDS = 60
ROWS_AT_ONCE = 20_000

_Value = TypeVar("_Value")


class Database(ABC):
    name: str
    """Without the password."""
    is_shared: bool
    _engine: sa.Engine

    @abstractmethod
    def lock(self, subject: str) -> AbstractContextManager[object]:
        """Wait to be the only process at work on `subject`. A process that dies lets go."""

    @abstractmethod
    def _begin_writing(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def _is_refused_write(self, error: Any) -> bool:
        """Say whether the driver's error means that the ledger may only be read."""

    @abstractmethod
    def _begin_snapshot(self, connection: sa.Connection) -> None: ...

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            kind = ServiceError if self.is_shared else InstallationError
            if self._is_refused_write(error.orig):
                kind = ReadOnlyLedgerError
            cause = cause_of(kind(error.orig))
            remedy = (
                "check the database's server and the login, then run again"
                if self.is_shared
                else "check its disk and permissions, or restore it from a backup"
            )
            raise kind(f"the ledger {self.name} failed: {cause}; {remedy}") from None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Run one transaction as the only writer, so that what it reads stays true."""
        with self.reading() as connection:
            self._begin_writing(connection)
            yield connection
            connection.commit()

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Read many tables as they were at one moment."""
        with self.reading() as connection:
            self._begin_snapshot(connection)
            yield connection

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        with self.reading() as connection:
            return connection.execute(query).all()

    def revision(self) -> str | None:
        """Return the last migration that ran, or None for a database with no ledger in it."""
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def is_up_to_date(self) -> bool:
        known = sorted(script.name[1:5] for script in MIGRATIONS.glob("versions/v*.py"))
        revision = self.revision()
        if revision and revision not in known:
            raise InstallationError(
                f"the ledger {self.name} needs a newer ScreenNet, or the database is another "
                f"program's: its revision is {revision}; upgrade, or check the ledger's address"
            )
        return revision == known[-1]

    def migrate(self, revision: str = "head") -> None:
        with self.writing() as connection:
            migrate(connection, revision)

    def close(self) -> None:
        """Give up the connections. Using it again makes new ones."""
        self._engine.dispose()


class SqliteDatabase(Database):
    is_shared = False

    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path
        url = sa.URL.create("sqlite", database=str(path))
        self._engine = sa.create_engine(url, connect_args={"timeout": BUSY_SECONDS})
        self._writer = threading.Lock()  # SQLite would make this process's threads sleep and retry

    def lock(self, subject: str) -> AbstractContextManager[object]:
        """Subjects share 256 files, so a process must hold just one lock at a time."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._path.with_name("locks") / digest(subject.encode())[:2])

    def revision(self) -> str | None:
        return super().revision() if self._path.exists() else None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
        with self._writer, super().writing() as connection:
            yield connection

    def _is_refused_write(self, error: Any) -> bool:
        return str(getattr(error, "sqlite_errorname", "")).startswith("SQLITE_READONLY")

    def _begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def _begin_writing(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        # The commit is the journal's deletion, and only EXTRA waits for that to reach the disk.
        connection.exec_driver_sql("PRAGMA synchronous = EXTRA")
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def in_parts(values: Iterable[_Value]) -> Iterator[list[_Value]]:
    """Split values for `IN`, since a statement can have only so many."""
    rest = iter(values)
    while part := list(islice(rest, ROWS_AT_ONCE)):
        yield part


def connect(url: str) -> Database:
    try:
        parsed = sa.make_url(url.strip())
    except (sa.exc.ArgumentError, ValueError):  # their text would quote the password
        parsed = sa.URL.create("unknown")
    if parsed.get_backend_name() in ("postgresql", "postgres") and "@" not in (parsed.host or ""):
        from screennet.installation.ledger.postgres import PostgresDatabase

        return PostgresDatabase(parsed)
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return SqliteDatabase(Path(str(parsed.database)))
    raise UsageError(
        "the ledger's URL must be postgresql://USER:PASSWORD@HOST/DATABASE, with the password "
        "percent-encoded, or sqlite:///PATH"
    )
