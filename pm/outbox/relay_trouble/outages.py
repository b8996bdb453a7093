"""An outage of one mail server, as all workers share it: they pause, and then one of them probes with one email."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, select, update

from pm.extensions.database import connection, database_time, replacing
from pm.extensions.reason import Reason
from pm.extensions.signing import keyed_digest
from pm.outbox import reasons
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.relay_trouble.models import Outage
from pm.stores.mail_server import MailServer, stores_of_other_servers
from pm.stores.oauth.tokens import APP_REFUSED
from pm.stores.settings import settings

# The shortest and the longest. Relays lock an account after too many refused logins.
PAUSES = timedelta(seconds=10), timedelta(minutes=1)
LOGIN_PAUSES = timedelta(seconds=30), timedelta(minutes=15)
_OF_THE_LOGIN = (reasons.LOGIN_REFUSED, reasons.PASSWORDS_OFF, reasons.TOKEN_REFUSED, APP_REFUSED)


class OngoingOutage(NamedTuple):
    since: datetime
    tried_at: datetime
    error: Reason
    server: str | None


_OUTAGES = select(Outage.id, Outage.since, Outage.tried_at, Outage.error, Outage.server)


def by_server() -> dict[int, OngoingOutage]:
    rows = connection().execute(_OUTAGES).all() if settings().hold_during_outage else []
    return {row.id: OngoingOutage(row.since, row.tried_at, row.error, row.server) for row in rows}


def next_probe(outage: OngoingOutage, server: MailServer) -> datetime:
    """Each pause is as long as the outage so far, and so doubles. A changed mail server is tried at once."""
    if outage.server != _fingerprint(server):
        return outage.tried_at
    shortest, longest = LOGIN_PAUSES if outage.error.is_a(*_OF_THE_LOGIN) else PAUSES
    return outage.tried_at + min(max(outage.tried_at - outage.since, shortest), longest)


def may_probe(outage: OngoingOutage, server: MailServer, now: datetime) -> bool:
    pausing = outage.tried_at <= now < next_probe(outage, server)  # a clock that is put back must not lengthen it
    under_way = exists().where(Email.lease_until >= now, _goes_through(server.id))
    return not pausing and not connection().scalar(select(under_way))


def note_outage(error: Reason, server: MailServer) -> None:
    """The error is shown to every user, so it must not quote a buyer."""
    now = database_time()
    row = {"since": now, "tried_at": now, "error": error, "server": _fingerprint(server), "probe": None}
    connection().execute(replacing(Outage, "id", keep=("since",)), row | {"id": server.id})


def note_probe(token: str, server_id: int) -> None:
    connection().execute(update(Outage).filter_by(id=server_id).values(probe=token))


def allow_probe(server_id: int) -> None:
    connection().execute(update(Outage).filter_by(id=server_id).values(server=None))


def end_by_acceptance(tokens: set[str], server_id: int) -> None:
    """A message that was under way when the throttling began does not show that it is over. A probe does."""
    is_over = Outage.probe.in_(tokens) | (Outage.error == reasons.ALL_REFUSED)
    connection().execute(delete(Outage).where(Outage.id == server_id, is_over))


def end_if_nothing_waits() -> None:
    """Ends an outage once no email waits for a retry, so that the next outage gets its own start time."""
    for id in connection().scalars(select(Outage.id)).all():
        waiting = exists().where(IS_PENDING, Email.error.is_not(None), _goes_through(id))
        connection().execute(delete(Outage).where(Outage.id == id, ~waiting))


def _goes_through(server_id: int) -> ColumnElement[bool]:
    return Email.store_id.not_in(stores_of_other_servers(server_id))


def _fingerprint(server: MailServer) -> str:
    """Keyed, since it covers the secrets."""
    secrets = server.password, server.oauth and server.oauth.model_dump()
    return keyed_digest(ascii((server, secrets))).hex()
