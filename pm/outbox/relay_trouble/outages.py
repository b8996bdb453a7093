"""An outage of the mail server, as all workers share it: they pause, and then one of them probes with one email."""

import hmac
from dataclasses import astuple
from datetime import datetime, timedelta
from typing import NamedTuple

from flask import current_app
from sqlalchemy import delete, exists, select, update

from pm.extensions.database import connection, database_time, replacing
from pm.extensions.reason import Reason
from pm.outbox import reasons
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.protocol.holds import held_stores, mail_server_hold
from pm.outbox.relay_trouble.models import Outage
from pm.stores.lookup import stores_by_id
from pm.stores.mail_server import MailServer, mail_server
from pm.stores.settings import settings

# The shortest and the longest. Relays lock an account after too many refused logins.
PAUSES = timedelta(seconds=10), timedelta(minutes=1)
LOGIN_PAUSES = timedelta(seconds=30), timedelta(minutes=15)


class OngoingOutage(NamedTuple):
    since: datetime
    tried_at: datetime
    error: Reason
    server: str | None


_OUTAGE = select(Outage.since, Outage.tried_at, Outage.error, Outage.server)


def current() -> OngoingOutage | None:
    row = connection().execute(_OUTAGE).first() if settings().hold_during_outage else None
    return OngoingOutage(*row) if row else None


def holding_mail() -> OngoingOutage | None:
    """Returns the outage only if mail is due. Only a send can end an outage, so otherwise it may be long over."""
    if not (outage := current()):
        return None
    due = exists().where(IS_PENDING, Email.scheduled_at <= database_time(), Email.store_id.not_in(held_stores()))
    return outage if connection().scalar(select(due)) else None


def reasons_to_wait() -> dict[int, Reason]:
    """Returns why mail waits, by store id: the store's hold, or else the outage."""
    outage = holding_mail()
    return {**(dict.fromkeys(stores_by_id(), outage.error.without_detail()) if outage else {}), **held_stores()}


def next_probe(outage: OngoingOutage) -> datetime:
    """Each pause is as long as the outage so far, and so doubles. A changed mail server is tried at once."""
    if mail_server_hold() or not (server := mail_server()) or outage.server != _fingerprint(server):
        return outage.tried_at
    shortest, longest = LOGIN_PAUSES if outage.error.is_a(reasons.LOGIN_REFUSED) else PAUSES
    return outage.tried_at + min(max(outage.tried_at - outage.since, shortest), longest)


def may_probe(outage: OngoingOutage, now: datetime) -> bool:
    pausing = outage.tried_at <= now < next_probe(outage)  # a clock that is put back must not lengthen it
    return not pausing and not connection().scalar(select(exists().where(Email.lease_until >= now)))


def note_outage(error: Reason, server: MailServer) -> None:
    """The error is shown to every user, so it must not quote a buyer."""
    now = database_time()
    row = {"id": 1, "since": now, "tried_at": now, "error": error, "server": _fingerprint(server), "probe": None}
    connection().execute(replacing(Outage, "id", keep=("since",)), row)


def note_probe(token: str) -> None:
    connection().execute(update(Outage).values(probe=token))


def end_pause() -> None:
    connection().execute(update(Outage).values(server=None))


def end_by_acceptance(tokens: set[str]) -> None:
    """A message that was under way when the throttling began does not show that it is over. A probe does."""
    connection().execute(delete(Outage).where(Outage.probe.in_(tokens) | (Outage.error == reasons.ALL_REFUSED)))


def end_if_nothing_waits() -> None:
    """Ends the outage once no email waits for a retry, so that the next outage gets its own start time."""
    if connection().execute(_OUTAGE).first():
        connection().execute(delete(Outage).where(~exists().where(IS_PENDING, Email.error.is_not(None))))


def _fingerprint(server: MailServer) -> str:
    """Keyed, since it covers the password."""
    return hmac.digest(current_app.config["SECRET_KEY"].encode(), ascii(astuple(server)).encode(), "sha256").hex()
