"""Reads a shop's products into the catalogue, a page at a time."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import Field, field_validator

from pm.catalogue.saving import ProductEntry
from pm.extensions.paging import chunks
from pm.intake.platforms.common import shown_text
from pm.intake.platforms.schemas.fields import at
from pm.intake.polling import magento, woocommerce
from pm.intake.polling.cursor import PAGE_SIZE, Cursor
from pm.intake.polling.shopify import products as shopify_products
from pm.orders.optional_facts import Fact
from pm.orders.schema import Reported
from pm.stores.models import Source, SourceKind

_NOT_VISIBLE = 1  # such a Magento product has no page of its own
_BRAND_ATTRIBUTES = ("brand", "manufacturer")
_DEEPEST_CATEGORY = 20
_WOO_FIELDS = ("id", "sku", "name", "permalink", "images", "categories", "tags", "brands")


class _Term(Reported):
    id: int = 0
    name: Fact = None


class _Category(_Term):
    parent: int = 0


class _MagentoCategory(_Category):
    parent: int = Field(0, alias="parent_id")
    level: int = 2


class _WooProduct(Reported):
    id: int
    sku: str | None = None
    name: Fact = None
    permalink: str | None = None
    image: Any = at("images", 0, "src")
    categories: list[_Term] | None = None
    tags: list[_Term] | None = None
    brands: list[_Term] | None = None


class _MagentoProduct(magento.Record):
    sku: str | None = None
    name: Fact = None
    visibility: int | None = None
    attributes: dict[str, Any] = Field({}, alias="custom_attributes")

    @field_validator("attributes", mode="before")
    @classmethod
    def _by_code(cls, given: Any) -> dict[Any, Any]:
        pairs = (each for each in given if isinstance(each, dict)) if isinstance(given, list) else ()
        return {each.get("attribute_code"): each.get("value") for each in pairs}

    @property
    def category_ids(self) -> list[int]:
        ids = self.attributes.get("category_ids")
        return [int(id) for id in ids if str(id).isdecimal()] if isinstance(ids, list) else []

    @property
    def brand(self) -> tuple[str, str] | None:
        """The attribute and its value, which is an option's number if the attribute is a drop-down."""
        return next(((code, str(value)) for code in _BRAND_ATTRIBUTES if (value := self.attributes.get(code))), None)


class _Option(Reported):
    value: Fact = None
    label: Fact = None


def fetch_products(source: Source, cursor: Cursor) -> tuple[list[ProductEntry], Cursor]:
    """Returns the page at the cursor, and the cursor past it. Call it with no transaction open."""
    if source.kind == SourceKind.SHOPIFY:
        return shopify_products.fetch_products(source, cursor)
    return (_from_magento if source.kind == SourceKind.MAGENTO else _from_woocommerce)(source, cursor)


def next_round(cursor: Cursor) -> Cursor:
    """Once a day it reads all products, since renaming or filling a category does not date them anew."""
    following = cursor.next_round()
    return Cursor() if cursor.since and following.since and cursor.since.date() < following.since.date() else following


def _from_woocommerce(source: Source, cursor: Cursor) -> tuple[list[ProductEntry], Cursor]:
    def categories(ids: list[int]) -> list[_Category]:
        return woocommerce.with_ids(source, "products/categories", ids, _Category.model_fields).read_as(list[_Category])

    listing = woocommerce.listing(source, woocommerce.PRODUCTS, cursor)
    taken = listing.entries[:PAGE_SIZE]
    ids = [entry.id for entry in taken]
    products = woocommerce.with_ids(source, "products", ids, _WOO_FIELDS).read_as(list[_WooProduct]) if ids else []
    paths = _category_paths({term.id for product in products for term in product.categories or ()}, categories)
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


def _from_magento(source: Source, cursor: Cursor) -> tuple[list[ProductEntry], Cursor]:
    def categories(ids: list[int]) -> list[_MagentoCategory]:
        reply = magento.with_ids(source, "categories/list", ids, "items[id,parent_id,name,level]")
        # The two top levels are roots, which no buyer sees.
        return [each for each in reply.read_as(magento.Found[_MagentoCategory]).items or () if each.level > 1]

    fields = "id,sku,name,visibility,custom_attributes"
    products, listing = magento.page_at(source, "products", cursor, fields, magento.Counted[_MagentoProduct])
    paths = _category_paths({id for product in products for id in product.category_ids}, categories)
    labels = {
        (code, option.value or ""): option.label
        for code in {product.brand[0] for product in products if product.brand and product.brand[1].isdecimal()}
        for option in magento.get(source, f"products/attributes/{code}/options", {}).read_as(list[_Option])
    }
    return [_magento_entry(source, each, paths, labels) for each in products], cursor.past(listing, listing.entries)


def _magento_entry(
    source: Source, product: _MagentoProduct, paths: Mapping[int, str], labels: Mapping[tuple[str, str], str | None]
) -> ProductEntry:
    shop, image = (source.api_url or "").rstrip("/"), str(product.attributes.get("image"))
    return ProductEntry(
        product_id=str(product.id),
        sku=product.sku,
        name=shown_text(product.name),
        url=None if product.visibility == _NOT_VISIBLE else f"{shop}/catalog/product/view/id/{product.id}",
        image_url=f"{shop}/media/catalog/product{image}" if image.startswith("/") else None,
        brand=shown_text(labels.get(product.brand, product.brand[1])) if product.brand else None,
        categories=[paths[id] for id in product.category_ids if id in paths],
    )


def _category_paths(ids: set[int], fetch: Callable[[list[int]], Iterable[_Category]]) -> dict[int, str]:
    """Such as `Tools > Sanders`. Asks for the categories, then for their parents, and so on up."""
    known: dict[int, _Category] = {}
    asked, wanted = {0}, ids
    for _ in range(_DEEPEST_CATEGORY):
        for unknown in chunks(sorted(wanted - asked), PAGE_SIZE):
            known |= {each.id: each for each in fetch(unknown)}
        asked, wanted = asked | wanted, {each.parent for each in known.values()}

    def path(id: int) -> str:
        names: list[str] = []
        while id in known and len(names) < _DEEPEST_CATEGORY:
            names.insert(0, shown_text(known[id].name))
            id = known[id].parent
        return " > ".join(names)

    return {id: path(id) for id in ids if id in known}
