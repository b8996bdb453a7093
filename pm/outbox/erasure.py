"""Erases a buyer from orders, the log, mailings, the proof, webhooks' messages and the suppressions."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, and_, select, tuple_, update

from pm.extensions.database import Model, connection, db
from pm.extensions.marks import erased_values
from pm.extensions.reason import Reason
from pm.orders.batch import OrderBatch
from pm.orders.models import Order
from pm.orders.schema import OrderSnapshot
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.history.models import Proof
from pm.outbox.locking import read_locked
from pm.outbox.models import Attempt, DeliveryReport, Email, Mailing, Result
from pm.outbox.suppression import IS_DOMAIN, Suppression
from pm.webhooks.models import WebhookMessage
from pm.webhooks.queue import delete_messages


def emails_of(orders: ColumnElement[bool]) -> ColumnElement[bool]:
    return Email.order_id.in_(select(Order.id).where(orders))


def proofs_of(orders: ColumnElement[bool]) -> ColumnElement[bool]:
    keys = select(Order.number_key, Order.source_id, Order.external_id).where(orders)
    return tuple_(Proof.number_key, Proof.source_id, Proof.external_id).in_(keys)


def erase_orders(source_id: int, external_ids: Collection[str]) -> None:
    """With their emails and their proof."""
    order_batch = OrderBatch(source_id, [OrderSnapshot(id=external_id) for external_id in external_ids])
    for external_id in external_ids:
        order_batch[external_id].erase(order_batch.now)
    order_batch.save()
    orders = and_(Order.source_id == source_id, Order.external_id.in_(external_ids))
    erase_emails(emails_of(orders))
    erase_proofs(proofs_of(orders))
    delete_messages(WebhookMessage.order_id.in_(select(Order.id).where(orders)))


def erase_emails(which: ColumnElement[bool]) -> None:
    """Cancels those that wait. The outcome of one that is being sent will find no address, and so record none."""
    read_locked(select(Email.id).where(which).order_by(Email.id).with_for_update(key_share=True))
    cancel(which, reasons.ERASED)
    for email in connection().execute(select(Email).where(which).order_by(Email.id)).all():
        connection().execute(update(Email).filter_by(id=email.id).values(erased_values(Email, email)))
        erase_attempts(db.session.scalars(select(Attempt).filter_by(email_id=email.id)).all())


def erase_attempts(attempts: Sequence[Attempt]) -> None:
    for attempt in attempts:
        # An email that has since gone on to another address may still show this reply as its error.
        quoting = update(Email).filter_by(id=attempt.email_id, error=attempt.reply)
        if attempt.result == Result.READDRESSED:
            attempt.reply = Reason("")  # it is the new address
        for report in db.session.scalars(select(DeliveryReport).filter_by(attempt_id=attempt.id)).all():
            _erase(report)
        _erase(attempt)
        connection().execute(quoting.values(error=attempt.reply))


def erase_in_mailings(email_key: str) -> None:
    """Call it after erasing the orders. It voids steps that read them before, and moves cursors off the address."""
    connection().execute(update(Mailing).where(Mailing.in_progress).values(steps=Mailing.steps + 1))
    earlier = select(Order.email_key, Order.id).where(Order.email_key < email_key)
    nearest = earlier.order_by(Order.email_key.desc(), Order.id.desc()).limit(1)
    key, order_id = connection().execute(nearest).first() or ("", 0)
    at_buyer = update(Mailing).filter_by(last_email_key=email_key)
    connection().execute(at_buyer.values(last_email_key=key, last_order_id=order_id))


def erase_proofs(which: ColumnElement[bool]) -> None:
    for proof in db.session.scalars(select(Proof).where(which)).all():
        _erase(proof)


def erase_suppressions(buyer_key: str) -> None:
    """They stay in force, under the buyer's key. A whole domain is nobody's data."""
    for suppression in db.session.scalars(select(Suppression).filter_by(buyer_key=buyer_key).where(~IS_DOMAIN)).all():
        _erase(suppression)


def _erase(row: Model) -> None:
    for name, value in erased_values(type(row), row).items():
        setattr(row, name, value)
