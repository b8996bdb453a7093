"""Shopify: webhooks for orders, fulfilments and refunds."""

from collections import Counter
from itertools import zip_longest
from typing import Any

from pm.intake import reasons
from pm.intake.platforms.common import (
    Extras,
    Headers,
    Ignored,
    PayloadMeta,
    Price,
    UtcTime,
    Words,
    admin_link,
    base64_signature,
    shown_attributes,
    snapshot_events,
)
from pm.orders.models import EventType, Order
from pm.orders.schema import (
    Customer,
    Id,
    Line,
    LineShare,
    OrderSnapshot,
    PlatformEvent,
    Refund,
    Reported,
    Shipment,
    Tracking,
    WholeOrder,
)
from pm.stores.models import Source

SIGNATURE_HEADER = "X-Shopify-Hmac-Sha256"
TOPIC_HEADER = "X-Shopify-Topic"
TOPICS: tuple[str, ...] = (
    "orders/create",
    "orders/updated",
    "orders/paid",
    "orders/cancelled",
    "fulfillments/create",
    "fulfillments/update",
    "refunds/create",
)


class _Property(Reported):
    name: Words = None
    value: Words = None


class _Item(Reported):
    id: Id
    sku: str | None = None
    name: Words = None
    price: Price = None
    quantity: float = 1
    current_quantity: float | None = None  # from the API of 2024-01 on
    properties: Extras[_Property] = []


class _RefundedItem(Reported):
    line_item_id: Id
    quantity: float = 0


class _Refunded(Reported):
    refund_line_items: list[_RefundedItem] = []


class _Refund(_Refunded):
    id: Id
    order_id: Id


class _Person(Reported):
    email: Words = None
    first_name: Words = None
    last_name: Words = None


class _Order(Reported):
    id: Id
    name: str | None = None
    email: Words = None
    contact_email: Words = None
    customer: _Person = _Person()
    billing_address: _Person = _Person()
    customer_locale: Words = None
    currency: Words = None
    total_price: Price = None
    financial_status: str = ""
    created_at: UtcTime
    updated_at: UtcTime | None = None
    cancelled_at: UtcTime | None = None
    note_attributes: Extras[_Property] = []
    line_items: list[_Item]
    refunds: list[_Refunded] = []


class _Fulfilment(Reported):
    id: Id
    order_id: Id
    status: str = ""
    created_at: UtcTime
    line_items: list[_Item]
    tracking_company: Words = None
    tracking_numbers: Extras[Words] = []
    tracking_urls: Extras[Words] = []


signature = base64_signature


def meta(headers: Headers, entity: str) -> PayloadMeta:
    is_test = headers.get("X-Shopify-Test") == "true"
    return PayloadMeta(headers.get(TOPIC_HEADER) or "", headers.get("X-Shopify-Shop-Domain"), is_test)


def events(source: Source, meta: PayloadMeta, payload: Any) -> list[PlatformEvent]:
    if meta.topic.startswith("fulfillments/"):
        return [_shipped(_Fulfilment.model_validate(payload))]
    if meta.topic == "refunds/create":
        return [_refunded(_Refund.model_validate(payload))]
    order = _Order.model_validate(payload)
    snapshot = _snapshot(order, meta.store)
    found = snapshot_events(snapshot, _closed_by(order))
    # Only this topic tells when the order was paid, and an old payment must trigger nothing.
    if meta.topic == "orders/paid":
        found.append(
            PlatformEvent(type=EventType.INVOICED, order=OrderSnapshot(id=snapshot.id), occurred_at=snapshot.updated_at)
        )
    return found


def order_url(source: Source, order: Order) -> str | None:
    return admin_link(source.admin_url, "/orders/{id}", order)


def _snapshot(order: _Order, shop_domain: str | None) -> OrderSnapshot:
    refunded: Counter[str] = Counter()
    for refund in order.refunds:
        for item in refund.refund_line_items:
            refunded.update({item.line_item_id: item.quantity})
    customer, billing = order.customer, order.billing_address
    return WholeOrder(
        id=order.id,
        number=order.name,
        store=shop_domain,
        locale=order.customer_locale,
        currency=order.currency,
        total=order.total_price,
        placed_at=order.created_at,
        updated_at=order.updated_at or order.created_at,
        customer=Customer(
            email=order.email or order.contact_email or customer.email or "",
            first_name=customer.first_name or billing.first_name or "",
            last_name=customer.last_name or billing.last_name or "",
        ),
        attributes=shown_attributes((each.name, each.value) for each in order.note_attributes),
        lines=[_line(item, refunded[item.id]) for item in order.line_items],
    )


def _line(item: _Item, refunded: float) -> Line:
    return Line(
        id=item.id,
        sku=item.sku or None,
        name=item.name or "",
        price=item.price,
        qty=item.quantity,
        qty_refunded=refunded if item.current_quantity is None else max(0, item.quantity - item.current_quantity),
        attributes=shown_attributes((each.name, each.value) for each in item.properties),
    )


def _closed_by(order: _Order) -> EventType | None:
    if order.cancelled_at:
        return EventType.CANCELLED
    return EventType.REFUNDED if order.financial_status == "refunded" else None


def _shipped(fulfilment: _Fulfilment) -> PlatformEvent:
    if fulfilment.status in ("cancelled", "error", "failure"):
        raise Ignored(reasons.NOT_FULFILLED)
    shipment = Shipment(
        id=fulfilment.id,
        lines=[LineShare(line_id=item.id, qty=item.quantity) for item in fulfilment.line_items],
        tracking=[
            Tracking(carrier=fulfilment.tracking_company or "", number=number or "", url=url or "")
            for number, url in zip_longest(fulfilment.tracking_numbers, fulfilment.tracking_urls)
        ],
    )
    order = OrderSnapshot(id=fulfilment.order_id)
    return PlatformEvent(type=EventType.SHIPPED, order=order, occurred_at=fulfilment.created_at, shipment=shipment)


def _refunded(refund: _Refund) -> PlatformEvent:
    shares = [LineShare(line_id=item.line_item_id, qty=item.quantity) for item in refund.refund_line_items]
    order = OrderSnapshot(id=refund.order_id)
    return PlatformEvent(type=EventType.LINES_REFUNDED, order=order, refund=Refund(id=refund.id, lines=shares))
