"""Counts of the queue and of what left it. Each reads one range of an index, and no rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from sqlalchemy import ColumnElement, Integer, ScalarSelect, and_, false, func, literal_column, select, true

from pm.extensions.database import connection, database_time
from pm.outbox.delivery.mailing_pause import held_by_a_pause
from pm.outbox.history.acceptances import accepted_between
from pm.outbox.history.models import PrunedTotal
from pm.outbox.history.pruned_totals import pruned_between
from pm.outbox.models import IS_PENDING, Attempt, Email, Status
from pm.outbox.protocol.holds import Holds
from pm.outbox.protocol.rate_limit import WINDOW, Allowance, allowance_at
from pm.stores.lookup import stores_by_id

BACKLOG_LIMIT = 100_000  # of each kind; the backlog is counted for every page
STUCK_AFTER = timedelta(hours=1)

_ORDERS, _MAILINGS = (and_(IS_PENDING, Email.bulk == flag) for flag in (false(), true()))


@dataclass(frozen=True)
class QueueState:
    due: int
    later: int  # delayed, outside their sending hours, or waiting for a retry
    oldest_due: datetime | None


@dataclass(frozen=True)
class Backlog:
    """Due emails that no hold keeps back and no worker has taken."""

    size: int
    capped: bool  # there are more than `size`
    takes: timedelta  # until the rate limit has let the last one go; zero if it holds none back


def queue_state(now: datetime) -> QueueState:
    due, kinds = Email.scheduled_at <= now, (_ORDERS, _MAILINGS)
    counts = _read(*(_count(kind, when) for when in (due, ~due) for kind in kinds))
    oldest = [connection().scalar(select(func.min(Email.scheduled_at)).where(kind, due)) for kind in kinds]
    return QueueState(sum(counts[:2]), sum(counts[2:]), min(filter(None, oldest), default=None))


def backlog(holds: Holds | None = None) -> Backlog:
    now = database_time()
    free = _free_to_go(now, holds or Holds())
    due = _read(*(_count(kind, free, limit=BACKLOG_LIMIT) for kind in (_ORDERS, _MAILINGS)))
    taken = list(connection().scalars(select(Email.bulk).where(Email.lease_until >= now)))
    orders, mailings = max(0, due[0] - taken.count(False)), max(0, due[1] - taken.count(True))
    left, whole = allowance_at(now), Allowance.whole()
    minutes = max(
        math.ceil((orders + mailings - left.left_for(bulk=False)) / whole.total),
        math.ceil((mailings - left.left_for(bulk=True)) / whole.bulk),
    )
    return Backlog(orders + mailings, BACKLOG_LIMIT in due, max(0, minutes) * WINDOW)


def in_backlog() -> ColumnElement[bool]:
    """Selects the emails that `backlog` counts."""
    now = database_time()
    return and_(
        Email.status == Status.PENDING,
        _free_to_go(now, Holds()),
        Email.lease_until.is_(None) | (Email.lease_until < now),
    )


def _free_to_go(now: datetime, holds: Holds) -> ColumnElement[bool]:
    stores = stores_by_id().keys() - holds.stores.keys()
    return and_(Email.scheduled_at <= now, Email.store_id.in_(stores), ~holds.held_for_its_link(), ~held_by_a_pause())


def stuck_count(now: datetime) -> int:
    """A large mailing takes hours by design, so its emails count only while a hold keeps them back."""
    overdue = Email.scheduled_at <= now - STUCK_AFTER
    held = Holds().held_emails()
    return sum(_read(_count(_ORDERS, overdue), _count(_MAILINGS, overdue, held)))


def finished_between(status: Status, moments: Sequence[datetime]) -> Sequence[int]:
    """How many emails reached that status from each moment to the next."""
    return _read(*(_count(finished_as(status, *span)) for span in pairwise(moments)))


def finished_as(status: Status, start: datetime, end: datetime) -> ColumnElement[bool]:
    return and_(Email.status == status, Email.finished_at >= start, Email.finished_at < end)


def accepted_by_day(midnights: Sequence[datetime]) -> Sequence[int]:
    """Counts acceptances, which a Resend does not take back. Pruned ones count too."""
    counts = select(func.count()).select_from(Attempt)
    return _read(
        *(
            counts.where(accepted_between(*day)).scalar_subquery() + pruned_between(PrunedTotal.accepted, *day)
            for day in pairwise(midnights)
        )
    )


def failed_by_day(midnights: Sequence[datetime]) -> Sequence[int]:
    """Counts the emails that are Failed now, or were when they were pruned."""
    days = pairwise(midnights)
    return _read(*(_count(finished_as(Status.FAILED, *day)) + pruned_between(PrunedTotal.failed, *day) for day in days))


def _count(*conditions: ColumnElement[bool], limit: int | None = None) -> ScalarSelect[int]:
    rows = select(literal_column("1", Integer)).select_from(Email).where(*conditions).limit(limit)
    return select(func.count()).select_from(rows.subquery()).scalar_subquery()


def _read(*counts: ColumnElement[int]) -> Sequence[int]:
    return list(connection().execute(select(*counts)).one())
