"""Record whether a file was delivered, whether a copy keeps its text, and why a source failed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column(
        "publications", sa.Column("delivery", sa.Text, nullable=False, server_default="unknown")
    )
    op.add_column("publications", sa.Column("confirmed_at", sa.DateTime(timezone=True)))

    op.add_column(
        "copies", sa.Column("keeps_text", sa.Boolean, nullable=False, server_default=sa.true())
    )
    op.execute(
        """
        UPDATE copies SET keeps_text = false WHERE id IN (
            SELECT copy_id FROM publications WHERE NOT keeps_text
            AND id IN (SELECT MIN(id) FROM publications GROUP BY copy_id)
        )
        """
    )

    op.add_column(
        "attempts",
        sa.Column("needs_pass_on", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.execute(
        "UPDATE attempts SET needs_pass_on = true WHERE error LIKE '%a copy already issued to %'"
    )
