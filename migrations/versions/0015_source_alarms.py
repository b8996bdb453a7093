"""Requests with a wrong secret, webhooks that are switched off, and the orders of unreadable notifications"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "wrong_secrets",
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("requests", sa.Integer(), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["source_id"], ["sources.id"], name=op.f("fk_wrong_secrets_source_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("source_id", name=op.f("pk_wrong_secrets")),
    )
    op.add_column("polls", sa.Column("disabled_webhooks", sa.Text(), nullable=True))
    op.add_column("deliveries", sa.Column("number_key", sa.Text(), nullable=True))
    op.create_index("ix_deliveries_order", "deliveries", ["source_id", "external_id", "outcome", "id"])
