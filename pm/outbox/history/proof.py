"""Proof of sending, as people and programs read it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, select

from pm.addresses import address_key
from pm.extensions.paging import in_chunks
from pm.extensions.reason import Reason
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
    Proof.delivery,
)
FIELDS = tuple(column.key or "" for column in _COLUMNS)


def proof_rows(
    email: Any, recipient: str, at: datetime, reply: Reason, proofs: Iterable[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Completes `proofs`, which each name an order and a file."""
    origin = {name: getattr(email, name) for name in ("rule_id", "rule_name", "mailing_id", "store_id")}
    sent = {"recipient": recipient, "recipient_key": address_key(recipient), "sent_at": at, "reply": reply}
    return [{**proof, "email_id": email.id, **origin, **sent} for proof in proofs]


def of_order(number: str) -> ColumnElement[bool]:
    return Proof.number_key.in_(number_keys(number))


def entries(*conditions: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    """Oldest first."""
    for rows in in_chunks(select(Proof.id, *_COLUMNS).where(*conditions), Proof.id):
        yield from (dict(zip(FIELDS, row[1:], strict=True), sent_at=row.sent_at.isoformat()) for row in rows)
