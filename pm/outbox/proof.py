"""Proof of sending, as people and programs read it."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, select

from pm.extensions.database import connection, db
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
_CHUNK = 1_000


def entries(*conditions: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    """Oldest first, in bounded memory, and with no transaction left open while the reader takes its time."""
    query, last_id = select(Proof.id, *_COLUMNS).where(*conditions).order_by(Proof.id).limit(_CHUNK), 0
    while rows := connection().execute(query.where(Proof.id > last_id)).all():
        db.session.commit()
        yield from (dict(zip(FIELDS, row[1:], strict=True), sent_at=row.sent_at.isoformat()) for row in rows)
        last_id = rows[-1].id
