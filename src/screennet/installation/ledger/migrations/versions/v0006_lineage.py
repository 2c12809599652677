"""Record which later pages hold parts of earlier copies."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "reuses",
        sa.Column("document", sa.String(64), sa.ForeignKey("documents.id"), nullable=False),
        sa.Column("page", sa.Integer, nullable=False),
        sa.Column("copy_id", sa.Integer, sa.ForeignKey("copies.id")),
        sa.Column("later_document", sa.String(64), sa.ForeignKey("documents.id"), nullable=False),
        sa.Column("later_page", sa.Integer, nullable=False),
        sa.Column("later_width", sa.Integer, nullable=False),
        sa.Column("later_height", sa.Integer, nullable=False),
        sa.Column("placement", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    for column in ("document", "later_document"):
        op.create_index(f"ix_reuses_{column}", "reuses", [column])
