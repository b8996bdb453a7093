"""Shopify's order, fulfilment and refund."""

from datetime import datetime, timedelta
from decimal import Decimal

from pm.intake.platforms.schemas.address import Person, ShopAddress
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
from pm.orders.schema import Id, Quantity, Reported

# A payment is processed moments before its order is created. An order from another system is dated further back.
_IMPORTED_IF_OLDER_BY = timedelta(days=1)


class Bundle(Reported):
    id: Words = None
    variant_sku: Words = None
    sku: Words = None


class Property(Reported):
    name: Words = None
    value: Words = None


class Item(Reported):
    id: LineId = NO_ID
    sku: Words = None
    name: Words = None
    product_id: Words = None
    vendor: Words = None
    price: Price = None
    price_for_buyer: Price = at("price_set", "presentment_money", "amount")  # in the buyer's currency
    sales_line_item_group_id: Words = None
    quantity: Count = 1
    current_quantity: Lenient[Quantity | None] = None  # from the API of 2024-01 on
    properties: Extras[Property] = []


class RefundedItem(Reported):
    line_item_id: LineId = NO_ID
    quantity: Count = 0


class Transaction(Reported):
    kind: Words = "refund"
    status: Words = "success"
    amount: Money = Decimal(0)  # in the buyer's currency


class Refunded(Reported):
    refund_line_items: Items[RefundedItem] = []
    transactions: Extras[Transaction] = []


class Refund(Refunded):
    id: Id
    order_id: Id


class Address(ShopAddress):
    address_1: Words = at("address1")
    address_2: Words = at("address2")
    postcode: Words = at("zip")
    region: Words = at("province")
    region_code: Words = at("province_code")
    country: Words = at("country_code")


class Fulfilment(Reported):
    id: Id
    order_id: Id
    status: str = ""
    created_at: UtcTime
    updated_at: Lenient[UtcTime | None] = None
    line_items: Items[Item]
    tracking_company: Words = None
    tracking_numbers: Extras[Words] = []
    tracking_urls: Extras[Words] = []


class Polled(Reported):
    """What a poll knows of an order, and webhooks tell by their header and by other topics."""

    shop_domain: Words = None
    paid_at: UtcTime | None = None
    fulfillments: list[Fulfilment] = []


class Order(Reported):
    id: Id
    name: str | None = None
    email: Words = None
    contact_email: Words = None
    phone: Words = None
    customer: Lenient[Person] = Person()
    marketing_consent: Words = at("customer", "email_marketing_consent", "state")
    billing_address: Lenient[Address] = Address()
    shipping_address: Lenient[Address] = Address()
    buyer_accepts_marketing: Lenient[bool | None] = None
    source_name: Words = None
    customer_locale: Words = None
    currency: Words = None
    total_price: Price = None
    total_for_buyer: Price = at("total_price_set", "presentment_money", "amount")
    buyers_currency: Words = at("total_price_set", "presentment_money", "currency_code")
    financial_status: Words = None
    created_at: UtcTime
    processed_at: Lenient[UtcTime | None] = None
    updated_at: UtcTime | None = None
    cancelled_at: UtcTime | None = None
    note_attributes: Extras[Property] = []
    line_items: Items[Item]
    line_item_groups: Extras[Bundle] = []
    refunds: Extras[Refunded] = []
    polled: Polled | None = None

    @property
    def placed_at(self) -> datetime:
        is_imported = self.processed_at and self.created_at - self.processed_at > _IMPORTED_IF_OLDER_BY
        return (is_imported and self.processed_at) or self.created_at
