"""Opt-outs for new stores"""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.add_column("suppressions", sa.Column("for_new_stores", sa.Boolean(), server_default=sa.false(), nullable=False))
