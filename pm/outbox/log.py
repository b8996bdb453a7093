"""The log as other programs read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, select

from pm.extensions.database import connection, db
from pm.orders.models import Order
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
_CHUNK = 1_000


def entries(*conditions: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    """Oldest first, in bounded memory, and with no transaction left open while the reader takes its time."""
    query = select(*_COLUMNS).join(Order, Order.id == Email.order_id).where(*conditions).order_by(Email.id)
    last_id = 0
    while True:
        rows = connection().execute(query.where(Email.id > last_id).limit(_CHUNK)).all()
        db.session.commit()
        for row in rows:
            yield dict(zip(FIELDS, map(_plain, row), strict=True))
        if len(rows) < _CHUNK:
            return
        last_id = rows[-1].id


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value
