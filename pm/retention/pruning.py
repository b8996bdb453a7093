"""Deletes what is past its retention, a short transaction at a time, so that intake is never held up for long."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, delete, exists, false, or_, select, true, update
from sqlalchemy.orm import Mapped

from pm import clock
from pm.accounts.submissions import prune_submissions
from pm.documents.pdfs import prune_pdfs
from pm.extensions.database import connection, db, execute_counting_rows
from pm.extensions.paging import ids_to_change, in_chunks
from pm.feedback.unreadable import prune_unreadable_reports
from pm.intake.notifications.mended import AWAITS_REPLAY
from pm.intake.notifications.models import NOTIFICATIONS_KEPT_FOR, Notification
from pm.mailings import audience
from pm.mailings.actions import discard_abandoned
from pm.mailings.models import MailingBuyer
from pm.orders.models import EVENTS_WAIT_FOR, EventOutcome, EventType, Order, OrderEvent, of_source
from pm.outbox.by_hand.changes import waited_for_documents
from pm.outbox.figures.counting import merge_counts
from pm.outbox.history.models import Download, Proof
from pm.outbox.history.pruned_totals import delete_emails, forget_old_totals
from pm.outbox.models import IS_PENDING, Email, Mailing, Status
from pm.recalls import counting
from pm.recalls.models import RecallBuyer, RecallLine
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store
from pm.stores.settings import settings
from pm.stores.times_by_store import moment_by_store
from pm.webhooks.models import MESSAGES_KEPT_FOR, WebhookMessage

_Pruned = type[Email | Order | Proof | Download | Notification | RecallBuyer | WebhookMessage]


def prune() -> Iterator[Counter[str]]:
    """Yields the running totals after each commit."""
    totals: Counter[str] = Counter(emails=0, orders=0, proofs=0, pdfs=0)
    waits = waited_for_documents()
    finished = and_(
        Email.status != Status.PENDING,
        waits.is_not(true()),
        Email.recount.is_not(true()),
        _past("log_retention_days", Email.store_id, Email.finished_at),
        # A mailing's figures and report are computed from its emails, so those are kept as long as proof.
        or_(Email.mailing_id.is_(None), _past("proof_retention_days", Email.store_id, Email.finished_at)),
    )
    unused = and_(
        _past("order_retention_days", Order.store_id, Order.stored_at),
        ~exists().where(Email.order_id == Order.id),
        ~exists().where(RecallLine.order_id == Order.id),
    )
    # A mailing's email is filed under one order, and still needs the buyer's others.
    awaited = exists().where(or_(IS_PENDING, waits), Email.bulk, Email.recipient_key == Order.email_key)
    # An unreadable notification waits for its replay, and may be all that is left of an order.
    settled = and_(Notification.received_at < clock.now() - NOTIFICATIONS_KEPT_FOR, ~AWAITS_REPLAY)

    def deleting(model: _Pruned, condition: ColumnElement[bool]) -> Iterator[Counter[str]]:
        for ids in _in_chunks(model, condition):
            count = execute_counting_rows(delete(model).where(model.id.in_(ids)))
            totals["proofs"] += count if model is Proof else 0
            yield totals

    counting.catch_up_all()
    # A recall's figures stay, since they name nobody.
    yield from deleting(RecallBuyer, _past("proof_retention_days", RecallBuyer.store_id, RecallBuyer.changed_at))
    for ids in _in_chunks(Email, finished):
        totals["emails"] += delete_emails(ids, finished)
        yield totals
    for ids in _in_chunks(Order, and_(unused, ~awaited)):
        totals["orders"] += _delete_orders(and_(Order.id.in_(ids), unused))
        yield totals
    yield from deleting(Proof, _past("proof_retention_days", Proof.store_id, Proof.sent_at))
    yield from deleting(Download, _past("proof_retention_days", Download.store_id, Download.last_at))
    yield from deleting(Notification, settled)
    discard_abandoned()
    for mailing_id in _unneeded_lists():
        audience.forget(mailing_id)
        yield totals
    merge_counts()
    yield from deleting(WebhookMessage, WebhookMessage.due_at < clock.now() - MESSAGES_KEPT_FOR)
    _expire_events()
    forget_old_totals()
    prune_submissions()
    prune_unreadable_reports()
    totals["pdfs"] = prune_pdfs()
    db.session.commit()
    yield totals


def _past(setting: str, store_id: Mapped[int], moment: Mapped[Any]) -> ColumnElement[bool]:
    """Selects rows older than their store's setting allows. Deleted stores use the global setting."""
    now = clock.now()

    def cutoff(store: Store | None) -> datetime | None:
        days = getattr(settings(store.id if store else None), setting)
        return now - timedelta(days=days) if days else None

    return moment_by_store(store_id, cutoff) > moment


def _in_chunks(model: _Pruned, condition: ColumnElement[bool]) -> Iterator[list[int]]:
    return ids_to_change(in_chunks(select(model.id).where(condition), model.id))


def _unneeded_lists() -> list[int]:
    """A mailing's list of buyers stays as long as its emails do, or would in any store."""
    stores = [settings(store_id) for store_id in (None, *stores_by_id())]
    days = [each for store in stores for each in (store.log_retention_days, store.proof_retention_days)]
    old = Mailing.confirmed_at < clock.now() - timedelta(days=max(days)) if all(days) else false()
    over = and_(old, ~Mailing.in_progress, ~exists().where(Email.mailing_id == Mailing.id))
    # In this order, or a mailing that begins between the two reads would seem to be deleted.
    listed = connection().scalars(select(MailingBuyer.mailing_id).distinct()).all()
    return sorted(set(listed).difference(connection().scalars(select(Mailing.id).where(over.is_not(true())))))


def _delete_orders(condition: ColumnElement[bool]) -> int:
    """Their events stay, without details, so that a replay still counts as a repeat."""
    keys = connection().execute(delete(Order).where(condition).returning(Order.source_id, Order.external_id)).all()
    for source_id in {key.source_id for key in keys}:
        external_ids = [key.external_id for key in keys if key.source_id == source_id]
        events = and_(of_source(OrderEvent, source_id), OrderEvent.external_id.in_(external_ids))
        connection().execute(delete(OrderEvent).where(events, OrderEvent.type == EventType.UPDATED))
        connection().execute(update(OrderEvent).where(events).values(details=None, error=None))
    return len(keys)


def _expire_events() -> None:
    waiting = update(OrderEvent).where(OrderEvent.applied_at.is_(None), OrderEvent.outcome == EventOutcome.WAITING)
    overdue = waiting.where(OrderEvent.received_at < clock.now() - EVENTS_WAIT_FOR)
    connection().execute(overdue.values(outcome=EventOutcome.EXPIRED))
