"""Fails the emails that the original of a restored database may have sent."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, and_, case, exists, func, or_, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from pm import clock
from pm.extensions.bulk import insert_rows
from pm.extensions.cache import cached
from pm.extensions.paging import chunks
from pm.orders.models import EventType, Order, OrderEvent, same_order
from pm.outbox import ledger, reasons
from pm.outbox.locking import locked_in_order
from pm.outbox.models import Attempt, Email, Mailing, Result, Status
from pm.outbox.restores.models import Restore
from pm.outbox.transitions import set_status


def fail_if_original_sent(key: InstrumentedAttribute[int], values: Collection[int]) -> int:
    """For emails that are queued after the pause. Costs no statement in a database that was never restored."""
    return sum(fail_in_doubt(key.in_(chunk), until) for until in _restored_until() for chunk in chunks(values))


@cached("stores")
def _restored_until(session: Session) -> list[datetime]:
    return list(session.scalars(select(Restore.until).distinct().order_by(Restore.until)))


def may_have_gone(until: datetime) -> ColumnElement[bool]:
    """Selects the emails that the original may have sent. One that is handed over is left to its worker."""
    trigger = and_(same_order(OrderEvent), OrderEvent.type == Email.trigger, OrderEvent.ref == Email.event_ref)
    dated = func.coalesce(OrderEvent.occurred_at, case((OrderEvent.type == EventType.PLACED, Order.placed_at)))
    triggered = exists().where(Order.id == Email.order_id, trigger, dated <= until).correlate(Email)
    confirmed_at = func.coalesce(Mailing.requested_at, Mailing.confirmed_at)  # it may have been approved there too
    confirmed = exists().where(Mailing.id == Email.mailing_id, confirmed_at <= until).correlate(Email)
    came_late = and_(Email.created_at > until, ~Email.forced, or_(triggered, confirmed))
    return and_(Email.marked_at.is_(None), or_(Email.scheduled_at <= until, came_late))


def fail_in_doubt(which: ColumnElement[bool], until: datetime) -> int:
    """Fails the emails that the original may have sent. Each counts as received, like any email in doubt."""
    now = clock.now()
    # Tests `finished_at` instead of the status, or the planner would scan the whole queue and ignore `which`.
    waiting = locked_in_order(which, Email.finished_at.is_(None), may_have_gone(until))
    emails = set_status(Status.FAILED, waiting, Email.rule_id, Email.recipient, Email.items, error=reasons.RESTORED)
    if emails:
        doubt = {"at": now, "result": Result.DOUBTFUL, "reply": reasons.RESTORED}
        insert_rows(Attempt, [doubt | {"email_id": email.id, "recipient": email.recipient} for email in emails])
        ledger.count_receipts([receipt for email in emails for receipt in ledger.receipts_for(email, until)])
    return len(emails)
