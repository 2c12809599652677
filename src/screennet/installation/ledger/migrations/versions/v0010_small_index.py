"""Give the index's segments a generation, and find a copy's later documents without a scan.

The earlier segments get generation 0, so they are not read. The next update of the index makes new
ones from the references, and deletes them.
"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "segments",
        sa.Column("first_entry", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("last_entry", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("generation", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("address", sa.String(64), nullable=False),
    )
    op.execute(
        "INSERT INTO segments SELECT first_entry, last_entry, 0, address FROM index_segments"
    )
    op.drop_table("index_segments")
    op.create_index("ix_documents_last_entry_seen", "documents", ["last_entry_seen"])
