"""Which sources are failing, unusually quiet, or sending orders for a store that is not mapped."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from flask_babel import format_timedelta, ngettext
from flask_babel import gettext as _
from sqlalchemy import Row, ScalarSelect, and_, func, select

from pm import clock
from pm.extensions.database import connection
from pm.intake.notifications.models import Notification, NotificationOutcome, ShopStore
from pm.intake.polling.models import Poll, Purpose
from pm.orders.models import EventType, OrderEvent
from pm.stores.lookup import sources_by_code, stores_by_id
from pm.stores.models import Source, SourceKind
from pm.stores.sources import is_polled

FAILED_POLLS = 3  # in a row, since a shop's every deployment fails one or two
SHORTEST_SILENCE = timedelta(hours=3)
USUAL_ORDERS = 5

_LAST_EVENT = (
    select(OrderEvent.received_at)
    .where(OrderEvent.source_id == Source.id, OrderEvent.type != EventType.ERASED)
    .order_by(OrderEvent.received_at.desc())
    .limit(1)
    .scalar_subquery()
)


@dataclass(frozen=True)
class SourceProblem:
    source: Source
    kind: Literal["failing", "quiet", "unmapped"]
    message: str  # whole sentences in the user's language, which do not name the source
    outcome: NotificationOutcome | None = None  # of the notifications that it is about


def last_event_times() -> dict[Source, datetime | None]:
    """When each source last sent an event of an order."""
    times = dict(connection().execute(select(Source.id, _LAST_EVENT)).all())
    return {source: times.get(source.id) for source in sources_by_code().values()}


def source_problems() -> list[SourceProblem]:
    """The worst first, in at most three queries."""
    sources = {source.id: source for source in sources_by_code().values()}
    states = {sources[row.id]: row for row in connection().execute(_STATES) if row.id in sources}
    failing = [problem for source, row in states.items() for problem in _failures(source, row)]
    return [*failing, *_quiet({source: row.last_event for source, row in states.items()}), *_unmapped(sources)]


def _of_notifications(value: Any, outcome: NotificationOutcome) -> ScalarSelect[Any]:
    return select(value).where(Notification.source_id == Source.id, Notification.outcome == outcome).scalar_subquery()


_STATES = (
    select(
        Source.id,
        Poll.failures,
        Poll.error,
        _LAST_EVENT.label("last_event"),
        _of_notifications(func.count(), NotificationOutcome.UNREADABLE).label("unreadable"),
        _of_notifications(func.max(Notification.received_at), NotificationOutcome.REFUSED).label("last_refusal"),
    )
    .outerjoin(Poll, and_(Poll.source_id == Source.id, Poll.purpose == Purpose.CHANGES))
    .order_by(Source.id)
)


def _failures(source: Source, state: Row[*tuple[Any, ...]]) -> Iterator[SourceProblem]:
    if is_polled(source) and (state.failures or 0) >= FAILED_POLLS:
        yield SourceProblem(source, "failing", _("Polling fails. %(reason)s.", reason=state.error.translated()))
    if state.unreadable:
        message = ngettext(
            "%(num)d notification could not be read, so its emails were not sent.",
            "%(num)d notifications could not be read, so their emails were not sent.",
            state.unreadable,
        )
        yield SourceProblem(source, "failing", message, NotificationOutcome.UNREADABLE)
    if state.last_refusal and (not state.last_event or state.last_event < state.last_refusal):
        yield SourceProblem(
            source, "failing", _("The shop's last request was refused, and nothing new has come since.")
        )


def _quiet(last_events: Mapping[Source, datetime | None]) -> Iterator[SourceProblem]:
    now = clock.now()
    silent = {source: last for source, last in last_events.items() if last and last < now - SHORTEST_SILENCE}
    counts = [_usual_orders(source, since, now) for source, since in silent.items()]
    for source, usual in zip(silent, connection().execute(select(*counts)).one() if counts else (), strict=True):
        if usual >= USUAL_ORDERS:
            silence = format_timedelta(now - silent[source])
            yield SourceProblem(source, "quiet", _("Nothing has come for %(time)s, which is unusual.", time=silence))


def _usual_orders(source: Source, since: datetime, now: datetime) -> ScalarSelect[int]:
    """In the same hours a week before, so that nights and weekends raise no alarm. For a new source, a day before."""
    shift = timedelta(weeks=1) if source.connected_at < since - timedelta(weeks=1) else timedelta(days=1)
    orders = select(OrderEvent.external_id).distinct().filter_by(source_id=source.id).limit(USUAL_ORDERS)
    then = orders.where(OrderEvent.received_at.between(since + SHORTEST_SILENCE - shift, now - shift))
    return select(func.count()).select_from(then.subquery()).scalar_subquery()


def _unmapped(sources: Mapping[int, Source]) -> Iterator[SourceProblem]:
    if len(stores_by_id()) == 1:  # there is no other to choose
        return
    names: dict[Source, list[str]] = {}
    named = select(ShopStore.source_id, ShopStore.name).order_by(ShopStore.source_id, ShopStore.name)
    for source_id, name in connection().execute(named):
        if (source := sources.get(source_id)) and name not in source.store_map:
            names.setdefault(source, []).append(name)
    for source, unmapped in names.items():
        if source.kind == SourceKind.SHOPIFY and len(unmapped) == 1 and not source.store_map:
            continue  # this is the shop itself, whose store was chosen with the source
        message = ngettext(
            "The shop's store %(names)s is not mapped, so its orders go to %(store)s.",
            "The shop's stores %(names)s are not mapped, so their orders go to %(store)s.",
            len(unmapped),
            names=", ".join(unmapped[:10]),
            store=source.store.name,
        )
        yield SourceProblem(source, "unmapped", message)
