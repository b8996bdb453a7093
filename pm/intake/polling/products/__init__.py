"""Reads a shop's products into the catalogue, a page at a time."""

from collections.abc import Callable, Mapping

from pm.catalogue.saving import ProductEntry
from pm.intake.polling.cursor import Cursor
from pm.intake.polling.products import magento, shopify, woocommerce
from pm.stores.models import Source, SourceKind

# Each returns the page at the cursor, and the cursor past it. Call it with no transaction open.
FETCHERS: Mapping[str, Callable[[Source, Cursor], tuple[list[ProductEntry], Cursor]]] = {
    SourceKind.MAGENTO: magento.fetch_products,
    SourceKind.SHOPIFY: shopify.fetch_products,
    SourceKind.WOOCOMMERCE: woocommerce.fetch_products,
}


def next_round(cursor: Cursor) -> Cursor:
    """Once a day it reads all products, since renaming or filling a category does not date them anew."""
    following = cursor.next_round()
    return Cursor() if cursor.since and following.since and cursor.since.date() < following.since.date() else following
