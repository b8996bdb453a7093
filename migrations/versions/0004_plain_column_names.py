"""Plain column names."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade():
    for table in ("orders", "order_events", "deliveries", "ledger", "proofs"):
        op.alter_column(table, "shop_id", new_column_name="external_id")
    op.alter_column("orders", "view_at", new_column_name="snapshot_at")
    op.alter_column("emails", "losses", new_column_name="expired_leases")
    op.alter_column("mailings", "walking", new_column_name="in_progress")
