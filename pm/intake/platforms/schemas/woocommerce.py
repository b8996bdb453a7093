"""WooCommerce's order."""

from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter

from pm.intake.platforms.schemas.address import ShopAddress
from pm.intake.platforms.schemas.fields import (
    NO_ID,
    Count,
    Extras,
    Items,
    Lenient,
    LineId,
    Money,
    Price,
    UtcTime,
    Words,
    at,
)
from pm.orders.schema import Id, Reported


class Meta(Reported):
    key: Words = None
    value: Any = None
    display_key: Words = None
    display_value: Words = None


class Track(Reported):
    tracking_provider: Words = None
    custom_tracking_provider: Words = None
    tracking_number: Words = None
    custom_tracking_link: Words = None


class Item(Reported):
    id: LineId = NO_ID
    product_id: Lenient[int] = 0  # 0 once the product is deleted
    variation_id: Lenient[int] = 0
    sku: Words = None
    name: Words = None
    price: Price = None
    subtotal: Price = None  # before coupons
    subtotal_tax: Money = Decimal(0)
    total: Money = Decimal(0)
    quantity: Count = 1
    image_url: Words = at("image", "src")
    bundled_by: Words = None
    composite_parent: Words = None
    meta_data: Extras[Meta] = []


class RefundedItem(Reported):
    quantity: Money = Decimal(0)  # negative, like the total
    total: Money = Decimal(0)
    meta_data: Extras[Meta] = []


class Refund(Reported):
    id: LineId = NO_ID
    total: Money = Decimal(0)
    line_items: Lenient[Items[RefundedItem] | None] = None  # only a poll adds them


class Address(ShopAddress):
    region: Words = at("state")


class Order(Reported):
    id: Id
    number: str | None = None
    parent_id: Lenient[int] = 0
    created_via: Words = None
    status: str
    lang: Words = None  # from Polylang
    prices_include_tax: Lenient[bool] = False
    currency: Words = None
    total: Price = None
    billing: Lenient[Address] = Address()
    shipping: Lenient[Address] = Address()
    date_created_gmt: UtcTime
    date_modified_gmt: UtcTime | None = None
    date_paid_gmt: UtcTime | None = None
    date_completed_gmt: UtcTime | None = None
    line_items: Items[Item]
    refunds: Extras[Refund] = []
    meta_data: Extras[Meta] = []

    @property
    def parent_products(self) -> set[str]:
        """The ids of the products whose variations it holds."""
        return {str(item.product_id) for item in self.line_items if item.variation_id and item.product_id}


TRACKS: TypeAdapter[list[Track]] = TypeAdapter(Extras[Track])
