"""Record typeset pages' letters, which copies are flattened, and what lineage must search."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("page_references", sa.Column("typesetting", sa.String(64)))
    op.add_column("documents", sa.Column("searched_at", sa.DateTime(timezone=True)))
    op.add_column("documents", sa.Column("last_entry_seen", sa.Integer))
    # Every page of every earlier copy is a picture.
    op.add_column(
        "copies", sa.Column("flatten", sa.Boolean, nullable=False, server_default=sa.true())
    )
