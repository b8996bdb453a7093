"""What an admin can do to emails. Nothing else ever sends one again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, and_, exists, func, insert, or_, select, update

from pm import clock
from pm.errors import Mistake
from pm.extensions.database import changed_rows, connection
from pm.orders.book import lock_orders
from pm.orders.items import Item
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.models import IS_PENDING, UNCLAIMED, Attempt, Email, Result, Status
from pm.outbox.queue import Draft, insert_drafts, queue_once
from pm.rules.models import Rule
from pm.stores.fields import check_address
from pm.text import search_key

_BEING_SENT = and_(IS_PENDING, Email.marked_at.is_not(None))


@dataclass(frozen=True)
class Tally:
    changed: int
    being_sent: int  # left alone
    not_pending: int = 0  # left alone by Cancel


def resend(which: ColumnElement[bool]) -> Tally:
    """Resets the rows to Pending and due now. They take the order's newest address, unless an admin set theirs."""
    total = _count(which)
    newer = and_(Order.id == Email.order_id, Order.email != "", Order.email != Email.recipient)
    outdated = update(Email).where(which, ~_BEING_SENT, ~Email.corrected, ~Email.bulk, exists().where(newer))
    address, key = (select(column).where(newer).scalar_subquery() for column in (Order.email, Order.email_key))
    # Reset here too, since `which` may select by the very address that changes.
    ids = connection().scalars(outdated.values(recipient=address, recipient_key=key, **_reset()).returning(Email.id))
    readdressed = ids.all()
    rest = update(Email).where(which, ~_BEING_SENT, Email.id.not_in(readdressed))
    changed = len(readdressed) + changed_rows(rest.values(_reset()))
    return Tally(changed, being_sent=max(0, total - changed))


def resend_to(email: Email, address: str) -> Tally:
    """Corrects the address first. The history keeps the old one."""
    address, old = check_address(address), email.recipient
    if address == old:
        return resend(Email.id == email.id)
    statement = update(Email).where(Email.id == email.id, ~_BEING_SENT).values(_reset())
    if not changed_rows(statement.values(recipient=address, recipient_key=search_key(address), corrected=True)):
        return Tally(0, being_sent=1)
    entry = {"email_id": email.id, "at": clock.now(), "result": Result.READDRESSED, "recipient": old, "reply": address}
    connection().execute(insert(Attempt), entry)
    return Tally(1, being_sent=0)


def cancel_by_admin(which: ColumnElement[bool], admin: str) -> Tally:
    total, being_sent = _count(which), _count(and_(which, _BEING_SENT))
    changed = cancel(which, reasons.explained(reasons.CANCELLED_BY, admin))
    return Tally(changed, being_sent, not_pending=max(0, total - changed - being_sent))


def send_now(rule: Rule, order: Order, items: list[Item], event_ref: str | None = None) -> Tally:
    """Resets the rule's email for the order, or makes it if there never was one or it has been pruned."""
    if order.state in reasons.ORDER_CLOSED:
        raise Mistake(_("This order is cancelled, refunded or replaced, so nothing can be sent for it."))
    lock_orders(order.source_id, [order.shop_id])
    draft = Draft(rule, order.id, order.store_id, order.email, items, clock.now(), rule.trigger, event_ref)
    if not queue_once(order.source_id, {(order.shop_id, rule.id): draft}):
        insert_drafts([draft])
    row = and_(Email.rule_id == rule.id, Email.order_id == order.id, Email.mailing_id.is_(None))
    connection().execute(update(Email).where(row, ~_BEING_SENT).values(items=items))
    return resend(row)


def waiting_count(which: ColumnElement[bool]) -> int:
    return _count(and_(which, IS_PENDING))


def waited_for_documents() -> ColumnElement[bool]:
    """Selects the emails that failed for a missing document, or for the size of their files."""
    causes = (Email.error.startswith(reason) for reason in (reasons.DOCUMENT_MISSING, reasons.TOO_LARGE))
    return and_(Email.status == Status.FAILED, or_(*causes))


def retry_for_documents(ids: Sequence[int]) -> int:
    """Not forced, as a Resend is: nobody chose these one by one, and a mailing may have reached the buyer since."""
    statement = update(Email).where(Email.id.in_(ids), waited_for_documents())
    return changed_rows(statement.values(_reset() | {"forced": False}))


def _reset() -> dict[str, Any]:
    cleared = dict.fromkeys(("error", "note", "sent_at", "finished_at", "diverted_to"))
    fresh = {"status": Status.PENDING, "scheduled_at": clock.now(), "attempts": 0, "losses": 0, "forced": True}
    return {**cleared, **fresh, **UNCLAIMED}


def _count(which: ColumnElement[bool]) -> int:
    return connection().execute(select(func.count()).select_from(Email).where(which)).scalar_one()
