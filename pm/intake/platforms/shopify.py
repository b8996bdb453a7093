"""Shopify: webhooks for orders, fulfilments and refunds."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from sqlalchemy import select

from pm.extensions.database import connection
from pm.intake import reasons
from pm.intake.platforms.common import (
    Headers,
    Ignored,
    PayloadMeta,
    admin_link,
    as_tree,
    base64_signature,
    is_refunded,
    shown_attributes,
    shown_text,
    snapshot_events,
)
from pm.intake.platforms.schemas import shopify as schema
from pm.orders.models import EventType, Order, OrderEvent
from pm.orders.postal import destination, letter_lines
from pm.orders.schema import (
    Customer,
    Line,
    LineShare,
    OrderSnapshot,
    PlatformEvent,
    Refund,
    Shipment,
    ShippedShare,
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


signature = base64_signature


def meta(headers: Headers, entity: str) -> PayloadMeta:
    is_test = headers.get("X-Shopify-Test") == "true"
    return PayloadMeta(headers.get(TOPIC_HEADER) or "", headers.get("X-Shopify-Shop-Domain"), is_test)


def events(source: Source, meta: PayloadMeta, payload: Any) -> list[PlatformEvent]:
    if meta.topic.startswith("fulfillments/"):
        return [_shipped(source, schema.Fulfilment.model_validate(payload))]
    if meta.topic == "refunds/create":
        return [_refunded(schema.Refund.model_validate(payload))]
    order = schema.Order.model_validate(payload)
    snapshot = _snapshot(order, order.polled.shop_domain if order.polled else meta.store)
    found = snapshot_events(snapshot, _closed_by(order, snapshot, meta.topic))
    if order.placed_at < min(order.created_at, source.connected_at):
        # It comes first, so that a fulfilment which waits for the order is history too.
        found.insert(0, found.pop().model_copy(update={"imported": True}))
    # Of the webhooks, only this topic tells when the order was paid, and an old payment must trigger nothing.
    if meta.topic == "orders/paid":
        found.append(_paid(order, snapshot.updated_at))
    if order.polled:
        found = [event.model_copy(update={"may_be_redacted": True}) for event in found]
        found += [_paid(order, order.polled.paid_at)] if order.polled.paid_at else []
        for fulfilment in order.polled.fulfillments:
            with suppress(Ignored):
                found.append(_shipped(source, fulfilment))
    return found


def order_url(source: Source, order: Order) -> str | None:
    return admin_link(source.admin_url, "/orders/{id}", order)


def _snapshot(order: schema.Order, shop_domain: str | None) -> WholeOrder:
    refunded: Counter[str] = Counter()
    for refund in order.refunds:
        for item in refund.refund_line_items:
            refunded.update({item.line_item_id: item.quantity})
    customer, billing = order.customer, order.billing_address
    addresses = order.shipping_address.postal, billing.postal
    goes_to = destination(*addresses)
    is_converted = bool(order.total_for_buyer and order.buyers_currency and order.buyers_currency != order.currency)
    bundles = {bundle.id: bundle.variant_sku or bundle.sku for bundle in order.line_item_groups if bundle.id}
    return WholeOrder(
        id=order.id,
        number=order.name,
        store=shop_domain,
        locale=order.customer_locale,
        currency=order.buyers_currency if is_converted else order.currency,
        total=order.total_for_buyer if is_converted else order.total_price,
        country=goes_to.country,
        region=goes_to.region,
        channel=order.source_name,
        placed_at=order.placed_at,
        updated_at=order.updated_at or order.created_at,
        customer=Customer(
            email=order.email or order.contact_email or customer.email or "",
            first_name=customer.first_name or billing.first_name or "",
            last_name=customer.last_name or billing.last_name or "",
            accepts_marketing=_accepts_marketing(order),
            phone=order.phone or customer.phone or billing.phone or order.shipping_address.phone,
            address=list(map(shown_text, letter_lines(*addresses))),
        ),
        attributes=shown_attributes((each.name, each.value) for each in order.note_attributes),
        lines=as_tree(_line(item, refunded[item.id], bundles, is_converted) for item in order.line_items),
    )


def _accepts_marketing(order: schema.Order) -> bool | None:
    """The order keeps the answer at the checkout, which a later opt-out overrules."""
    state = order.marketing_consent
    if order.buyer_accepts_marketing is None or state == "unsubscribed":
        return state == "subscribed" if state else None
    return order.buyer_accepts_marketing


def _line(item: schema.Item, refunded: float, bundles: dict[str, str | None], is_converted: bool) -> Line:
    bundle = item.sales_line_item_group_id
    return Line(
        id=item.id,
        sku=item.sku or None,
        # A bundle has no line of its own. An empty SKU marks the part of one that Shopify did not name.
        parent_sku=(bundles.get(bundle) or "") if bundle else None,
        name=shown_text(item.name),
        price=item.price_for_buyer if is_converted else item.price,
        qty=item.quantity,
        qty_refunded=refunded if item.current_quantity is None else max(0, item.quantity - item.current_quantity),
        attributes=shown_attributes((each.name, each.value) for each in item.properties),
        product_id=item.product_id,
        brand=item.vendor,
    )


def _closed_by(order: schema.Order, snapshot: WholeOrder, topic: str) -> EventType | None:
    if order.cancelled_at or topic == "orders/cancelled":
        return EventType.CANCELLED
    transactions = (each for refund in order.refunds for each in refund.transactions if each.kind == "refund")
    refunded = sum((each.amount for each in transactions if each.status == "success"), Decimal(0))
    by_status = order.financial_status == "refunded"
    return EventType.REFUNDED if is_refunded(refunded, snapshot.total, snapshot.lines, by_status) else None


def _paid(order: schema.Order, at: datetime | None) -> PlatformEvent:
    return PlatformEvent(type=EventType.INVOICED, order=OrderSnapshot(id=order.id), occurred_at=at)


def _is_stored(source: Source, fulfilment: schema.Fulfilment) -> bool:
    key = {"source_id": source.id, "external_id": fulfilment.order_id, "type": EventType.SHIPPED, "ref": fulfilment.id}
    return connection().scalar(select(OrderEvent.id).filter_by(**key)) is not None


def _shipped(source: Source, fulfilment: schema.Fulfilment) -> PlatformEvent:
    if fulfilment.status in ("pending", "open"):
        raise Ignored(reasons.NOT_SHIPPED_YET)
    has_failed = fulfilment.status in ("error", "failure")
    if has_failed and not _is_stored(source, fulfilment):
        raise Ignored(reasons.NOT_FULFILLED)
    shipment = Shipment(
        id=fulfilment.id,
        lines=[ShippedShare(line_id=item.id, qty=item.quantity) for item in fulfilment.line_items],
        tracking=[
            Tracking(carrier=fulfilment.tracking_company or "", number=number or "", url=url or "")
            for number, url in zip_longest(fulfilment.tracking_numbers, fulfilment.tracking_urls)
        ],
    )
    order = OrderSnapshot(id=fulfilment.order_id)
    return PlatformEvent(
        type=EventType.SHIPPED,
        order=order,
        occurred_at=fulfilment.created_at,
        shipment=shipment,
        changed_at=fulfilment.updated_at,
        withdrawn=has_failed or fulfilment.status == "cancelled",
    )


def _refunded(refund: schema.Refund) -> PlatformEvent:
    shares = [LineShare(line_id=item.line_item_id, qty=item.quantity) for item in refund.refund_line_items]
    order = OrderSnapshot(id=refund.order_id)
    return PlatformEvent(type=EventType.LINES_REFUNDED, order=order, refund=Refund(id=refund.id, lines=shares))
