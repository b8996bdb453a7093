"""The conditions of rules and documents, and a mailing's buyers whose lot is unknown"""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    for table in ("rules", "documents"):
        op.add_column(table, sa.Column("when", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("mailings", sa.Column("with_unknown_lots", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("mailings", sa.Column("unknown_lots", sa.Integer(), nullable=False, server_default="0"))
