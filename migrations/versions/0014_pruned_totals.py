"""Acceptances by their time, and the totals of what pruning has deleted"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_index(op.f("ix_attempts_result_at_id"), "attempts", ["result", "at", "id"])
    op.create_table(
        "pruned_totals",
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("accepted", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("start", name=op.f("pk_pruned_totals")),
    )
