"""Magento's products."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from pm.catalogue.saving import ProductEntry
from pm.intake.platforms.common import shown_text
from pm.intake.polling import magento
from pm.intake.polling.cursor import Cursor
from pm.intake.polling.products.categories import Category, category_paths
from pm.orders.optional_facts import Fact
from pm.orders.schema import Reported
from pm.stores.models import Source

_NOT_VISIBLE = 1  # such a Magento product has no page of its own
_BRAND_ATTRIBUTES = ("brand", "manufacturer")


class _MagentoCategory(Category):
    parent: int = Field(0, alias="parent_id")
    level: int = 2


class _Product(magento.Record):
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
    def categories(ids: list[int]) -> list[_MagentoCategory]:
        reply = magento.with_ids(source, "categories/list", ids, "items[id,parent_id,name,level]")
        # The two top levels are roots, which no buyer sees.
        return [each for each in reply.read_as(magento.Found[_MagentoCategory]).items or () if each.level > 1]

    fields = "id,sku,name,visibility,custom_attributes"
    products, listing = magento.page_at(source, "products", cursor, fields, magento.Counted[_Product])
    paths = category_paths({id for product in products for id in product.category_ids}, categories)
    labels = {
        (code, option.value or ""): option.label
        for code in {product.brand[0] for product in products if product.brand and product.brand[1].isdecimal()}
        for option in magento.get(source, f"products/attributes/{code}/options", {}).read_as(list[_Option])
    }
    return [_entry(source, each, paths, labels) for each in products], cursor.past(listing, listing.entries)


def _entry(
    source: Source, product: _Product, paths: Mapping[int, str], labels: Mapping[tuple[str, str], str | None]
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
