"""The list of buyers that a mailing counted"""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("mailings", sa.Column("fingerprint", sa.Text(), nullable=False, server_default=""))
    op.add_column("mailings", sa.Column("agreed_fingerprint", sa.Text(), nullable=True))
    op.add_column("mailings", sa.Column("agreed_at", sa.DateTime(timezone=True), nullable=True))
    op.create_table(
        "mailing_buyers",
        sa.Column("mailing_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("order_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("order_ids", sa.JSON(), nullable=False),
        sa.Column("decision", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("mailing_id", "position", name=op.f("pk_mailing_buyers")),
    )
    op.create_index(op.f("ix_mailing_buyers_order_id"), "mailing_buyers", ["order_id"])
    # A mailing that is not all queued has no list yet, so it counts again. One that was confirmed then goes on.
    # One whose rule is gone cannot count, and keeps its figures. A fingerprint starts from the rule's version.
    seed = "to_hex(rule_version)" if op.get_bind().dialect.name == "postgresql" else "printf('%x', rule_version)"
    op.execute(
        "UPDATE mailings SET in_progress = true, last_email_key = '', last_order_id = 0, tally = '{}',"
        f" fingerprint = {seed}, agreed_fingerprint = CASE WHEN confirmed_at IS NOT NULL THEN '' END"
        " WHERE (in_progress OR confirmed_at IS NULL) AND rule_id IN (SELECT id FROM rules)"
    )
