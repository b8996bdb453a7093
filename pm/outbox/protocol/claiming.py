"""Claims due emails within the rate limit: earliest first, and order emails before mailings."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from sqlalchemy import Select, bindparam, exists, select, update

from pm.extensions.bulk import one_of
from pm.extensions.database import connection, database_time, lock
from pm.outbox.cancel import cancel
from pm.outbox.delivery.mailing_pause import NOT_PAUSED
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.protocol import rate_limit
from pm.outbox.protocol.claims import CLAIMED_COLUMNS, Claim, lease_end
from pm.outbox.protocol.holds import Holds, usable_servers
from pm.outbox.protocol.rate_limit import Allowance
from pm.outbox.relay_trouble import outages, refusals
from pm.outbox.repeats.check import check_repeats
from pm.outbox.restores.doubts import fail_if_original_sent
from pm.outbox.restores.pause import notice_restore
from pm.stores.lookup import buyer_key
from pm.stores.mail_server import SHARED, servers_in_use, stores_of_other_servers

_DUE = (
    select(*(getattr(Email, name) for name in CLAIMED_COLUMNS))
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
_TAKE = update(Email).where(one_of(Email.id, "ids"))


@dataclass
class SendBatch:
    """A run of `pm send`: up to `batch_size` emails that are due now, regardless of the rate limit."""

    allowance: Allowance = field(default_factory=Allowance.whole)
    due_by: datetime = field(default_factory=database_time)
    left_out: Collection[int] = ()  # the servers that it has given up on


@dataclass(frozen=True)
class _Search:
    holds: Holds
    other_stores: Collection[int]  # which are left out too
    due_by: datetime

    def rows(self, query: Select[*tuple[Any, ...]], bulk: bool, most: int) -> Sequence[Any]:
        if self.holds.rules_lacking_an_address:
            query = query.where(~self.holds.held_for_its_link())
        held = [*self.holds.stores, *self.other_stores]
        return connection().execute(query, {"bulk": bulk, "due_by": self.due_by, "held": held, "most": most}).all()


def claim(most: int, idle: bool, batch: SendBatch | None = None, server_id: int = SHARED) -> list[Claim]:
    """Takes emails for one mail server.

    An email whose lease expired may have crashed its worker, so only an idle worker claims it, and alone.
    """
    if notice_restore():
        return []
    lock(["claiming"])
    now, token = database_time(), secrets.token_hex(12)
    outage = outages.by_server().get(server_id)
    if outage and not (idle if batch else _may_probe(outage, server_id, now)):
        return []
    search = _Search(Holds(paused=False), stores_of_other_servers(server_id), batch.due_by if batch else now)
    while True:
        allowance = replace(batch.allowance) if batch else rate_limit.allowance_at(now)
        due = _probe(search, token, allowance) if outage else _due(_DUE_LOCKED, search, token, most, allowance)
        if fail_if_original_sent(Email.id, [email.id for email in due]):  # queued just as the pause ended
            continue
        free, repeats = check_repeats(due, now)
        for email, reason in repeats:
            cancel(Email.id == email.id, reason)
        if free or not repeats:
            break
    claims = list(takewhile(lambda email: not email.expired_leases, free)) or (free[:1] if idle else [])
    if claims:
        ids = [email.id for email in claims]
        connection().execute(_TAKE, {"ids": ids, "token": token, "lease_until": lease_end(now)})
        rate_limit.spend(token, (email.bulk for email in claims), now)
        if outage:
            outages.note_probe(token, server_id)
    return claims


def anything_to_do() -> bool:
    """Whether a send job would find work."""
    now = database_time()
    if connection().scalar(select(exists().where(Email.lease_until < now))):
        return True
    pausing = {id for id, outage in outages.by_server().items() if not _may_probe(outage, id, now)}
    if pausing >= (stores := servers_in_use()).keys():
        return False
    search = _Search(Holds(), [store_id for id in pausing for store_id in stores.get(id, ())], now)
    allowance = rate_limit.allowance_at(now)
    return any(allowance.left_for(bulk) and search.rows(_DUE, bulk, 1) for bulk in (False, True))


def _may_probe(outage: outages.OngoingOutage, server_id: int, now: datetime) -> bool:
    return any(outages.may_probe(outage, server, now) for server in usable_servers() if server.id == server_id)


def _probe(search: _Search, token: str, allowance: Allowance) -> list[Claim]:
    """Picks one email to test the mail server with. It varies, since the last one may itself be the problem."""
    return next(filter(None, (_due(query, search, token, 1, allowance) for query in _PROBES)), [])


def _due(query: Select[*tuple[Any, ...]], search: _Search, token: str, most: int, allowance: Allowance) -> list[Claim]:
    due: list[Claim] = []
    for bulk in (False, True):
        if room := min(most - len(due), allowance.left_for(bulk)):
            rows = search.rows(query, bulk, room)
            due += [Claim(token, buyer_key(row.recipient), *row) for row in rows]
            allowance.take(len(rows), bulk)
    return due
