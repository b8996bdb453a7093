"""Shopify's products, as an entry of the catalogue for each variant."""

from collections.abc import Iterator
from typing import Any

from pm.catalogue.saving import ProductEntry
from pm.intake.polling.cursor import Cursor
from pm.intake.polling.shopify import queries
from pm.intake.polling.shopify.graphql import all_nodes, changed, value_at
from pm.stores.models import Source

_ONLY_VARIANT = "Default Title"


def fetch_products(source: Source, cursor: Cursor) -> tuple[list[ProductEntry], Cursor]:
    listing = changed(source, queries.PRODUCTS, "products", cursor)[0]
    entries = [entry for id, product in listing.records.items() for entry in _entries(source, id, product)]
    return entries, cursor.past(listing, listing.entries)


def _entries(source: Source, id: int, product: dict[str, Any]) -> Iterator[ProductEntry]:
    def listed(field: str, query: str) -> list[Any]:
        return all_nodes(source, product.get(field), query, f"gid://shopify/Product/{id}", "product", field)

    collections = (value_at(each, "title") for each in listed("collections", queries.MORE_COLLECTIONS))
    categories = list(
        filter(None, [value_at(product, "category", "fullName"), product.get("productType"), *collections])
    )
    for variant in listed("variants", queries.MORE_VARIANTS):
        titles = (product.get("title"), value_at(variant, "title"))
        yield ProductEntry(
            product_id=str(id),
            sku=value_at(variant, "sku"),
            name=" - ".join(title for title in titles if title and title != _ONLY_VARIANT),
            brand=product.get("vendor"),
            url=product.get("onlineStoreUrl"),
            image_url=value_at(product, "featuredMedia", "preview", "image", "url"),
            categories=categories,
            tags=product.get("tags"),
        )
