"""Delivery reports"""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

TIME = sa.DateTime(timezone=True)
COLUMNS = {
    "emails": {"delivery": sa.Text(), "delivery_reply": sa.Text(), "early_reports": sa.JSON()},
    "attempts": {"relay_id": sa.Text(), "delivery": sa.Text(), "unconfirmed_proofs": sa.JSON()},
    "proofs": {"delivery": sa.Text(), "delivery_reply": sa.Text()},
    "mailings": {"pause_reason": sa.Text(), "resumed_at": TIME},
}


def upgrade() -> None:
    for table, columns in COLUMNS.items():
        for name, type in columns.items():
            op.add_column(table, sa.Column(name, type))
    rows = sa.text("delivery IN ('bounced', 'complained')")
    key = ["mailing_id", "delivery", "sent_at"]
    op.create_index("ix_emails_troubled", "emails", key, sqlite_where=rows, postgresql_where=rows)
    rows = sa.text("relay_id IS NOT NULL")
    op.create_index("ix_attempts_relay_id", "attempts", ["relay_id"], sqlite_where=rows, postgresql_where=rows)
    op.create_table(
        "delivery_reports",
        sa.Column("attempt_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("attempt_id", "kind", name="pk_delivery_reports"),
        sa.ForeignKeyConstraint(["attempt_id"], ["attempts.id"], "fk_delivery_reports_attempt_id", ondelete="CASCADE"),
    )
    op.create_table(
        "report_secret",
        sa.Column("id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_report_secret"),
    )
    op.create_table(
        "last_reports",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("reports", sa.Integer(), nullable=False),
        sa.Column("matched", sa.Integer(), nullable=False),
        sa.Column("confirmation_url", sa.Text()),
        sa.PrimaryKeyConstraint("kind", name="pk_last_reports"),
    )
    op.create_table(
        "unreadable_reports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_unreadable_reports"),
        sqlite_autoincrement=True,
    )
