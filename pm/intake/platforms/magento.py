"""Magento, Adobe Commerce and Mage-OS: orders, invoices, shipments and credit memos in their REST shape."""

import hmac
from collections import defaultdict
from typing import Any

from pm.intake import reasons
from pm.intake.platforms.common import (
    Headers,
    Ignored,
    PayloadMeta,
    admin_link,
    as_tree,
    is_refunded,
    shown_attributes,
    shown_text,
    snapshot_events,
)
from pm.intake.platforms.parent_skus import known_skus
from pm.intake.platforms.schemas import magento as schema
from pm.matching.candidates import remaining_qty
from pm.orders.models import EventType, Order
from pm.orders.postal import destination, letter_lines
from pm.orders.schema import (
    Customer,
    Invoice,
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

SIGNATURE_HEADER = "X-Magento-Signature"
TOPICS: tuple[str, ...] = ("order", "invoice", "shipment", "creditmemo")

_CANCELLED_DOCUMENT = 3
_MARKETPLACES = ("amazon", "ebay", "walmart")
# An order does not say how its shop shows prices. Where these currencies are used, tax is added at the checkout.
_SHOWN_WITHOUT_TAX = ("USD", "CAD")


def signature(secret: str, body: bytes) -> str:
    return hmac.digest(secret.encode(), body, "sha256").hex()


def meta(headers: Headers, entity: str) -> PayloadMeta:
    return PayloadMeta(entity)


def events(source: Source, meta: PayloadMeta, payload: Any) -> list[PlatformEvent]:
    # Mage-OS wraps the entity in `data`.
    entity = payload.get("data", payload) if isinstance(payload, dict) else payload
    if meta.topic == "order":
        order = schema.Order.model_validate(entity)
        snapshot = _snapshot(order, known_skus(source.id, order.parent_products))
        return snapshot_events(snapshot, _closed_by(order, snapshot))
    return [_document_event(meta.topic, schema.Document.model_validate(entity))]


def order_url(source: Source, order: Order) -> str | None:
    return admin_link(source.admin_url, "/sales/order/view/order_id/{id}/", order)


def _snapshot(order: schema.Order, parent_skus: dict[str, str | None]) -> WholeOrder:
    billing = order.billing_address
    addresses = order.shipping_address.postal, billing.postal
    goes_to = destination(*addresses)
    return WholeOrder(
        id=order.entity_id,
        number=order.increment_id,
        store=order.store_id,
        customer_group=order.customer_group_id,
        currency=order.order_currency_code,
        total=order.grand_total,
        country=goes_to.country,
        region=goes_to.region,
        channel=_channel(order),
        placed_at=order.created_at,
        updated_at=order.updated_at or order.created_at,
        replaces=order.relation_parent_id,
        customer=Customer(
            email=order.customer_email or billing.email or "",
            first_name=order.customer_firstname or billing.first_name or "",
            last_name=order.customer_lastname or billing.last_name or "",
            phone=billing.phone or order.shipping_address.phone,
            address=list(map(shown_text, letter_lines(*addresses))),
        ),
        lines=_lines(order, parent_skus),
    )


def _channel(order: schema.Order) -> str | None:
    """Magento has no channels. The extension M2E Pro names the marketplace among its payment's details."""
    if order.payment_method == "m2epropayment":
        return next((name for name in _MARKETPLACES if name in order.payment_details), "marketplace")
    return "web" if order.remote_ip else None


def _lines(order: schema.Order, parent_skus: dict[str, str | None]) -> list[Line]:
    with_tax = order.order_currency_code not in _SHOWN_WITHOUT_TAX
    lines = as_tree(_line(item, parent_skus, with_tax) for item in order.items)
    shares_left = defaultdict(list)
    for line in lines:
        if line.qty:
            shares_left[line.parent_id].append(remaining_qty(line) / line.qty)
    for item, line in zip(order.items, lines, strict=True):
        # Magento cancels the parts of a bundle that is priced by its parts, and leaves the bundle's own row alone.
        if item.product_type == "bundle" and line.id in shares_left:
            gone = round(line.qty * (1 - max(shares_left[line.id])), 6)
            line.qty_cancelled = max(line.qty_cancelled, gone - line.qty_refunded)
    return lines


def _line(item: schema.Item, parent_skus: dict[str, str | None], with_tax: bool) -> Line:
    options = (*item.configured_options, *item.custom_options)
    return Line(
        id=item.item_id,
        parent_id=item.parent_item_id,
        sku=item.sku or None,
        parent_sku=parent_skus.get(item.product_id or ""),
        name=shown_text(item.name),
        price=(with_tax and item.price_incl_tax) or item.price,
        qty=item.qty_ordered,
        qty_cancelled=item.qty_canceled,
        qty_refunded=item.qty_refunded,
        attributes=shown_attributes((shown_text(each.label), shown_text(each.value)) for each in options),
        product_id=item.product_id,
    )


def _closed_by(order: schema.Order, snapshot: WholeOrder) -> EventType | None:
    if order.state == "canceled":
        return EventType.CANCELLED
    # Magento also closes an order that cost nothing, once it is shipped.
    by_status = order.state == "closed" and order.total_refunded > 0
    return EventType.REFUNDED if is_refunded(order.total_refunded, snapshot.total, snapshot.lines, by_status) else None


def _document_event(topic: str, document: schema.Document) -> PlatformEvent:
    if document.state == _CANCELLED_DOCUMENT:
        raise Ignored(reasons.CANCELLED_IN_SHOP)
    order, at = OrderSnapshot(id=document.order_id), document.created_at
    if topic == "invoice":
        invoice = Invoice(id=document.entity_id, number=document.increment_id)
        return PlatformEvent(type=EventType.INVOICED, order=order, occurred_at=at, invoice=invoice)
    if topic == "creditmemo":
        shares = [LineShare(line_id=item.order_item_id, qty=item.qty) for item in document.items]
        refund = Refund(id=document.entity_id, lines=shares)
        return PlatformEvent(type=EventType.LINES_REFUNDED, order=order, occurred_at=at, refund=refund)
    tracking = [
        Tracking(carrier=track.title or track.carrier_code or "", number=track.track_number or "")
        for track in document.tracks
    ]
    shipped = [ShippedShare(line_id=item.order_item_id, qty=item.qty) for item in document.items]
    shipment = Shipment(id=document.entity_id, lines=shipped, tracking=tracking)
    return PlatformEvent(
        type=EventType.SHIPPED, order=order, occurred_at=at, shipment=shipment, changed_at=document.updated_at
    )
