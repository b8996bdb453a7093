"""Reads the log: searches it, or lists all of it in chunks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_, or_, select, true

from pm.addresses import address_key
from pm.extensions import paging
from pm.extensions.database import connection, db
from pm.orders.models import Order
from pm.orders.search import first_of_each, order_prefixes
from pm.outbox.models import Email, Status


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


_COLUMNS = (
    Email.id,
    Email.rule_name.label("rule"),
    Order.number.label("order"),
    Email.recipient,
    Email.status,
    Email.scheduled_at,
    Email.sent_at,
    Email.created_at,
    Email.attempts,
    Email.error,
    Email.note,
)
FIELDS = tuple(column.key or "" for column in _COLUMNS)
_ENTRIES = select(*_COLUMNS).join(Order, Order.id == Email.order_id)
# What a grid of emails shows.
ROWS = _ENTRIES.add_columns(
    Email.rule_id, Email.order_id, Email.store_id, Email.bulk, Email.marked_at, Email.diverted_to
)


def found_by(text: str, *conditions: ColumnElement[bool], most: int) -> ColumnElement[bool]:
    """Searches by prefix in the recipient and the order's number, address and name, up to `most` rows in each."""
    through_order = select(Email.id).join(Order, Order.id == Email.order_id)
    places = [
        (select(Email.id), Email.recipient_key, address_key(text)),
        *((through_order, *each) for each in order_prefixes(text)),
    ]
    return Email.id.in_(first_of_each(places, conditions, most))


def entries(*conditions: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    """The log as other programs read it."""
    for rows in oldest_first(_ENTRIES, *conditions):
        yield from (dict(zip(FIELDS, map(_plain, row), strict=True)) for row in rows)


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
