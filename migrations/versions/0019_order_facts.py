"""Orders know their destination and channel, and lines their product, lots and serial numbers."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade():
    for name in ("country", "region", "channel", "phone"):
        op.add_column("orders", sa.Column(name, sa.Text()))
    op.add_column("orders", sa.Column("accepts_marketing", sa.Boolean()))
    op.add_column("orders", sa.Column("address", sa.JSON(), nullable=False, server_default="[]"))
    for name in ("product_id", "brand", "url", "image_url"):
        op.add_column("order_lines", sa.Column(name, sa.Text()))
    for name, empty in {"categories": "[]", "tags": "[]", "unit_attributes": "{}"}.items():
        op.add_column("order_lines", sa.Column(name, sa.JSON(), nullable=False, server_default=empty))
