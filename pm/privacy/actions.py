"""Actions on a buyer's request: export or erase all that is stored about them. Each commits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_, exists, func, select

from pm import clock
from pm.accounts import audit
from pm.accounts.actions import record_export
from pm.extensions.database import db, lock
from pm.feedback import unreadable
from pm.intake.notifications.unreadable import erase_payloads
from pm.order_files.uploads import erase_uploads, uploads_to_discard
from pm.orders.models import Erasure, Order
from pm.outbox import erasure
from pm.outbox.by_hand.changes import BEING_SENT, waiting_count
from pm.outbox.history.models import Proof
from pm.outbox.models import Email
from pm.privacy.export import all_held_on
from pm.privacy.personal_data import PersonalData
from pm.stores.lookup import buyer_key, buyer_reference
from pm.text import translatable
from pm.webhooks.queue import delete_messages

_CHUNK = 500  # orders, since each takes a lock


@dataclass(frozen=True)
class ErasureForecast:
    orders: int
    emails: int
    cancelled: int
    discarded_files: list[str]


def export(address: str) -> dict[str, Any]:
    held = all_held_on(address)
    record_export("buyers", buyer_reference(buyer_key(address)))
    return held


def forecast_erasure(address: str) -> ErasureForecast:
    data = PersonalData(address)
    return ErasureForecast(
        orders=db.session.execute(select(func.count(Order.id)).where(data.orders)).scalar_one(),
        emails=db.session.execute(select(func.count(Email.id)).where(data.emails())).scalar_one(),
        cancelled=waiting_count(and_(data.emails(), ~BEING_SENT)),
        discarded_files=list(uploads_to_discard(address).values()),
    )


def erase(address: str) -> None:
    """The rows stay, without the buyer, so that nothing is sent again and counts hold.

    Commits step by step. If it is interrupted, erasing again does the rest.
    """
    data = PersonalData(address)
    _record_erasure(data)
    for erase_kept in (erase_payloads, erase_uploads):
        erase_kept(address)
        db.session.commit()
    for event in data.waiting_events():
        _erase_orders(event.source_id, [event.external_id])
    _erase_all(data.orders)
    for key in data.keys:
        erasure.erase_in_mailings(key)
    # Mail that went to this address for an order that now has another address, or has been pruned.
    erasure.erase_emails(Email.recipient_key.in_(data.keys))
    erasure.erase_proofs(Proof.recipient_key.in_(data.keys))
    delete_messages(data.webhook_messages())
    db.session.commit()
    attempts, entries = data.attempts(), data.audit_entries()
    erasure.erase_attempts(attempts)
    for key in data.buyer_keys:
        erasure.erase_suppressions(key)
    for report in unreadable.mentioning(data.pattern):
        db.session.delete(report)
    for entry in entries:
        entry.subject = data.pattern.sub(audit.HIDDEN, entry.subject)
        entry.details = json.loads(data.pattern.sub(audit.HIDDEN, json.dumps(entry.details, ensure_ascii=False)))
    db.session.commit()


def erase_for_source(source_id: int, address: str) -> None:
    """On a shop's word, which does not reach the orders of another. If the buyer has none there, all is erased."""
    data = PersonalData(address)
    if not db.session.scalar(select(exists().where(data.orders, Order.source_id != source_id))):
        erase(address)
        return
    audit.record(translatable("erased"), "buyers", buyer_reference(data.buyer_key))
    _erase_all(and_(data.orders, Order.source_id == source_id))
    db.session.commit()


def _erase_all(orders: ColumnElement[bool]) -> None:
    chunk = select(Order.source_id, Order.external_id).where(orders).limit(_CHUNK)
    while keys := db.session.execute(chunk).all():
        _erase_orders(keys[0].source_id, [key.external_id for key in keys if key.source_id == keys[0].source_id])


def _record_erasure(data: PersonalData) -> None:
    """Runs first, so that an order reported during the erasure cannot bring the data back."""
    lock([f"erasure {data.buyer_key}"])
    db.session.merge(Erasure(buyer_key=data.buyer_key, erased_at=clock.now()))
    audit.record(translatable("erased"), "buyers", buyer_reference(data.buyer_key))
    db.session.commit()


def _erase_orders(source_id: int, external_ids: Sequence[str]) -> None:
    erasure.erase_orders(source_id, external_ids)
    db.session.commit()
