"""Proof of sending, as people and programs read it."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, select

from pm.extensions.paging import in_chunks
from pm.orders.search import number_keys
from pm.outbox.models import Proof

_COLUMNS = (
    Proof.order_number.label("order"),
    Proof.recipient,
    Proof.document,
    Proof.revision,
    Proof.sha256,
    Proof.sent_at,
    Proof.reply,
    Proof.file_name,
    Proof.rule_name.label("rule"),
)
FIELDS = tuple(column.key or "" for column in _COLUMNS)


def of_order(number: str) -> ColumnElement[bool]:
    return Proof.number_key.in_(number_keys(number))


def entries(*conditions: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    """Oldest first."""
    for rows in in_chunks(select(Proof.id, *_COLUMNS).where(*conditions), Proof.id):
        yield from (dict(zip(FIELDS, row[1:], strict=True), sent_at=row.sent_at.isoformat()) for row in rows)
