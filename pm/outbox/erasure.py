"""Takes an erased buyer out of the log, mailings, the proof and the suppressions."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, select, update

from pm.extensions.database import connection, db
from pm.extensions.reason import Reason
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.models import Attempt, Email, Mailing, Proof, Result, Suppression

_NOBODY = {"recipient": "", "recipient_key": ""}


def erase_emails(which: ColumnElement[bool]) -> None:
    """Cancels those that wait. The outcome of one that is being sent will find no address, and so record none."""
    cancel(which, reasons.ERASED)
    blanked = update(Email).where(which).values(_NOBODY).returning(Email.id, Email.items, Email.error)
    for email in connection().execute(blanked).all():
        items = [item | {"attributes": {}} for item in email.items]
        error = email.error and email.error.without_detail()
        connection().execute(update(Email).filter_by(id=email.id).values(items=items, error=error))
        erase_attempts(db.session.scalars(select(Attempt).filter_by(email_id=email.id)).all())


def erase_attempts(attempts: Sequence[Attempt]) -> None:
    for attempt in attempts:
        reply = Reason("") if attempt.result == Result.READDRESSED else attempt.reply.without_detail()
        # An email that has since gone on to another address may still show this reply as its error.
        quoting = update(Email).filter_by(id=attempt.email_id, error=attempt.reply)
        connection().execute(quoting.values(error=reply))
        attempt.recipient, attempt.reply = "", reply


def erase_in_mailings(email_key: str) -> None:
    """Call it once the orders are erased. It voids any step that read them earlier, and a cursor is an address."""
    connection().execute(update(Mailing).where(Mailing.in_progress).values(steps=Mailing.steps + 1))
    earlier = select(Order.email_key, Order.id).where(Order.email_key < email_key)
    key, order_id = connection().execute(
        earlier.order_by(Order.email_key.desc(), Order.id.desc()).limit(1)
    ).first() or ("", 0)
    at_buyer = update(Mailing).filter_by(last_email_key=email_key)
    connection().execute(at_buyer.values(last_email_key=key, last_order_id=order_id))


def erase_proofs(which: ColumnElement[bool]) -> None:
    for proof in db.session.scalars(select(Proof).where(which)).all():
        proof.recipient, proof.recipient_key, proof.reply = "", "", Reason(proof.reply).without_detail()


def erase_suppressions(buyer_key: str) -> None:
    """They stay in force, under the buyer's key."""
    for suppression in db.session.scalars(select(Suppression).filter_by(buyer_key=buyer_key)).all():
        suppression.address, suppression.reason = None, suppression.reason.without_detail()
