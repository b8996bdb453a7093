"""An order is found by any word of its buyer's name."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

WORD = re.compile(r"[^\s.,/&()\"'\u2019-]+")
NEXT_ORDERS = sa.text("SELECT id, name_key, last_name_key FROM orders WHERE id > :after ORDER BY id LIMIT 10000")


def upgrade():
    table = op.create_table(
        "order_name_keys",
        sa.Column("order_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.ForeignKeyConstraint(
            ["order_id"], ["orders.id"], name=op.f("fk_order_name_keys_order_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("order_id", "position", name=op.f("pk_order_name_keys")),
    )
    after = 0
    while orders := op.get_bind().execute(NEXT_ORDERS, {"after": after}).all():
        if rows := [row for order in orders for row in rows_for(*order)]:
            op.bulk_insert(table, rows)
        after = orders[-1].id
    op.create_index(op.f("ix_order_name_keys_key_order_id"), "order_name_keys", ["key", "order_id"])


def rows_for(order_id, name, last_name):
    words = list(WORD.finditer(name))
    endings = [name[word.start() :] for word in words]
    keys = endings + [f"{words[0][0]} {ending}" for ending in endings[2:]]
    further = (key for key in keys if key not in (name, last_name))
    return [{"order_id": order_id, "position": position, "key": key} for position, key in enumerate(further)]
