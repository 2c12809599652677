"""Copying a whole ledger, between any two of SQLite and PostgreSQL."""

import sqlalchemy as sa

from screennet.errors import UsageError
from screennet.installation.ledger.database import ROWS_AT_ONCE, Database, migrate
from screennet.installation.ledger.schema import (
    copies,
    documents,
    keys,
    metadata,
    promotions,
    publications,
)


def copy_ledger(source: Database, target: Database) -> None:
    """Copy one moment of `source` into a `target` with no document yet: all of it, or nothing."""
    with source.snapshot() as reading, target.writing() as writing:
        migrate(writing)
        if writing.execute(sa.select(documents)).first():
            raise UsageError(f"the ledger {target.name} is already in use; give an empty one")
        for table in (keys, promotions):  # as `screennet init` left them
            writing.execute(table.delete())
        for table in metadata.sorted_tables:
            rows = reading.execute(sa.select(table).execution_options(yield_per=ROWS_AT_ONCE))
            for part in rows.mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in part])
        if target.is_shared:  # PostgreSQL's counters do not follow the ids that it is given
            for table in (copies, publications):
                counter = sa.func.pg_get_serial_sequence(table.name, "id")
                writing.execute(sa.select(sa.func.setval(counter, sa.func.max(table.c.id))))
