"""Proof of sending, as people and programs read it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, select

from pm.addresses import address_key
from pm.extensions.paging import in_chunks
from pm.extensions.reason import Reason
from pm.orders.models import Order
from pm.orders.search import number_keys
from pm.outbox.history.models import Download, Proof

DOWNLOADED_AT = (
    select(Download.first_at)
    .filter_by(external_id=Proof.external_id, source_id=Proof.source_id, sha256=Proof.sha256)
    .scalar_subquery()
    .label("downloaded_at")
)
COLUMNS = (
    Proof.order_number.label("order"),
    Proof.recipient,
    Proof.document,
    Proof.revision,
    Proof.sha256,
    Proof.sent_at,
    Proof.reply,
    Proof.file_name,
    Proof.rule_name.label("rule"),
    DOWNLOADED_AT,
    Proof.delivery,
)
FIELDS = tuple(column.key or "" for column in COLUMNS)


def proof_rows(
    email: Any, recipient: str, at: datetime, reply: Reason, proofs: Iterable[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Completes `proofs`, which each name an order and a file."""
    origin = {name: getattr(email, name) for name in ("rule_id", "rule_name", "mailing_id", "store_id")}
    sent = {"recipient": recipient, "recipient_key": address_key(recipient), "sent_at": at, "reply": reply}
    return [{**proof, "email_id": email.id, **origin, **sent} for proof in proofs]


def of_order(number: str) -> ColumnElement[bool]:
    return Proof.number_key.in_(number_keys(number))


def for_order(order: Order | Proof | type[Order | Proof]) -> ColumnElement[bool]:
    """For one order, or to join a table that names orders. The number is there for its index."""
    return and_(
        Proof.number_key == order.number_key, Proof.source_id == order.source_id, Proof.external_id == order.external_id
    )


def entries(*conditions: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    """Oldest first."""
    for rows in in_chunks(select(Proof.id, *COLUMNS).where(*conditions), Proof.id):
        for row in rows:
            values = (each.isoformat() if isinstance(each, datetime) else each for each in row[1:])
            yield dict(zip(FIELDS, values, strict=True))
