"""The statements behind Resend, Cancel and Send now. Nothing else ever sends an email again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, and_, false, func, insert, or_, select, update

from pm import clock
from pm.addresses import address_key
from pm.errors import UserError
from pm.extensions.database import connection
from pm.extensions.paging import ids_to_change
from pm.extensions.reason import Reason
from pm.orders.batch import lock_orders
from pm.orders.items import Item
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.following import catch_up
from pm.outbox.history import log
from pm.outbox.locking import locked_in_order
from pm.outbox.models import IS_PENDING, UNCLAIMED, Attempt, Email, Result, Status
from pm.outbox.queue import NewEmail, insert_emails, queue_once
from pm.outbox.transitions import set_status
from pm.rules.chains import followers_of
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.fields import check_address

BEING_SENT = and_(IS_PENDING, Email.marked_at.is_not(None))
_HAS_NEWER_ADDRESS = and_(Order.id == Email.order_id, Order.email != "", ~Email.corrected, ~Email.bulk)
# The address that Resend uses.
NEXT_RECIPIENT = func.coalesce(select(Order.email).where(_HAS_NEWER_ADDRESS).scalar_subquery(), Email.recipient)


@dataclass(frozen=True)
class ActionResult:
    """How many emails an action changed, and why it left the others alone."""

    changed: int = 0
    being_sent: int = 0
    not_pending: int = 0
    finished_meanwhile: int = 0
    would_not_go: Counter[Reason] = field(default_factory=Counter)

    def __add__(self, other: "ActionResult") -> "ActionResult":
        return ActionResult(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def total(self) -> int:
        return self.changed + self.being_sent + self.not_pending + self.finished_meanwhile + self.would_not_go.total()


def resend(which: ColumnElement[bool], asked_at: datetime | None = None, forced: bool = True) -> ActionResult:
    """Resets the rows to Pending and due now. They follow their order, but keep an address that an admin set.

    A row that finished after `asked_at` is left alone, so that confirming twice does not send twice.
    Unless it is `forced`, an email keeps to its rule's sending hours and limit on repeats.
    """
    key = func.coalesce(select(Order.email_key).where(_HAS_NEWER_ADDRESS).scalar_subquery(), Email.recipient_key)
    return _reset(which, asked_at, recipient=NEXT_RECIPIENT, recipient_key=key, forced=forced)


def next_recipient(email: Email) -> str:
    return str(connection().scalar(select(NEXT_RECIPIENT).select_from(Email).where(Email.id == email.id)))


def resend_to(email: Email, address: str, asked_at: datetime | None = None) -> ActionResult:
    """Resends to a corrected address, which its waiting follow-ups get too. Each history keeps the old one."""
    address, old = check_address(address), email.recipient
    corrected = {"recipient": address, "recipient_key": address_key(address), "corrected": True}
    result = _reset(Email.id == email.id, asked_at, **corrected)
    if result.changed and address != old:
        readdress = update(Email).where(_waiting_follow_ups(email, old)).values(corrected | UNCLAIMED)
        ids = [email.id, *connection().scalars(readdress.returning(Email.id))]
        entry = {"at": clock.now(), "result": Result.READDRESSED, "recipient": old, "reply": address}
        connection().execute(insert(Attempt), [entry | {"email_id": id} for id in ids])
    return result


def _waiting_follow_ups(email: Email, address: str) -> ColumnElement[bool]:
    followers = followers_of(rule) if (rule := rules_by_id().get(email.rule_id)) else ()
    return and_(
        Email.order_id == email.order_id,
        Email.rule_id.in_([each.id for each in followers]),
        Email.recipient_key == address_key(address),
        IS_PENDING,
        ~BEING_SENT,
    )


def cancel_by_admin(which: ColumnElement[bool], admin: str) -> ActionResult:
    total = _count(which)
    changed = cancel(which, reasons.CANCELLED_BY.with_detail(admin))
    being_sent = _count(and_(which, BEING_SENT))
    return ActionResult(changed, being_sent, not_pending=max(0, total - changed - being_sent))


def send_now(
    rule: Rule, order: Order, items: list[Item], event_ref: str | None = None, asked_at: datetime | None = None
) -> ActionResult:
    """Resets the rule's email for the order, or makes it if there never was one or it has been pruned."""
    if order.state in reasons.ORDER_CLOSED:
        raise UserError(_("This order is cancelled, refunded or replaced, so nothing can be sent for it."))
    lock_orders(order.source_id, [order.external_id])
    new_email = NewEmail.for_order(rule, order, items, clock.now(), trigger=rule.trigger, event_ref=event_ref)
    if not queue_once(order.source_id, {(order.external_id, rule.id): new_email}):
        insert_emails([new_email])
    row = email_of(rule, order)
    renewed = {"items": items, "trigger": rule.trigger, "event_ref": event_ref, "store_id": order.store_id}
    connection().execute(update(Email).where(row, ~BEING_SENT, ~_finished_after(asked_at)).values(renewed))
    return resend(row, asked_at)


def email_of(rule: Rule, order: Order) -> ColumnElement[bool]:
    return and_(Email.rule_id == rule.id, Email.order_id == order.id, Email.mailing_id.is_(None))


def in_batches(which: ColumnElement[bool]) -> Iterator[list[int]]:
    """Yields the ids in batches, for an action on many emails. Commits after each batch."""
    return ids_to_change(log.oldest_first(select(Email.id, Email.created_at), which))


def count_by_status(which: ColumnElement[bool]) -> dict[str, int]:
    counts = select(Email.status, func.count()).where(which).group_by(Email.status)
    return dict(connection().execute(counts).all())


def waiting_count(which: ColumnElement[bool]) -> int:
    return _count(and_(which, IS_PENDING))


def waited_for_documents() -> ColumnElement[bool]:
    """Selects the emails that failed for a missing document, or for the size of their files."""
    causes = (Email.error.is_a(reason) for reason in (reasons.DOCUMENT_MISSING, reasons.TOO_LARGE))
    return and_(Email.status == Status.FAILED, or_(*causes))


def retry_for_documents(ids: Sequence[int]) -> int:
    """Unlike Resend, keeps the check for repeats: a mailing may have reached the buyer in the meantime."""
    return _reset(and_(Email.id.in_(ids), waited_for_documents()), None, forced=False).changed


def _reset(which: ColumnElement[bool], asked_at: datetime | None, **changes: Any) -> ActionResult:
    total, meanwhile = _count(which), _finished_after(asked_at)
    cleared = dict.fromkeys(("error", "note", "sent_at", "diverted_to"))
    fresh = cleared | {"scheduled_at": clock.now(), "attempts": 0, "expired_leases": 0, "forced": True}
    reset = set_status(Status.PENDING, locked_in_order(which, ~BEING_SENT, ~meanwhile), **(fresh | changes))
    catch_up([email.id for email in reset])
    changed = len(reset)
    finished = _count(and_(which, meanwhile))
    return ActionResult(changed, being_sent=max(0, total - changed - finished), finished_meanwhile=finished)


def _finished_after(moment: datetime | None) -> ColumnElement[bool]:
    return and_(Email.finished_at.is_not(None), Email.finished_at > moment) if moment else false()


def _count(which: ColumnElement[bool]) -> int:
    return connection().execute(select(func.count()).select_from(Email).where(which)).scalar_one()
