"""Templates and blocks that are written as sections or in Markdown"""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    for table in ("templates", "blocks"):
        op.add_column(table, sa.Column("markdown", sa.Text()))
        op.add_column(table, sa.Column("sections", sa.JSON()))
