"""A load keeps how the admin wants its columns read, and which orders were already there."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade():
    op.add_column("loads", sa.Column("columns", sa.JSON(none_as_null=True)))
    op.add_column("loads", sa.Column("held_numbers", sa.JSON(none_as_null=True)))
