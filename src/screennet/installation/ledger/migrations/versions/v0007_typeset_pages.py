"""Record where typeset pages have their letters, and which copies were flattened."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("page_references", sa.Column("typesetting", sa.String(64)))
    # Every page of every earlier copy is a picture.
    op.add_column(
        "copies", sa.Column("flatten", sa.Boolean, nullable=False, server_default=sa.true())
    )
