"""Magento's order, invoice, shipment and credit memo."""

from collections.abc import Sequence
from decimal import Decimal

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


class Option(Reported):
    label: Words = None
    value: Words = None


class Item(Reported):
    item_id: LineId = NO_ID
    parent_item_id: Words = None
    product_id: Words = None
    product_type: Words = None
    sku: Words = None
    name: Words = None
    price: Price = None
    price_incl_tax: Price = None
    qty_ordered: Count = 1
    qty_canceled: Count = 0
    qty_refunded: Count = 0
    # Only in events: the REST API gives ids without their labels.
    configured_options: Extras[Option] = at("product_options", "attributes_info", default=[])
    custom_options: Extras[Option] = at("product_options", "options", default=[])

    @property
    def hides_its_sku(self) -> bool:
        """Such a row bears the SKU of the buyer's choice, and not the one that the catalogue has for it."""
        return self.product_type in ("configurable", "bundle")


class Address(ShopAddress):
    first_name: Words = at("firstname")
    last_name: Words = at("lastname")
    phone: Words = at("telephone")
    country: Words = at("country_id")
    street: Lenient[list[Words] | str] = []

    @property
    def street_lines(self) -> Sequence[str | None]:
        return self.street.splitlines() if isinstance(self.street, str) else self.street


class Order(Reported):
    entity_id: Id
    increment_id: str | None = None
    relation_parent_id: str | None = None
    state: str = ""
    store_id: str | None = None
    customer_group_id: str | None = None
    customer_email: Words = None
    customer_firstname: Words = None
    customer_lastname: Words = None
    billing_address: Lenient[Address] = Address()
    order_currency_code: Words = None
    grand_total: Price = None
    total_refunded: Money = Decimal(0)
    created_at: UtcTime
    updated_at: UtcTime | None = None
    items: Items[Item]
    remote_ip: Words = None  # only of an order that the buyer placed in the storefront
    payment_method: Words = at("payment", "method")
    payment_details: Extras[Words] = at("payment", "additional_information", default=[])
    shipping_address: Lenient[Address] = at(
        "extension_attributes", "shipping_assignments", 0, "shipping", "address", default=Address()
    )

    @property
    def parent_products(self) -> set[str]:
        """The ids of the products whose SKU only the catalogue knows."""
        return {item.product_id for item in self.items if item.hides_its_sku and item.product_id}


class Share(Reported):
    order_item_id: LineId = NO_ID
    qty: Count = 0


class Track(Reported):
    title: Words = None
    carrier_code: Words = None
    track_number: Words = None


class Document(Reported):
    entity_id: Id
    order_id: Id
    increment_id: str = ""
    state: int | None = None
    created_at: UtcTime
    items: Items[Share] = []
    updated_at: Lenient[UtcTime | None] = None
    tracks: Extras[Track] = []
