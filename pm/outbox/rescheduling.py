"""Moves waiting emails when sending hours change, so that the log shows when they will really go."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import bindparam, or_, select, update

from pm import clock
from pm.extensions.database import connection
from pm.extensions.paging import ids_to_change, in_chunks
from pm.outbox.models import IS_PENDING, Email, Mailing
from pm.rules.hours import within_hours
from pm.rules.models import Rule
from pm.stores.models import Store

# The sender ignores the hours for an email that an admin has just resent.
_KEEPS_TO_HOURS = (IS_PENDING, Email.token.is_(None), or_(~Email.forced, Email.attempts > 0))
_SEND_AT = select(Mailing.send_at).where(Mailing.id == Email.mailing_id, ~Email.forced).scalar_subquery()
_LOCK = select(Email, _SEND_AT.label("send_at")).order_by(Email.id).with_for_update(key_share=True)
_MOVE = update(Email).where(Email.id == bindparam("email"), *_KEEPS_TO_HOURS).values(scheduled_at=bindparam("due"))


@contextmanager
def rescheduling() -> Iterator[None]:
    """Wraps a change that may alter rules' hours or stores' time zones, and its commit. Commits in steps."""
    old_rules, old_zones = _schedules()
    yield
    rules, zones = _schedules()
    moved = any(zones.get(store_id, zone) != zone for store_id, zone in old_zones.items())
    for rule in rules.values():
        if (old := old_rules.get(rule.id)) and (old.hours != rule.hours or (rule.hours and moved)):
            _move_emails(old, rule, zones | old_zones, zones)


def _schedules() -> tuple[dict[int, Any], dict[int, str]]:
    rules = connection().execute(select(Rule.id, Rule.hours, Rule.delay_minutes)).all()
    return {rule.id: rule for rule in rules}, dict(connection().execute(select(Store.id, Store.timezone)).all())


def _move_emails(old: Any, rule: Any, old_zones: Mapping[int, str], zones: Mapping[int, str]) -> None:
    waiting = select(Email.id).where(Email.rule_id == rule.id, Email.store_id.in_(zones), *_KEEPS_TO_HOURS)
    for ids in ids_to_change(in_chunks(waiting, Email.id)):
        now, moves = clock.now(), []
        for email in connection().execute(_LOCK.where(Email.id.in_(ids))).all():
            earliest = max(now, email.send_at or now, _without_hours(email, old, old_zones.get(email.store_id, "UTC")))
            due = within_hours(rule.hours, earliest, zones.get(email.store_id, "UTC"))
            if due != max(now, email.scheduled_at):
                moves.append({"email": email.id, "due": due})
        if moves:
            connection().execute(_MOVE, moves)


def _without_hours(email: Any, old: Any, zone: str) -> datetime:
    """When the email would be due if it had not waited for the old hours to begin."""
    due: datetime = email.scheduled_at
    if email.attempts or within_hours(old.hours, due - timedelta(seconds=1), zone) != due:
        return due
    queued: datetime = email.created_at
    return min(due, queued + timedelta(minutes=0 if email.bulk else old.delay_minutes))
