"""WooCommerce sends only snapshots of an order, and may skip statuses. The events are read from each snapshot."""

import re
from datetime import datetime
from html import unescape
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import select

from pm.extensions.database import connection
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
)
from pm.orders.models import EventType, Order
from pm.orders.schema import Customer, Id, Line, OrderSnapshot, PlatformEvent, Reported, Shipment, Tracking, WholeOrder
from pm.stores.models import Source
from pm.stores.sources import shipped_statuses

SIGNATURE_HEADER = "X-WC-Webhook-Signature"
TOPIC_HEADER = "X-WC-Webhook-Topic"
TOPICS: tuple[str, ...] = ("order.created", "order.updated", "order.restored")

_DRAFT = ("checkout-draft", "auto-draft", "draft", "trash")
_CALLED_OFF = ("cancelled", "failed")


class _Meta(Reported):
    key: Words = None
    value: Any = None
    display_key: Words = None
    display_value: Words = None


class _Track(Reported):
    tracking_provider: Words = None
    custom_tracking_provider: Words = None
    tracking_number: Words = None
    custom_tracking_link: Words = None


class _Item(Reported):
    id: Id
    sku: Words = None
    name: Words = None
    price: Price = None
    quantity: float = 1
    bundled_by: Words = None
    composite_parent: Words = None
    meta_data: Extras[_Meta] = []


class _Billing(Reported):
    email: Words = None
    first_name: Words = None
    last_name: Words = None


class _Order(Reported):
    id: Id
    number: str | None = None
    status: str
    currency: Words = None
    total: Price = None
    billing: _Billing = _Billing()
    date_created_gmt: UtcTime
    date_modified_gmt: UtcTime | None = None
    date_paid_gmt: UtcTime | None = None
    date_completed_gmt: UtcTime | None = None
    line_items: list[_Item]
    meta_data: Extras[_Meta] = []


_TRACKS: TypeAdapter[list[_Track]] = TypeAdapter(Extras[_Track])

signature = base64_signature


def is_ping(body: bytes) -> bool:
    """What WooCommerce sends, unsigned, when a webhook is saved."""
    return re.fullmatch(rb"webhook_id=\d{1,20}\s?", body) is not None


def meta(headers: Headers, entity: str) -> PayloadMeta:
    return PayloadMeta(headers.get(TOPIC_HEADER) or "")


def events(source: Source, meta: PayloadMeta, payload: Any) -> list[PlatformEvent]:
    if isinstance(payload, dict) and payload.get("status") in _DRAFT:
        raise Ignored(reasons.DRAFT)
    order = _Order.model_validate(payload)
    snapshot = _snapshot(order)
    if order.status == "refunded":
        return [PlatformEvent(type=EventType.REFUNDED, order=snapshot)]
    if order.status == "cancelled" and order.date_paid_gmt:
        return [PlatformEvent(type=EventType.CANCELLED, order=snapshot)]
    updated = PlatformEvent(type=EventType.UPDATED, order=snapshot, may_reopen=True)
    return [updated] if order.status in ("pending", *_CALLED_OFF) else [updated, *_triggers(source, order, snapshot)]


def order_url(source: Source, order: Order) -> str | None:
    admin_url = source.admin_url or (source.api_url and f"{source.api_url.rstrip('/')}/wp-admin")
    # With the newer order tables, WooCommerce forwards this address to its own page.
    return admin_link(admin_url, "/post.php?post={id}&action=edit", order)


def _triggers(source: Source, order: _Order, snapshot: OrderSnapshot) -> list[PlatformEvent]:
    is_shipped = order.status in shipped_statuses(source)
    is_paid = is_shipped or order.status in ("processing", "completed") or order.date_paid_gmt
    found, named = [], OrderSnapshot(id=order.id)
    if is_paid or order.status == "on-hold":
        found.append(PlatformEvent(type=EventType.PLACED, order=snapshot, occurred_at=order.date_created_gmt))
    if is_paid:
        paid_at = order.date_paid_gmt or order.date_created_gmt
        found.append(PlatformEvent(type=EventType.INVOICED, order=named, occurred_at=paid_at))
    if is_shipped:
        shipment, shipped_at = Shipment(id=order.id, tracking=_tracking(order)), _shipped_at(source, order)
        found.append(PlatformEvent(type=EventType.SHIPPED, order=named, occurred_at=shipped_at, shipment=shipment))
    return found


def _shipped_at(source: Source, order: _Order) -> datetime | None:
    """Only `completed` has a date. Another status is new if the snapshot before did not have it."""
    if order.date_completed_gmt:
        return order.date_completed_gmt
    before = connection().scalar(select(Order.attributes).filter_by(source_id=source.id, external_id=order.id)) or {}
    is_new = "status" in before and before["status"] not in shipped_statuses(source)
    return order.date_modified_gmt if is_new else order.date_created_gmt


def _tracking(order: _Order) -> list[Tracking]:
    kept = next((meta.value for meta in order.meta_data if meta.key == "_wc_shipment_tracking_items"), None)
    return [
        Tracking(
            carrier=track.custom_tracking_provider or track.tracking_provider or "",
            number=track.tracking_number or "",
            url=track.custom_tracking_link or "",
        )
        for track in _TRACKS.validate_python(kept)
    ]


def _snapshot(order: _Order) -> OrderSnapshot:
    billing = order.billing
    return WholeOrder(
        id=order.id,
        number=order.number,
        currency=order.currency,
        total=order.total,
        placed_at=order.date_created_gmt,
        updated_at=order.date_modified_gmt or order.date_created_gmt,
        customer=Customer(
            email=billing.email or "",
            first_name=unescape(billing.first_name or ""),
            last_name=unescape(billing.last_name or ""),
        ),
        attributes={"status": order.status},
        lines=[_line(item, order.status) for item in order.line_items],
    )


def _line(item: _Item, status: str) -> Line:
    options = (meta for meta in item.meta_data if not (meta.key or "").startswith("_"))
    return Line(
        id=item.id,
        parent_id=item.bundled_by or item.composite_parent or None,
        sku=item.sku or None,
        name=unescape(item.name or ""),
        price=item.price,
        qty=item.quantity,
        # An unpaid order may be paid after all, so it is its lines that are cancelled, until a newer snapshot.
        qty_cancelled=item.quantity if status in _CALLED_OFF else 0,
        qty_refunded=item.quantity if status == "refunded" else 0,
        attributes=shown_attributes((meta.display_key, unescape(meta.display_value or "")) for meta in options),
    )
