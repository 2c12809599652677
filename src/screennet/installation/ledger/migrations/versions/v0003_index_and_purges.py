"""Number the references for the page index, list its segments, and record purges."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "page_references", sa.Column("entry", sa.Integer, nullable=False, server_default="0")
    )
    for table in ("page_references", "copies"):
        op.add_column(table, sa.Column("purged_at", sa.DateTime(timezone=True)))
    op.execute(
        """
        UPDATE page_references SET entry = numbered.entry
        FROM (
            SELECT image, features, ROW_NUMBER() OVER (ORDER BY MIN(document), MIN(page)) AS entry
            FROM page_references GROUP BY image, features
        ) AS numbered
        WHERE page_references.image = numbered.image
        AND page_references.features = numbered.features
        """
    )
    for column in ("entry", "features"):
        op.create_index(f"ix_page_references_{column}", "page_references", [column])
    op.create_table(
        "index_segments",
        sa.Column("first_entry", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("last_entry", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("address", sa.String(64), nullable=False),
    )
