"""Reads the log: searches it, or lists all of it in chunks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_, or_, select, true

from pm.addresses import address_key
from pm.extensions import paging
from pm.extensions.database import connection, db
from pm.orders.models import Order
from pm.orders.search import by_prefix, first_of_each, searches_of_orders
from pm.outbox.models import Delivery, Email, Status


@dataclass(frozen=True)
class LogEntry:
    """An email. `rule` is its rule's name, and `order` its order's number."""

    id: int
    rule: str
    order: str
    recipient: str
    status: Status
    scheduled_at: datetime
    sent_at: datetime | None
    created_at: datetime
    attempts: int
    error: str | None
    note: str | None
    delivery: Delivery | None


FIELDS = tuple(each.name for each in fields(LogEntry))
_RENAMED = {"rule": Email.rule_name.label("rule"), "order": Order.number.label("order")}
_COLUMNS = [_RENAMED[name] if name in _RENAMED else getattr(Email, name) for name in FIELDS]
_ENTRIES = select(*_COLUMNS).join(Order, Order.id == Email.order_id)
# What a grid of emails shows.
ROWS = _ENTRIES.add_columns(
    Email.rule_id,
    Email.order_id,
    Email.store_id,
    Email.bulk,
    Email.mailing_id,
    Email.forced,
    Email.marked_at,
    Email.diverted_to,
    Email.delivery_reply,
)


def found_by(text: str, *conditions: ColumnElement[bool], most: int) -> ColumnElement[bool]:
    """Finds emails by their recipient, or by what finds their order, up to `most` rows in each index."""
    by_recipient = by_prefix(select(Email.id), Email.recipient_key, address_key(text))
    by_order = searches_of_orders(select(Email.id).join(Order, Order.id == Email.order_id), text)
    return Email.id.in_(first_of_each([by_recipient, *by_order], conditions, most))


def orders_found_by(text: str, *conditions: ColumnElement[bool], most: int) -> ColumnElement[bool]:
    """Also searches the recipients of an order's emails, since an admin may have corrected the address."""
    with_emails = select(Order.id).join(Email, Email.order_id == Order.id)
    by_recipient = by_prefix(with_emails, Email.recipient_key, address_key(text))
    return Order.id.in_(first_of_each([*searches_of_orders(select(Order.id), text), by_recipient], conditions, most))


def entries(*conditions: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    """The log as other programs read it."""
    for rows in oldest_first(_ENTRIES, *conditions):
        yield from map(as_entry, rows)


def as_entry(row: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    return {name: _plain(value) for name, value in zip(FIELDS, row, strict=False)}  # a grid's row has more columns


def oldest_first(
    query: Select[*tuple[Any, ...]], *conditions: ColumnElement[bool]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """Yields chunks of a query that selects `id` and `created_at`. Commits, so a slow reader blocks nobody."""
    query, rest = query.order_by(Email.created_at, Email.id).limit(paging.CHUNK), and_(true())
    while True:
        # Of two lower bounds SQLite seeks to the first, so `rest` comes before a filter's first day.
        rows = connection().execute(query.where(rest, *conditions)).all()
        db.session.commit()
        if rows:
            yield rows
        if len(rows) < paging.CHUNK:
            return
        last = rows[-1]
        rest = and_(Email.created_at >= last.created_at, or_(Email.created_at > last.created_at, Email.id > last.id))


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value
