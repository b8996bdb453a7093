"""Counts the requests with a wrong signature or secret. Anyone can send one, so only their number is kept."""

from datetime import timedelta

from sqlalchemy import case, func, select, update

from pm import clock
from pm.extensions.database import connection, replacing
from pm.intake.notifications.models import PING, Notification, WrongSecret
from pm.orders.models import EventType, OrderEvent
from pm.stores.models import Source

MOST_COUNTED = 100
_REFRESHED_EVERY = timedelta(minutes=1)  # once the count is full

_LAST_SIGNED = (
    select(Notification.received_at)
    .where(Notification.source_id == WrongSecret.source_id, Notification.digest.is_(None), Notification.topic != PING)
    .where(~Notification.from_package)
    .order_by(Notification.id.desc())
    .limit(1)
    .correlate(WrongSecret)
    .scalar_subquery()
)
_LAST_REPORTED = (
    select(func.max(OrderEvent.received_at))
    .where(OrderEvent.source_id == WrongSecret.source_id, OrderEvent.type != EventType.ERASED)
    .correlate(WrongSecret)
    .scalar_subquery()
)
# When the right secret was last used, for a query that joins WrongSecret and Source.
# A poll, a ping or a package's row proves nothing.
LAST_RIGHT_SECRET = case((Source.kind == "api", _LAST_REPORTED), else_=_LAST_SIGNED)


def count_wrong_secret(source: Source) -> None:
    """The count starts again after a request with the right secret. The caller commits."""
    now, of_source = clock.now(), WrongSecret.source_id == source.id
    query = select(WrongSecret.requests, WrongSecret.last_at, LAST_RIGHT_SECRET.label("last_right"))
    row = connection().execute(query.join_from(WrongSecret, Source).where(of_source)).first()
    if not row or (row.last_right and row.last_right > row.last_at):
        first = {"source_id": source.id, "requests": 1, "last_at": now}
        connection().execute(replacing(WrongSecret, "source_id"), first)
    elif row.requests < MOST_COUNTED or row.last_at < now - _REFRESHED_EVERY:
        requests = case((WrongSecret.requests < MOST_COUNTED, WrongSecret.requests + 1), else_=MOST_COUNTED)
        connection().execute(update(WrongSecret).where(of_source).values(requests=requests, last_at=now))
