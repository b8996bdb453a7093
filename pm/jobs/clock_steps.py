"""Notices that the clock was put back. Whatever waits for a stored time would otherwise wait that much longer."""

import logging
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, or_, select, update
from sqlalchemy.orm import InstrumentedAttribute

from pm.extensions.database import connection, database_time, db, replacing
from pm.health.job_runs import CLOCK
from pm.health.models import DailyReport, JobRun
from pm.intake.polling.models import Poll
from pm.order_files.models import Load, LoadState
from pm.outbox.locking import locked_in_order
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.protocol.claims import lease_end
from pm.outbox.protocol.rate_limit import RateLimitEntry
from pm.outbox.relay_trouble.models import Outage, Refusal

logger = logging.getLogger("pm.jobs")

NOTE_EVERY = timedelta(seconds=10)
_TIMERS = (RateLimitEntry.at, Outage.since, Outage.tried_at, Refusal.at, Poll.due_at, DailyReport.retry_at, JobRun.at)


def follow_clock() -> None:
    """Uses only the database's clock, so that a difference between hosts is not taken for a clock change."""
    noted, now = connection().scalar(select(JobRun.at).filter_by(name=CLOCK)), database_time()
    if noted and noted <= now < noted + NOTE_EVERY:
        return
    never_delayed = Email.scheduled_at <= Email.created_at
    if not noted:
        _make_due(never_delayed, now)
    elif noted > now:
        logger.warning("The clock was put back by about %d seconds. Sending goes on", (noted - now).total_seconds())
        # An email that was queued since the step has its right time already.
        just_queued = Email.created_at.between(now - NOTE_EVERY, now)
        was_due = and_(Email.scheduled_at <= noted + NOTE_EVERY, ~just_queued)
        _make_due(or_(never_delayed, was_due, Email.attempts > 0), now)
        _restart_timers(now)
    connection().execute(replacing(JobRun, "name"), {"name": CLOCK, "at": now})
    db.session.commit()


def _make_due(which: ColumnElement[bool], now: datetime) -> None:
    waiting = locked_in_order(IS_PENDING, Email.scheduled_at > now, which)
    connection().execute(update(Email).where(waiting).values(scheduled_at=now))


def _restart_timers(now: datetime) -> None:
    # A lease starts anew and does not end, since its worker may be alive.
    until = lease_end(now)
    _at_the_latest(Email.lease_until, until, locked_in_order(Email.lease_until > until))
    _at_the_latest(Load.due_at, now, Load.state.in_([LoadState.CHECKING, LoadState.LOADING]))
    for timer in _TIMERS:
        _at_the_latest(timer, now)


def _at_the_latest(column: InstrumentedAttribute[Any], time: datetime, *conditions: ColumnElement[bool]) -> None:
    connection().execute(update(column.class_).where(column > time, *conditions).values({column: time}))
