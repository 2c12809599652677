"""Create the keys, documents, references, copies and publications."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    sha256 = sa.String(64)
    op.create_table(
        "keys",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "documents",
        sa.Column("id", sha256, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "page_references",
        sa.Column("document", sha256, sa.ForeignKey("documents.id"), primary_key=True),
        sa.Column("page", sa.Integer, primary_key=True),
        sa.Column("rendition", sha256, primary_key=True),
        sa.Column("layer", sa.Integer, primary_key=True),
        sa.Column("width", sa.Integer, nullable=False),
        sa.Column("height", sa.Integer, nullable=False),
        sa.Column("tile_columns", sa.Integer, nullable=False),
        sa.Column("tile_rows", sa.Integer, nullable=False),
        sa.Column("image", sha256, nullable=False),
        sa.Column("features", sha256, nullable=False),
    )
    op.create_table(
        "copies",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("document", sha256, sa.ForeignKey("documents.id"), nullable=False),
        sa.Column("recipient", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("release", sha256, nullable=False),
        sa.Column("key_id", sa.String(16), sa.ForeignKey("keys.id"), nullable=False),
        sa.Column("style", sa.Text, nullable=False),
        sa.Column("strength", sa.Double, nullable=False),
        sa.Column("renderer", sa.Text, nullable=False),
        sa.Column("scheme", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("document", "recipient", name="one_copy_each"),
    )
    op.create_table(
        "publications",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("copy_id", sa.Integer, sa.ForeignKey("copies.id"), nullable=False, index=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("sha256", sha256, nullable=False, index=True),
        sa.Column("keeps_text", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
