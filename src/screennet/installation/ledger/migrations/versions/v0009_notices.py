"""Record each copy's visible notice."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for name in ("notice", "notice_date"):
        op.add_column("copies", sa.Column(name, sa.Text, nullable=False, server_default=""))
