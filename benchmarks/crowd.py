"""A ledger in which one document went to very many people."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from screennet.installation.ledger import Ledger
from screennet.installation.ledger.database import SqliteDatabase
from screennet.installation.ledger.schema import copies, publications
from screennet.installation.opening import LEDGER_FILE
from screennet.runtime.digests import digest_file


def issue_to_crowd(home: Path, source: Path, count: int) -> None:
    """Record further copies of a marked source as published, without making their files."""
    database, document = SqliteDatabase(home / LEDGER_FILE), digest_file(source)
    recipe, now = Ledger(database).issued([document])[document][0].recipe, datetime.now(UTC)
    shared = {"document": document, "created_at": now, **asdict(recipe)}
    names = (f"innocent{number}@example.org" for number in range(count))
    files = sa.select(
        *(copies.c.id, sa.literal(str(source)), copies.c.name),
        *(copies.c.document, sa.false(), copies.c.created_at),
    ).where(copies.c.name.startswith("innocent"))
    with database.writing() as connection:
        connection.execute(copies.insert(), [shared | {"recipient": n, "name": n} for n in names])
        columns = "copy_id", "source", "path", "sha256", "keeps_text", "created_at"
        connection.execute(publications.insert().from_select(columns, files))
    database.close()
