"""Takes a buyer out of everything that is stored. The rows stay, so that nothing is sent again and counts hold."""

import json
from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, select

from pm import clock
from pm.accounts import audit
from pm.extensions.database import db, lock
from pm.intake.notifications.unreadable import erase_payloads
from pm.order_files.uploads import erase_uploads
from pm.orders.batch import OrderBook
from pm.orders.models import Erasure, Order
from pm.orders.schema import OrderView
from pm.outbox import erasure
from pm.outbox.models import Email, Proof
from pm.privacy.personal_data import Traces, emails_of, proofs_of
from pm.stores.lookup import buyer_reference
from pm.text import translatable

_CHUNK = 500  # orders, since each takes a lock


def erase(address: str) -> None:
    """Commits step by step. If it is interrupted, erasing again does the rest."""
    traces = Traces(address)
    _bar_return(traces)
    for erase_kept in (erase_payloads, erase_uploads):
        erase_kept(address)
        db.session.commit()
    for event in traces.waiting_events():
        _erase_orders(event.source_id, [event.shop_id])
    orders = select(Order.source_id, Order.shop_id).where(traces.orders).limit(_CHUNK)
    while keys := db.session.execute(orders).all():
        _erase_orders(keys[0].source_id, [key.shop_id for key in keys if key.source_id == keys[0].source_id])
    erasure.forget_in_mailings(traces.address)
    # What went to this address for an order that has another, or that is pruned.
    _forget_mail(Email.recipient_key == traces.address, Proof.recipient_key == traces.address)
    attempts, entries = traces.attempts(), traces.audit_entries()
    erasure.forget_attempts(attempts)
    erasure.forget_suppressions(traces.buyer_key)
    for entry in entries:
        entry.subject = traces.pattern.sub(audit.HIDDEN, entry.subject)
        entry.details = json.loads(traces.pattern.sub(audit.HIDDEN, json.dumps(entry.details, ensure_ascii=False)))
    db.session.commit()


def _bar_return(traces: Traces) -> None:
    """Comes first, so that nothing brings the buyer back behind the steps that follow."""
    lock([f"erasure {traces.buyer_key}"])
    db.session.merge(Erasure(buyer_key=traces.buyer_key, erased_at=clock.now()))
    audit.record(translatable("erased"), "buyers", buyer_reference(traces.buyer_key))
    db.session.commit()


def _erase_orders(source_id: int, shop_ids: Sequence[str]) -> None:
    book = OrderBook(source_id, [OrderView(id=shop_id) for shop_id in shop_ids])
    for shop_id in shop_ids:
        book[shop_id].erase(book.now)
    book.save()
    orders = and_(Order.source_id == source_id, Order.shop_id.in_(shop_ids))
    _forget_mail(emails_of(orders), proofs_of(orders))


def _forget_mail(emails: ColumnElement[bool], proofs: ColumnElement[bool]) -> None:
    erasure.forget_emails(emails)
    erasure.forget_proofs(proofs)
    db.session.commit()
