"""Claims due emails within the rate limit: earliest first, and order emails before mailings."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from sqlalchemy import Select, bindparam, exists, select, update

from pm.extensions.database import connection, database_time, lock
from pm.outbox.cancel import cancel
from pm.outbox.delivery.mailing_pause import NOT_PAUSED
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.protocol import rate_limit
from pm.outbox.protocol.claims import Claim, lease_end
from pm.outbox.protocol.holds import held_stores
from pm.outbox.protocol.link_hold import without_those_held_for_links
from pm.outbox.protocol.rate_limit import Allowance
from pm.outbox.relay_trouble import outages, refusals
from pm.outbox.repeats.check import check_repeats
from pm.outbox.restores.doubts import fail_if_original_sent
from pm.outbox.restores.pause import notice_restore
from pm.stores.lookup import buyer_key

_DUE = (
    select(*(getattr(Email, each.name) for each in fields(Claim)[2:]))
    .where(IS_PENDING, Email.bulk == bindparam("bulk"), Email.scheduled_at <= bindparam("due_by"))
    .where(Email.token.is_(None), Email.store_id.not_in(bindparam("held", expanding=True)), NOT_PAUSED)
    .order_by(Email.scheduled_at, Email.id)
    .limit(bindparam("most"))
)
_DUE_LOCKED = _DUE.with_for_update(skip_locked=True)
_PROBES = (
    _DUE_LOCKED.where(refusals.to_another_recipient(), refusals.of_another_rule_or_store()),
    _DUE_LOCKED.where(refusals.to_another_recipient()),
    _DUE_LOCKED.order_by(None).order_by(refusals.last_refusal(), Email.id),
)


@dataclass
class SendBatch:
    """A run of `pm send`: up to `batch_size` emails that are due now, regardless of the rate limit."""

    allowance: Allowance = field(default_factory=Allowance.whole)
    due_by: datetime = field(default_factory=database_time)


def claim(most: int, idle: bool, batch: SendBatch | None = None) -> list[Claim]:
    """An email whose lease expired may have crashed its worker, so only an idle worker claims it, and alone."""
    if notice_restore():
        return []
    lock(["claiming"])
    now, token = database_time(), secrets.token_hex(12)
    outage = outages.current()
    if outage and not (idle and (batch or outages.may_probe(outage, now))):
        return []
    while True:
        allowance = replace(batch.allowance) if batch else rate_limit.allowance_at(now)
        due_by = batch.due_by if batch else now
        due = _probe(token, allowance, due_by) if outage else _due(_DUE_LOCKED, token, most, allowance, due_by)
        if fail_if_original_sent(Email.id, [email.id for email in due]):  # queued just as the pause ended
            continue
        free, repeats = check_repeats(due, now)
        for email, reason in repeats:
            cancel(Email.id == email.id, reason)
        if free or not repeats:
            break
    claims = list(takewhile(lambda email: not email.expired_leases, free)) or (free[:1] if idle else [])
    if claims:
        taken = update(Email).where(Email.id.in_([email.id for email in claims]))
        connection().execute(taken.values(token=token, lease_until=lease_end(now)))
        rate_limit.spend(token, (email.bulk for email in claims), now)
        if outage:
            outages.note_probe(token)
    return claims


def anything_to_do() -> bool:
    """Whether a send job would find work."""
    now = database_time()
    if connection().scalar(select(exists().where(Email.lease_until < now))):
        return True
    if (outage := outages.current()) and not outages.may_probe(outage, now):
        return False
    allowance, held = rate_limit.allowance_at(now), list(held_stores())
    wanted = ({"bulk": bulk, "due_by": now, "held": held, "most": 1} for bulk in (False, True))
    query = without_those_held_for_links(_DUE)
    return any(allowance.left_for(bool(each["bulk"])) and connection().execute(query, each).first() for each in wanted)


def _probe(token: str, allowance: Allowance, due_by: datetime) -> list[Claim]:
    """Picks one email to test the mail server with. It varies, since the last one may itself be the problem."""
    return next(filter(None, (_due(query, token, 1, allowance, due_by) for query in _PROBES)), [])


def _due(query: Select[*tuple[Any, ...]], token: str, most: int, allowance: Allowance, due_by: datetime) -> list[Claim]:
    held: Collection[int] = list(held_stores())
    query = without_those_held_for_links(query)
    due: list[Claim] = []
    for bulk in (False, True):
        if room := min(most - len(due), allowance.left_for(bulk)):
            wanted = {"bulk": bulk, "due_by": due_by, "held": held, "most": room}
            rows = connection().execute(query, wanted).all()
            due += [Claim(token, buyer_key(row.recipient), *row) for row in rows]
            allowance.take(len(rows), bulk)
    return due
