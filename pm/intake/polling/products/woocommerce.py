"""WooCommerce's products."""

from typing import Any

from pm.catalogue.saving import ProductEntry
from pm.intake.platforms.common import shown_text
from pm.intake.platforms.schemas.fields import at
from pm.intake.polling import woocommerce
from pm.intake.polling.cursor import PAGE_SIZE, Cursor
from pm.intake.polling.products.categories import Category, Term, category_paths
from pm.orders.optional_facts import Fact
from pm.orders.schema import Reported
from pm.stores.models import Source

_FIELDS = ("id", "sku", "name", "permalink", "images", "categories", "tags", "brands")


class _Product(Reported):
    id: int
    sku: str | None = None
    name: Fact = None
    permalink: str | None = None
    image: Any = at("images", 0, "src")
    categories: list[Term] | None = None
    tags: list[Term] | None = None
    brands: list[Term] | None = None


def fetch_products(source: Source, cursor: Cursor) -> tuple[list[ProductEntry], Cursor]:
    def categories(ids: list[int]) -> list[Category]:
        return woocommerce.with_ids(source, "products/categories", ids, Category.model_fields).read_as(list[Category])

    listing = woocommerce.listing(source, woocommerce.PRODUCTS, cursor)
    taken = listing.entries[:PAGE_SIZE]
    ids = [entry.id for entry in taken]
    products = woocommerce.with_ids(source, "products", ids, _FIELDS).read_as(list[_Product]) if ids else []
    paths = category_paths({term.id for product in products for term in product.categories or ()}, categories)
    entries = [
        ProductEntry(
            product_id=str(product.id),
            sku=product.sku,
            name=shown_text(product.name),
            url=product.permalink,
            image_url=str(product.image),
            brand=next((shown_text(term.name) for term in product.brands or ()), None),
            categories=[paths.get(term.id) or shown_text(term.name) for term in product.categories or ()],
            tags=[shown_text(term.name) for term in product.tags or ()],
        )
        for product in products
    ]
    return entries, cursor.past(listing, taken)
