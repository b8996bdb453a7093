from enum import StrEnum

from sqlalchemy import JSON
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import KeyText, Model, partial_index
from pm.matching.patterns import fold

EVERY_SOURCE = 0  # stands in for the source of a file that was loaded for all shops


class Origin(StrEnum):
    """Who told us of a product. Where they disagree, the first wins."""

    FILE = "file"
    SHOP = "shop"
    ORDERS = "orders"


class Product(Model):
    """What one origin says of a product. Each has its own row, so that a poll never undoes a file."""

    __tablename__ = "products"
    __table_args__ = (
        partial_index("ix_products_product_id", "product_id", where="product_id IS NOT NULL"),
        partial_index("ix_products_parent_sku_key", "parent_sku_key", where="parent_sku_key IS NOT NULL"),
    )

    key: Mapped[str] = mapped_column(KeyText, primary_key=True)  # see `product_key`
    source_id: Mapped[int] = mapped_column(primary_key=True)  # outlives its source, as orders do
    origin: Mapped[str] = mapped_column(primary_key=True)
    sku: Mapped[str | None]
    product_id: Mapped[str | None]  # the shop's own, which variants may share
    name: Mapped[str | None]
    parent_sku: Mapped[str | None]
    brand: Mapped[str | None]
    url: Mapped[str | None]
    image_url: Mapped[str | None]
    categories: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    tags: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))

    sku_key: Mapped[str | None] = mapped_column(KeyText)
    parent_sku_key: Mapped[str | None] = mapped_column(KeyText)


def product_key(sku: str | None, product_id: str | None = None) -> str:
    """A product is known by its SKU, or else by its id. The key is empty if it has neither."""
    if sku_key := fold(sku):
        return f"sku {sku_key}"
    return f"id {product_id}" if product_id else ""
