"""Deletes emails, and keeps how many were accepted and failed, so that the overview's chart outlasts the log."""

from collections import Counter
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, ScalarSelect, delete, func, select
from sqlalchemy.orm import Mapped

from pm import clock
from pm.extensions.database import connection, upsert
from pm.outbox.history.models import PrunedTotal
from pm.outbox.models import Attempt, Email, Result, Status

KEPT_FOR = timedelta(days=32)  # the chart's 30 days, in any time zone


def delete_emails(ids: list[int], condition: ColumnElement[bool]) -> int:
    """Deletes those that still meet the condition, and returns their number."""
    attempts = select(Attempt.email_id, Attempt.result, Attempt.at).where(Attempt.email_id.in_(ids))
    acceptances = [each for each in connection().execute(attempts) if each.result == Result.ACCEPTED]
    statement = delete(Email).where(Email.id.in_(ids), condition).returning(Email.id, Email.status, Email.finished_at)
    deleted = {email.id: email for email in connection().execute(statement)}
    accepted = Counter(quarter_of(each.at) for each in acceptances if each.email_id in deleted)
    failed = Counter(quarter_of(each.finished_at) for each in deleted.values() if each.status == Status.FAILED)
    if starts := sorted(accepted | failed):
        insert = upsert(PrunedTotal)
        sums = {name: getattr(PrunedTotal, name) + insert.excluded[name] for name in ("accepted", "failed")}
        rows = [{"start": start, "accepted": accepted[start], "failed": failed[start]} for start in starts]
        connection().execute(insert.on_conflict_do_update(index_elements=["start"], set_=sums), rows)
    return len(deleted)


def forget_old_totals() -> None:
    connection().execute(delete(PrunedTotal).where(PrunedTotal.start < clock.now() - KEPT_FOR))


def pruned_between(total: Mapped[int], start: datetime, end: datetime) -> ScalarSelect[int]:
    return (
        select(func.coalesce(func.sum(total), 0))
        .where(PrunedTotal.start >= start, PrunedTotal.start < end)
        .scalar_subquery()
    )


def quarter_of(moment: datetime) -> datetime:
    return moment.replace(minute=moment.minute // 15 * 15, second=0, microsecond=0)
