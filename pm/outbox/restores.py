"""Ends the pause after a restore, and fails the emails that the original may have sent."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, and_, case, exists, func, or_, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from pm import clock
from pm.accounts import audit
from pm.errors import Mistake
from pm.extensions.bulk import insert_rows
from pm.extensions.cache import cached
from pm.extensions.database import connection, database_time, db
from pm.extensions.paging import chunks
from pm.orders.models import EventType, Order, OrderEvent, same_order
from pm.outbox import ledger, reasons
from pm.outbox.models import IS_PENDING, UNCLAIMED, Attempt, Email, Mailing, Result, Status, locked_in_order
from pm.outbox.pause import current_pause, end_pause
from pm.outbox.restore_models import Restore
from pm.stores.directory import buyer_key
from pm.text import translatable

logger = logging.getLogger("pm.delivery")

CLOCKS_DIFFER_BY = timedelta(minutes=5)


class Forecast(NamedTuple):
    in_doubt: int
    going_on: int
    mailings: int  # were being queued, so their remaining buyers will be in doubt too


def checked_until(until: datetime | None) -> datetime:
    """By default, when the pause began; without a pause, now."""
    now = database_time()
    if until and until > now + CLOCKS_DIFFER_BY:
        raise Mistake(_("Give a time that has passed. If the original still runs, stop it first."), "until")
    return min(until or (pause.since if (pause := current_pause()) else now), now)


def forecast(until: datetime) -> Forecast:
    counts = select(func.count(), func.count(case((_may_have_gone(until), 1)))).select_from(Email).where(IS_PENDING)
    pending, in_doubt = connection().execute(counts).one()
    queueing = select(func.count()).where(Mailing.walking, Mailing.confirmed_at <= until, Mailing.stopped_at.is_(None))
    return Forecast(in_doubt, pending - in_doubt, connection().execute(queueing).scalar_one())


def resume_moved() -> None:
    """Commits."""
    end_pause()
    audit.record(translatable("resumed after a move"), "emails")
    db.session.commit()
    logger.info("Sending goes on after a move")


def resume_restored(until: datetime) -> int:
    """Gives the number of emails that it failed. Commits in steps, so that no order waits. The pause ends last."""
    db.session.add(Restore(until=until))
    db.session.commit()
    failed = 0
    for ids in chunks(connection().scalars(select(Email.id).where(IS_PENDING).order_by(Email.id)).all()):
        failed += _fail(Email.id.in_(ids), until)
        db.session.commit()
    end_pause()
    audit.record(translatable("resumed after a restore"), "emails", original_ran_until=until, in_doubt=failed)
    db.session.commit()
    logger.info("Sending goes on after a restore. Emails that may have been delivered: %s", failed)
    return failed


def fail_if_original_sent(key: InstrumentedAttribute[int], values: Collection[int]) -> int:
    """For emails that are queued after the pause. Costs no statement in a database that was never restored."""
    return sum(_fail(key.in_(chunk), until) for until in _restored_until() for chunk in chunks(values))


@cached("stores")
def _restored_until(session: Session) -> list[datetime]:
    return list(session.scalars(select(Restore.until).distinct().order_by(Restore.until)))


def _may_have_gone(until: datetime) -> ColumnElement[bool]:
    """One that is handed over is left to its worker or its lease."""
    trigger = and_(same_order(OrderEvent), OrderEvent.type == Email.trigger, OrderEvent.ref == Email.event_ref)
    dated = func.coalesce(OrderEvent.occurred_at, case((OrderEvent.type == EventType.PLACED, Order.placed_at)))
    triggered = exists().where(Order.id == Email.order_id, trigger, dated <= until).correlate(Email)
    confirmed = exists().where(Mailing.id == Email.mailing_id, Mailing.confirmed_at <= until).correlate(Email)
    came_late = and_(Email.created_at > until, ~Email.forced, or_(triggered, confirmed))
    return and_(Email.marked_at.is_(None), or_(Email.scheduled_at <= until, came_late))


def _fail(which: ColumnElement[bool], until: datetime) -> int:
    """Each counts as received, like any email in doubt."""
    now = clock.now()
    # Pending, said so that the planner goes by `which` and not through the whole queue.
    statement = update(Email).where(locked_in_order(which, Email.finished_at.is_(None), _may_have_gone(until)))
    statement = statement.values(status=Status.FAILED, error=reasons.RESTORED, finished_at=now, **UNCLAIMED)
    emails = connection().execute(statement.returning(Email.id, Email.rule_id, Email.recipient, Email.items)).all()
    if emails:
        doubt = {"at": now, "result": Result.DOUBTFUL, "reply": reasons.RESTORED}
        insert_rows(Attempt, [doubt | {"email_id": email.id, "recipient": email.recipient} for email in emails])
        ledger.count_receipts(
            [
                ledger.Receipt(order, email.rule_id, buyer_key(email.recipient), receipts=1, received_at=until)
                for email in emails
                for order in sorted({item["order_id"] for item in email.items})
            ]
        )
    return len(emails)
