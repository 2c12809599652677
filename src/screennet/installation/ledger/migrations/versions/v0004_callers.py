"""Record who asked for a file over gRPC, under which reference, and which pages it has."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("caller", "reference", "pages"):
        op.add_column("publications", sa.Column(name, sa.Text, nullable=False, server_default=""))
