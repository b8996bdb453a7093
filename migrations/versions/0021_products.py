"""The catalogue, which starts with the products of the stored orders."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    key_text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    texts = ("sku", "product_id", "name", "parent_sku", "brand", "url", "image_url")
    op.create_table(
        "products",
        sa.Column("key", key_text, nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in texts),
        sa.Column("categories", sa.JSON()),
        sa.Column("tags", sa.JSON()),
        sa.Column("sku_key", key_text),
        sa.Column("parent_sku_key", key_text),
        sa.PrimaryKeyConstraint("key", "source_id", "origin", name=op.f("pk_products")),
    )
    for column in ("product_id", "parent_sku_key"):
        given = sa.text(f"{column} IS NOT NULL")
        op.create_index(f"ix_products_{column}", "products", [column], sqlite_where=given, postgresql_where=given)
    op.execute(
        "INSERT INTO products (key, source_id, origin, sku, name, sku_key, parent_sku, parent_sku_key)"
        " SELECT 'sku ' || sku_key, source_id, 'orders', min(sku), nullif(max(name), ''), sku_key,"
        " min(parent_sku), min(parent_sku_key)"
        " FROM order_lines JOIN orders ON orders.id = order_id WHERE sku_key IS NOT NULL GROUP BY sku_key, source_id"
    )
