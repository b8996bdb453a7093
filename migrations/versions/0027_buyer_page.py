"""The buyer's page"""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.add_column("orders", sa.Column("link_version", sa.Integer(), server_default="0", nullable=False))
