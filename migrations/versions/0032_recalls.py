"""A rule's choices, reminders, and a recall's own record"""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

BIG_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("rules", sa.Column("choices", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("mailings", sa.Column("is_reminder", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("emails", sa.Column("recount", sa.Boolean))
    flagged = sa.text("recount IS TRUE")
    op.create_index("ix_emails_recount", "emails", ["rule_id", "id"], sqlite_where=flagged, postgresql_where=flagged)
    op.create_table(
        "recalls",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("rule_version", sa.Integer),
        sa.Column("reminder_id", sa.Integer),
        sa.Column("reminded_up_to", BIG_ID),
    )
    op.create_table(
        "recall_buyers",
        sa.Column("id", BIG_ID, primary_key=True),
        sa.Column("recall_id", sa.Integer, nullable=False),
        sa.Column("store_id", sa.Integer, nullable=False),
        sa.Column("order_id", BIG_ID, nullable=False),
        sa.Column("emails", sa.JSON, nullable=False),
        sa.Column("reach", sa.Text, nullable=False),
        sa.Column("email_id", BIG_ID),
        sa.Column("reason", sa.Text),
        sa.Column("reminders", sa.JSON, nullable=False),
        sa.Column("posted_at", MOMENT),
        sa.Column("choice", sa.Text),
        sa.Column("responded_at", MOMENT),
        sa.Column("units", sa.Integer, nullable=False),
        sa.Column("units_corrected", sa.Integer, nullable=False),
        sa.Column("changed_at", MOMENT, nullable=False),
        sa.Index("ix_recall_buyers_recall_id_id", "recall_id", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "recall_lines",
        sa.Column("id", BIG_ID, primary_key=True),
        _buyer_id(),
        sa.Column("order_id", BIG_ID, nullable=False, index=True),
        sa.Column("item", sa.JSON, nullable=False),
        sa.Column("units", sa.Integer, nullable=False),
        sa.Column("units_corrected", sa.Integer, nullable=False),
        sa.Column("serial_keys", sa.JSON, nullable=False),
    )
    op.create_table(
        "recall_events",
        sa.Column("id", BIG_ID, primary_key=True),
        _buyer_id(),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("staff", sa.Text),
    )
    op.create_table(
        "recall_days",
        sa.Column("recall_id", sa.Integer, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("figure", sa.Text, primary_key=True),
        sa.Column("buyers", sa.Integer, nullable=False),
        sa.Column("units", sa.Integer, nullable=False),
    )


def _buyer_id() -> sa.Column[int]:
    key = sa.ForeignKey("recall_buyers.id", ondelete="CASCADE")
    return sa.Column("buyer_id", BIG_ID, key, nullable=False, index=True)
