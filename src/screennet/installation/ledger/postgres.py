"""The ledger on PostgreSQL, reached directly or through a pooler such as PgBouncer.

A pooler lends only so many connections. If every borrower kept one for a lock and waited for a
second to work with, all would wait for ever. So a process has one connection, which carries its
locks, and its threads take turns at that.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from screennet.errors import ServiceError
from screennet.installation.ledger.database import Database
from screennet.runtime.digests import digest

CONNECT_SECONDS = 10
# Waiting for a lock inside PostgreSQL would keep the other threads from the connection.
LOCK_POLL_SECONDS = 0.1
# A pooler in session mode gets a connection back only when it is closed. One this old is closed
# when its last lock goes, so that processes in the pooler's queue have their turn.
RECONNECT_SECONDS = 10

_WHILE_LOCKED = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"  # a chain would keep a snapshot's level
    "SET LOCAL idle_in_transaction_session_timeout = 0;"
    "SET LOCAL tcp_keepalives_idle = 60"  # or a machine that vanished keeps its locks for two hours
)


class Session(psycopg.Connection[Any]):
    """A connection that is never outside a transaction while it holds a lock.

    A pooler in transaction mode would lend it, lock and all, to another client. Within a
    transaction it stays ours, and the pooler closes it if this process dies.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.locks: set[str] = set()
        self.opened_at = time.monotonic()

    def commit(self) -> None:
        if self.locks:
            self.execute(f"COMMIT AND CHAIN; {_WHILE_LOCKED}")
        else:
            super().commit()

    def rollback(self) -> None:
        if self.locks:
            self.execute(f"ROLLBACK AND CHAIN; {_WHILE_LOCKED}")
        else:
            super().rollback()


class SessionDialect(PGDialect_psycopg):
    supports_statement_cache = True

    def connect(self, *arguments: Any, **options: Any) -> Any:
        return Session.connect(*arguments, **options)

    def do_ping(self, dbapi_connection: Any) -> bool:
        dbapi_connection.execute("")  # the usual ping cannot run within a transaction
        return True


registry.register("postgresql.screennet", __name__, SessionDialect.__name__)


class PostgresDatabase(Database):
    is_shared = True

    def __init__(self, url: sa.URL) -> None:
        self.name = url.set(drivername="postgresql", query={}).render_as_string()
        url = url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS), **url.query})
        self._engine = sa.create_engine(
            url.set(drivername="postgresql+screennet"),
            isolation_level="READ COMMITTED",  # a writer must see what was committed as it waited
            pool_size=1,
            max_overflow=0,
            pool_timeout=None,
            pool_pre_ping=True,
            connect_args={"prepare_threshold": None},  # so that PgBouncer can pool transactions
        )
        self._in_use_by: dict[int, sa.Connection] = {}

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        thread = threading.get_ident()
        if thread in self._in_use_by:  # a query within another would wait for itself
            yield self._in_use_by[thread]
            return
        with super().reading() as connection:
            self._in_use_by[thread] = connection
            try:
                yield connection
            finally:
                del self._in_use_by[thread]

    @contextmanager
    def lock(self, subject: str) -> Iterator[None]:
        while not (session := self._try_to_lock(subject)):
            time.sleep(LOCK_POLL_SECONDS)
        try:
            yield
        finally:
            was_kept = self._unlock(subject, session)
        if not was_kept:
            raise ServiceError(
                f"the ledger {self.name} failed: a lock went with its connection; run again"
            )

    def _try_to_lock(self, subject: str) -> Session | None:
        """Return the session that took the lock, or None if it is somebody else's."""
        take = sa.select(sa.func.pg_try_advisory_lock(_number_of(f"lock {subject}")))
        with self._changing_locks() as (connection, session):
            # PostgreSQL would grant another thread's lock again, since the session is the same.
            if subject in session.locks or not connection.scalar(take):
                return None
            session.locks.add(subject)
            return session

    def _unlock(self, subject: str, holder: Session) -> bool:
        """Return whether the lock was still held."""
        with self._changing_locks() as (connection, session):
            if session is not holder:
                return False
            connection.execute(sa.select(sa.func.pg_advisory_unlock(_number_of(f"lock {subject}"))))
            session.locks.remove(subject)
            if not session.locks and time.monotonic() - session.opened_at > RECONNECT_SECONDS:
                connection.rollback()
                connection.invalidate()
            return True

    @contextmanager
    def _changing_locks(self) -> Iterator[tuple[sa.Connection, Session]]:
        with self.reading() as connection:
            try:
                yield connection, cast(Session, connection.connection.driver_connection)
            except BaseException:  # which locks it holds is now unknown, and closing frees them all
                connection.invalidate()
                raise

    def _begin_writing(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET LOCAL synchronous_commit = on")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_number_of("writer"))))

    def _is_refused_write(self, error: Any) -> bool:
        refusals = psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.InsufficientPrivilege
        return isinstance(error, refusals)

    def _begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def _number_of(name: str) -> sa.Cast[int]:
    return sa.cast(int(digest(name.encode())[:15], 16), sa.BigInteger)
