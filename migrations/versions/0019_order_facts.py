"""Orders know their destination and channel, and lines their product, lots and serial numbers."""

import re
from itertools import groupby

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

LINES = sa.table("order_lines", sa.column("order_id", sa.BigInteger()), sa.column("attributes", sa.JSON()))
NAMES_A_LOT = re.compile(r"serial|serien|batch|chargen|(?<![a-z])(lot|lotno|lotnumber|charge)(?![a-z])")
ORDERS_AT_ONCE = 10_000


def upgrade():
    for name in ("country", "region", "channel", "phone"):
        op.add_column("orders", sa.Column(name, sa.Text()))
    op.add_column("orders", sa.Column("accepts_marketing", sa.Boolean()))
    op.add_column("orders", sa.Column("address", sa.JSON(), nullable=False, server_default="[]"))
    for name in ("product_id", "brand", "url", "image_url"):
        op.add_column("order_lines", sa.Column(name, sa.Text()))
    for name, empty in {"categories": "[]", "tags": "[]", "unit_attributes": "{}"}.items():
        op.add_column("order_lines", sa.Column(name, sa.JSON(), nullable=False, server_default=empty))
    op.add_column("orders", sa.Column("imported_units", sa.JSON()))
    keys = op.create_table(
        "order_lot_keys",
        sa.Column("order_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.ForeignKeyConstraint(
            ["order_id"], ["orders.id"], name=op.f("fk_order_lot_keys_order_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("order_id", "position", name=op.f("pk_order_lot_keys")),
    )
    last = op.get_bind().scalar(sa.select(sa.func.max(LINES.c.order_id))) or 0
    for first in range(0, last + 1, ORDERS_AT_ONCE):
        if rows := list(keys_of_stored_orders(first)):
            op.bulk_insert(keys, rows)
    op.create_index(op.f("ix_order_lot_keys_key_order_id"), "order_lot_keys", ["key", "order_id"])


def keys_of_stored_orders(first):
    query = sa.select(LINES).where(
        LINES.c.order_id.between(first, first + ORDERS_AT_ONCE - 1), sa.cast(LINES.c.attributes, sa.Text()) != "{}"
    )
    for order_id, rows in groupby(op.get_bind().execute(query.order_by(LINES.c.order_id)), lambda row: row.order_id):
        texts = (text for row in rows for name, text in row.attributes.items() if NAMES_A_LOT.search(name.lower()))
        keys = {value.strip().lower()[:255] for text in texts for value in text.splitlines()} - {""}
        yield from ({"order_id": order_id, "position": position, "key": key} for position, key in enumerate(keys))
