"""A mail server for each store, and OAuth"""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    with op.batch_alter_table("mail_server") as table:
        table.add_column(sa.Column("store_id", sa.Integer()))
        table.add_column(sa.Column("encrypted_oauth", sa.Text()))
        table.create_foreign_key("fk_mail_server_store_id", "stores", ["store_id"], ["id"], ondelete="CASCADE")
    op.add_column("refusals", sa.Column("server_id", sa.Integer(), nullable=False, server_default="1"))
