"""An order line remembers which product it holds, so that a renamed SKU is not taken for another product."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade():
    op.add_column("order_lines", sa.Column("catalogue_ref", sa.Text()))
