"""Actions that need the sender: Resend, Send now, and changing or trying the mail server. Each commits."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import ColumnElement, and_, select

from pm import clock
from pm.accounts import audit
from pm.extensions.database import db
from pm.extensions.reason import Reason
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.actions import Selection, change_in_batches, commit_change
from pm.outbox.by_hand import changes
from pm.outbox.by_hand.changes import ActionResult
from pm.outbox.by_hand.sendable import SendableEmail, clear_mended_errors
from pm.outbox.models import Email
from pm.outbox.protocol.claims import as_claims
from pm.outbox.queue import NewEmail
from pm.outbox.relay_trouble.outages import allow_probe
from pm.sending.forecast import obstacles, obstacles_to_resend
from pm.sending.smtp import check_connection
from pm.stores.mail_server import MailServer, remove_own_server, save_mail_server
from pm.text import translatable


def resend(emails: Selection, asked_at: datetime, forced: bool = True) -> ActionResult:
    """Leaves each email that the sender would only cancel or fail as it is."""

    def change(which: ColumnElement[bool]) -> ActionResult:
        found = obstacles_to_resend(which, forced=forced)
        return changes.resend(and_(which, Email.id.not_in(found)), asked_at, forced) + _left_out(found.values())

    return change_in_batches(emails, asked_at, translatable("resent"), change)


def resend_one(email: Email, typed: str | None, asked_at: datetime) -> ActionResult:
    """`typed` is an address that the admin entered. Without one, the email follows its order."""
    if found := obstacles_to_resend(Email.id == email.id, typed):
        return _left_out(found.values())
    if typed is None or typed == changes.next_recipient(email):
        result = changes.resend(Email.id == email.id, asked_at)
    elif (result := changes.resend_to(email, typed, asked_at)).changed:
        audit.record(translatable("address corrected"), "emails", str(email.id))
    commit_change(translatable("resent"), [email.id], result)
    return result


def send_now(order: Order, sendable: SendableEmail, asked_at: datetime) -> ActionResult:
    if obstacle := forecast_send_now(order, sendable)[1]:
        return _left_out([obstacle])
    rule, event_ref = sendable.rule, sendable.event.ref if sendable.event else None
    if (result := changes.send_now(rule, order, sendable.items, event_ref, asked_at)).changed:
        email_id = db.session.scalars(select(Email.id).where(changes.email_of(rule, order))).one()
        audit.record(translatable("sent now"), "emails", str(email_id), rule_id=rule.code, order=order.number)
    clear_mended_errors(order)
    db.session.commit()
    return result


def forecast_send_now(order: Order, sendable: SendableEmail) -> tuple[str, Reason | None]:
    """Returns the recipient, and why the email would not go.

    A missing or invalid address is no obstacle, since only an email in the log can be given another.
    """
    email = db.session.scalar(select(Email).where(changes.email_of(sendable.rule, order)))
    address = changes.next_recipient(email) if email else order.email
    row = NewEmail(sendable.rule, order.id, order.store_id, address, sendable.items, clock.now()).row()
    obstacle = obstacles(as_claims([Email(**row, id=0, forced=True, attempts=0)])).get(0)
    return address, None if obstacle in (reasons.NO_ADDRESS, reasons.INVALID_ADDRESS) else obstacle


def _left_out(found: Iterable[Reason]) -> ActionResult:
    return ActionResult(would_not_go=Counter(reason.without_detail() for reason in found))


def change_mail_server(server: MailServer) -> None:
    """Like `try_mail_server`, it ends an outage's pause, so that held emails are tried at once."""
    save_mail_server(server)
    allow_probe(server.id)
    db.session.commit()


def use_shared_server(store_id: int) -> None:
    remove_own_server(store_id)
    db.session.commit()


def try_mail_server(server: MailServer) -> None:
    audit.record(translatable("tested"), "mail_server", server.host, port=server.port)
    db.session.commit()  # no transaction stays open while we wait for the network
    check_connection(server)
    allow_probe(server.id)
    db.session.commit()
