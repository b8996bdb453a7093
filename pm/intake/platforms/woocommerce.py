"""WooCommerce sends only snapshots of an order, and may skip statuses. The events are read from each snapshot."""

import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from html import unescape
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
)
from pm.intake.platforms.parent_skus import known_skus
from pm.intake.platforms.schemas import woocommerce as schema
from pm.orders.models import TRIGGERS, EventType, Order, OrderLine
from pm.orders.optional_facts import is_text
from pm.orders.postal import destination, letter_lines
from pm.orders.schema import (
    Customer,
    Line,
    LineShare,
    OrderSnapshot,
    PlatformEvent,
    Refund,
    Shipment,
    Tracking,
    WholeOrder,
)
from pm.stores.models import Source
from pm.stores.sources import hidden_keys, is_polled, shipped_statuses

SIGNATURE_HEADER = "X-WC-Webhook-Signature"
TOPIC_HEADER = "X-WC-Webhook-Topic"
TOPICS: tuple[str, ...] = ("order.created", "order.updated", "order.restored", "order.deleted")

_DRAFT = ("checkout-draft", "auto-draft", "draft")
_CALLED_OFF = ("cancelled", "failed", "trash")
_CHANNELS = {"checkout": "web", "store-api": "web", "pos-rest-api": "pos", "woocommerce-pos": "pos"}
_ANONYMISED = "deleted@site.invalid"
_SHIPS_WITHIN = timedelta(days=180)


signature = base64_signature


def is_ping(body: bytes) -> bool:
    """What WooCommerce sends, unsigned, when a webhook is saved."""
    return re.fullmatch(rb"webhook_id=\d{1,20}\s?", body) is not None


def meta(headers: Headers, entity: str) -> PayloadMeta:
    return PayloadMeta(headers.get(TOPIC_HEADER) or "")


def events(source: Source, meta: PayloadMeta, payload: Any) -> list[PlatformEvent]:
    if isinstance(payload, dict) and payload.get("status") in _DRAFT:
        raise Ignored(reasons.DRAFT)
    if isinstance(payload, dict) and payload.get("code") == "woocommerce_rest_shop_order_invalid_id":
        raise Ignored(reasons.DELETED_IN_SHOP)
    if meta.topic == "order.deleted" and isinstance(payload, dict) and "status" not in payload:
        raise Ignored(reasons.DELETED_IN_SHOP)  # only a poll tells the trash from the clearing out of old orders
    order = schema.Order.model_validate(payload)
    is_sub_order = _is_sub_order(source, order)
    if is_sub_order and not _is_stored(source, order):
        raise Ignored(reasons.SUB_ORDER.with_detail(order.parent_id))
    snapshot = _snapshot(order, known_skus(source.id, order.parent_products), hidden_keys(source))
    # A sub-order that is stored already triggers nothing more, but its cancellation must still stop its emails.
    changes = [each for each in _changes(source, order, snapshot) if not (is_sub_order and each.type in TRIGGERS)]
    if order.billing.email == _ANONYMISED or _meta_value(order.meta_data, "_anonymized") == "yes":
        snapshot.customer = Customer()
        return [PlatformEvent(type=EventType.ERASED, order=snapshot), *changes]
    return changes


def _is_sub_order(source: Source, order: schema.Order) -> bool:
    """A marketplace repeats an order's lines in one order for each seller. An upsell or a renewal is a new sale."""
    if not order.parent_id or order.created_via == "subscription":
        return False
    query = select(OrderLine.sku).join(Order).filter_by(source_id=source.id, external_id=str(order.parent_id))
    sold = set(connection().scalars(query))
    return not sold or all(item.sku in sold for item in order.line_items if item.sku)


def _is_stored(source: Source, order: schema.Order) -> bool:
    return connection().scalar(select(Order.id).filter_by(source_id=source.id, external_id=order.id)) is not None


def _changes(source: Source, order: schema.Order, snapshot: WholeOrder) -> list[PlatformEvent]:
    refunded = sum((abs(refund.total) for refund in order.refunds), Decimal(0))
    if is_refunded(refunded, order.total, snapshot.lines, by_status=order.status == "refunded"):
        for line in snapshot.lines:
            line.qty_refunded = line.qty
        return [PlatformEvent(type=EventType.REFUNDED, order=snapshot)]
    if order.status == "cancelled" and order.date_paid_gmt:
        return [PlatformEvent(type=EventType.CANCELLED, order=snapshot, may_reopen=True)]
    updated = PlatformEvent(type=EventType.UPDATED, order=snapshot, may_reopen=True)
    # As events, refunds outlast the next webhook, which does not name their lines.
    named = OrderSnapshot(id=order.id)
    refunds = [PlatformEvent(type=EventType.LINES_REFUNDED, order=named, refund=each) for each in _refunds(order)]
    awaits_poll = any(refund.line_items is None for refund in order.refunds) and is_polled(source)
    if awaits_poll or order.status in ("pending", *_CALLED_OFF):
        return [updated, *refunds]
    return [updated, *refunds, *_triggers(source, order, snapshot)]


def _refunds(order: schema.Order) -> list[Refund]:
    items, found = {item.id: item for item in order.line_items}, []
    for refund in order.refunds:
        shares = []
        for part in refund.line_items or ():
            if item := items.get(str(_meta_value(part.meta_data, "_refunded_item_id"))):
                # A merchant may enter the line's whole amount and no quantity.
                is_whole = 0 < item.total <= abs(part.total)
                qty = item.quantity if is_whole else min(abs(float(part.quantity)), item.quantity)
                shares.append(LineShare(line_id=item.id, qty=qty))
        if shares:
            found.append(Refund(id=refund.id, lines=shares))
    return found


def _meta_value(meta_data: list[schema.Meta], key: str) -> Any:
    return next((meta.value for meta in meta_data if meta.key == key), None)


def order_url(source: Source, order: Order) -> str | None:
    admin_url = source.admin_url or (source.api_url and f"{source.api_url.rstrip('/')}/wp-admin")
    # With the newer order tables, WooCommerce forwards this address to its own page.
    return admin_link(admin_url, "/post.php?post={id}&action=edit", order)


def _triggers(source: Source, order: schema.Order, snapshot: OrderSnapshot) -> list[PlatformEvent]:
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
        found.append(
            PlatformEvent(
                type=EventType.SHIPPED,
                order=named,
                occurred_at=shipped_at,
                shipment=shipment,
                changed_at=snapshot.updated_at,
            )
        )
    return found


def _shipped_at(source: Source, order: schema.Order) -> datetime | None:
    """Only `completed` has a date. Another status is new if the snapshot before did not have it.

    With no snapshot before, it is new unless the order is so old that it was more likely edited than shipped.
    """
    if order.date_completed_gmt and "completed" in shipped_statuses(source):
        return order.date_completed_gmt
    before = connection().scalar(select(Order.attributes).filter_by(source_id=source.id, external_id=order.id)) or {}
    is_recent = source.connected_at - order.date_created_gmt < _SHIPS_WITHIN
    is_new = before["status"] not in shipped_statuses(source) if "status" in before else is_recent
    return order.date_modified_gmt if is_new else order.date_created_gmt


def _tracking(order: schema.Order) -> list[Tracking]:
    kept = _meta_value(order.meta_data, "_wc_shipment_tracking_items")
    return [
        Tracking(
            carrier=track.custom_tracking_provider or track.tracking_provider or "",
            number=track.tracking_number or "",
            url=track.custom_tracking_link or "",
        )
        for track in schema.TRACKS.validate_python(kept)
    ]


def _snapshot(order: schema.Order, parent_skus: dict[str, str | None], kept: list[str]) -> WholeOrder:
    billing, language = order.billing, _meta_value(order.meta_data, "wpml_language")
    addresses = order.shipping.postal, billing.postal
    goes_to = destination(*addresses)
    refunded: Counter[str] = Counter()
    for refund in _refunds(order):
        for share in refund.lines:
            refunded.update({share.line_id: share.qty})
    return WholeOrder(
        id=order.id,
        number=order.number,
        locale=language if language and isinstance(language, str) else order.lang or None,
        currency=order.currency,
        total=order.total,
        country=goes_to.country,
        region=goes_to.region,
        channel=_CHANNELS.get(order.created_via or "", order.created_via),
        placed_at=order.date_created_gmt,
        updated_at=order.date_modified_gmt or order.date_created_gmt,
        customer=Customer(
            email=billing.email or "",
            first_name=unescape(billing.first_name or ""),
            last_name=unescape(billing.last_name or ""),
            phone=billing.phone or order.shipping.phone,
            address=list(map(shown_text, letter_lines(*addresses))),
        ),
        attributes={"status": order.status}
        | _kept_attributes(order.meta_data, [key for key in kept if key != "status"]),
        lines=as_tree(_line(item, order, parent_skus, refunded[item.id], kept) for item in order.line_items),
    )


def _kept_attributes(meta_data: list[schema.Meta], keys: list[str]) -> dict[str, str]:
    """A plugin keeps several serial numbers as a list, or repeats the key. Each becomes a line of the text."""
    found: dict[str, list[str]] = defaultdict(list)
    for meta in meta_data:
        if meta.key and meta.key in keys:
            value = list(meta.value.values()) if isinstance(meta.value, dict) else meta.value  # a PHP list with a gap
            found[meta.key] += [str(each) for each in (value if isinstance(value, list) else [value]) if is_text(each)]
    return {key: text for key, values in found.items() if (text := "\n".join(values).strip())}


def _line(
    item: schema.Item, order: schema.Order, parent_skus: dict[str, str | None], refunded: float, kept: list[str]
) -> Line:
    options = (meta for meta in item.meta_data if not (meta.key or "").startswith("_"))
    shown = shown_attributes((shown_text(meta.display_key), shown_text(meta.display_value)) for meta in options)
    return Line(
        id=item.id,
        parent_id=item.bundled_by or item.composite_parent or None,
        sku=item.sku or None,
        parent_sku=parent_skus.get(str(item.product_id)) if item.variation_id else None,
        catalogue_ref="/".join(str(id) for id in (item.product_id, item.variation_id) if id),
        name=shown_text(item.name),
        price=_shown_price(item, order.prices_include_tax),
        qty=item.quantity,
        # An unpaid order may be paid after all, so it is its lines that are cancelled, until a newer snapshot.
        qty_cancelled=item.quantity if order.status in _CALLED_OFF else 0,
        qty_refunded=min(refunded, item.quantity),
        attributes=shown | _kept_attributes(item.meta_data, kept),
        product_id=str(item.variation_id or item.product_id or ""),
        image_url=item.image_url,
    )


def _shown_price(item: schema.Item, with_tax: bool) -> str | None:
    """The line's own `price` is without tax, after coupons, and not rounded."""
    if not item.subtotal or item.quantity < 0.001:
        return item.price
    amount = Decimal(item.subtotal) + (item.subtotal_tax if with_tax else 0)
    places = min(len(item.subtotal.partition(".")[2]), 8)
    return f"{amount / Decimal(str(item.quantity)):.{places}f}"
