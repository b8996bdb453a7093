"""Turns a snapshot into the rows of an order and its lines, and back."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pm.addresses import address_key
from pm.matching.candidates import live_line_ids
from pm.matching.patterns import fold
from pm.orders.record import OrderRecord
from pm.orders.schema import Customer, Line, OrderSnapshot
from pm.text import search_key


def order_columns(snapshot: OrderSnapshot, now: datetime) -> dict[str, Any]:
    customer, number = snapshot.customer, snapshot.number or snapshot.id
    return {
        "number": number,
        "replaces": snapshot.replaces if snapshot.replaces != snapshot.id else None,
        "customer_group": snapshot.customer_group,
        "locale": snapshot.locale,
        "currency": snapshot.currency,
        "total": snapshot.total,
        "country": snapshot.country,
        "region": snapshot.region,
        "channel": snapshot.channel,
        "email": customer.email.strip(),
        "first_name": customer.first_name,
        "last_name": customer.last_name,
        "accepts_marketing": customer.accepts_marketing,
        "phone": customer.phone,
        "address": customer.address,
        "attributes": snapshot.attributes,
        "placed_at": snapshot.placed_at or now,
        "number_key": search_key(number),
        "email_key": address_key(customer.email),
        "name_key": search_key(f"{customer.first_name} {customer.last_name}"),
        "last_name_key": search_key(customer.last_name),
    }


def line_rows(record: OrderRecord) -> Iterable[dict[str, Any]]:
    lines = record.lines
    live = live_line_ids(lines)
    for position, line in enumerate(lines):
        yield vars(line) | {
            "order_id": record.id,
            "position": position,
            "live": line.id in live,
            "sku_key": fold(line.sku) or None,
            "parent_sku_key": fold(line.parent_sku) or None,
        }


def snapshot_of(row: Mapping[Any, Any], lines: list[Line]) -> OrderSnapshot:
    customer = Customer.model_construct(**row)
    return OrderSnapshot.model_construct(**{**row, "id": row["external_id"], "customer": customer, "lines": lines})
