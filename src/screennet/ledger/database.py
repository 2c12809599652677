"""Connecting to the ledger's database and bringing its tables up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from screennet.errors import InstallationError

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_SECONDS = 60


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        url = sa.URL.create("sqlite", database=str(path))
        self._engine = sa.create_engine(url, connect_args={"timeout": BUSY_SECONDS})

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise InstallationError(f"the ledger {self._path} failed: {error.orig}") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Run one transaction as the only writer, so that what it reads stays true."""
        with self.reading() as connection:
            connection.exec_driver_sql("PRAGMA foreign_keys = ON")
            # The commit is the journal's deletion, and only EXTRA waits for that to reach the disk.
            connection.exec_driver_sql("PRAGMA synchronous = EXTRA")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.writing() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InstallationError(
                    f"the ledger {self._path} needs a newer ScreenNet: {error}"
                ) from error

    def close(self) -> None:
        self._engine.dispose()
