"""Which sources are failing, unusually quiet, or sending orders for a store that is not mapped."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from flask_babel import format_timedelta, ngettext
from flask_babel import gettext as _
from sqlalchemy import ColumnElement, Row, ScalarSelect, and_, func, select

from pm import clock
from pm.extensions.database import connection, db
from pm.extensions.paging import grouped
from pm.intake.notifications.mended import AWAITS_REPLAY
from pm.intake.notifications.models import Notification, NotificationOutcome, ShopStore, WrongSecret
from pm.intake.notifications.wrong_secrets import LAST_RIGHT_SECRET, MOST_COUNTED
from pm.intake.packages.health import package_trouble
from pm.intake.packages.models import Heartbeat
from pm.intake.polling.models import FAILED_POLLS, Poll, Purpose
from pm.orders.models import EventType, OrderEvent
from pm.stores.lookup import sources_by_code, stores_by_id
from pm.stores.models import Source, SourceKind
from pm.stores.sources import is_polled

WRONG_SECRET_SHOWN_FOR = timedelta(days=1)  # for a source that has worked, since a stranger may have knocked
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
    is_about_secret: bool = False


def last_event_times() -> dict[Source, datetime | None]:
    """When each source last sent an event of an order."""
    times = dict(connection().execute(select(Source.id, _LAST_EVENT)).all())
    return {source: times.get(source.id) for source in sources_by_code().values()}


def source_problems() -> list[SourceProblem]:
    """The worst first, in at most three queries."""
    sources = {source.id: source for source in sources_by_code().values()}
    states = {sources[row.id]: row for row in db.session.execute(_STATES) if row.id in sources}
    failing = [problem for source, row in states.items() for problem in _failures(source, row)]
    return [*failing, *_quiet({source: row.last_event for source, row in states.items()}), *_unmapped(sources)]


def _of_notifications(value: Any, condition: ColumnElement[bool]) -> ScalarSelect[Any]:
    return select(value).where(Notification.source_id == Source.id, condition).scalar_subquery()


_IS_REFUSED = Notification.outcome == NotificationOutcome.REFUSED
_STATES = (
    select(
        Source.id,
        Heartbeat,
        Poll.failures,
        Poll.error,
        Poll.disabled_webhooks,
        Poll.finished_at.label("last_poll"),
        WrongSecret.requests.label("wrong_secrets"),
        WrongSecret.last_at.label("last_wrong_secret"),
        LAST_RIGHT_SECRET.label("last_right_secret"),
        _LAST_EVENT.label("last_event"),
        _of_notifications(func.count(), AWAITS_REPLAY).label("unreadable"),
        _of_notifications(func.max(Notification.received_at), _IS_REFUSED).label("last_refusal"),
    )
    .select_from(Source)
    .outerjoin(WrongSecret, WrongSecret.source_id == Source.id)
    .outerjoin(Heartbeat, Heartbeat.source_id == Source.id)
    .outerjoin(Poll, and_(Poll.source_id == Source.id, Poll.purpose == Purpose.CHANGES))
    .order_by(Source.id)
)


def _failures(source: Source, state: Row[*tuple[Any, ...]]) -> Iterator[SourceProblem]:
    if state.Heartbeat and (trouble := package_trouble(source, state.Heartbeat)):
        yield SourceProblem(source, "failing", trouble)
    if is_polled(source) and (state.failures or 0) >= FAILED_POLLS:
        yield SourceProblem(source, "failing", _("Polling fails. %(reason)s.", reason=state.error.translated()))
    if _has_wrong_secret(state):
        words = _describe_wrong_secrets(source, state.wrong_secrets, state.last_wrong_secret)
        yield SourceProblem(source, "failing", f"{words} {_secret_remedy(source)}", is_about_secret=True)
    if is_polled(source) and state.disabled_webhooks and not state.Heartbeat:
        message = _(
            "WooCommerce has switched off the webhook for %(topics)s, so orders come only by polling. "
            "Set it to Active under WooCommerce, Settings, Advanced, Webhooks.",
            topics=state.disabled_webhooks,
        )
        yield SourceProblem(source, "failing", message)
    if state.unreadable:
        message = ngettext(
            "%(num)d notification could not be read, so its emails were not sent.",
            "%(num)d notifications could not be read, so their emails were not sent.",
            state.unreadable,
        )
        remedy = _("Correct the order in the shop, or replay or discard the notification.")
        yield SourceProblem(source, "failing", f"{message} {remedy}", NotificationOutcome.UNREADABLE)
    if state.last_refusal and (not state.last_event or state.last_event < state.last_refusal):
        message = _("The shop's last request was refused, and nothing new has come since.")
        remedy = _("Correct what “Refused requests” names, and send it again.")
        yield SourceProblem(source, "failing", f"{message} {remedy}")


def _has_wrong_secret(state: Row[*tuple[Any, ...]]) -> bool:
    wrong, right = state.last_wrong_secret, state.last_right_secret
    if not wrong or (right and right > wrong):
        return False
    has_worked = right or state.last_event or state.last_poll
    return not has_worked or wrong > clock.now() - WRONG_SECRET_SHOWN_FOR


def _describe_wrong_secrets(source: Source, count: int, last: datetime) -> str:
    ago = format_timedelta(min(last - clock.now(), timedelta(seconds=-1)), add_direction=True)
    facts = {"count": f"{count}+" if count >= MOST_COUNTED else count, "time_ago": ago}
    if source.kind == SourceKind.API:
        words = ngettext(
            "%(count)s request with a wrong secret was refused %(time_ago)s.",
            "%(count)s requests with a wrong secret were refused, the last %(time_ago)s.",
            count,
            **facts,
        )
    else:
        words = ngettext(
            "%(count)s notification with a wrong signature was refused %(time_ago)s.",
            "%(count)s notifications with a wrong signature were refused, the last %(time_ago)s.",
            count,
            **facts,
        )
    return str(words)


def _secret_remedy(source: Source) -> str:
    remedies: dict[str, str] = {
        SourceKind.SHOPIFY: _(
            "Copy the secret again from Shopify's Settings, Notifications, Webhooks, save it on the source's page, "
            "and send a test notification."
        ),
        SourceKind.WOOCOMMERCE: _(
            "Make a new secret, paste it into both webhooks in WooCommerce, and check that both are still Active. "
            "Then save the refused orders again in the shop."
        ),
        SourceKind.MAGENTO: _("Make a new secret, and use it as the verification token of each subscription."),
        SourceKind.API: _("Make a new secret, put it into the shop, and send the refused events again."),
    }
    return remedies[source.kind]


def _quiet(last_events: Mapping[Source, datetime | None]) -> Iterator[SourceProblem]:
    now = clock.now()
    silent = {source: last for source, last in last_events.items() if last and last < now - SHORTEST_SILENCE}
    counts = [_usual_orders(source, since, now) for source, since in silent.items()]
    for source, usual in zip(silent, connection().execute(select(*counts)).one() if counts else (), strict=True):
        if usual >= USUAL_ORDERS:
            silence = format_timedelta(now - silent[source])
            message = _("Nothing has come for %(time)s, which is unusual.", time=silence)
            remedy = _("Check that the shop takes orders, and that it still reports them to this address.")
            yield SourceProblem(source, "quiet", f"{message} {remedy}")


def _usual_orders(source: Source, since: datetime, now: datetime) -> ScalarSelect[int]:
    """In the same hours a week before, so that nights and weekends raise no alarm. For a new source, a day before."""
    shift = timedelta(weeks=1) if source.connected_at < since - timedelta(weeks=1) else timedelta(days=1)
    orders = select(OrderEvent.external_id).distinct().filter_by(source_id=source.id).limit(USUAL_ORDERS)
    then = orders.where(OrderEvent.received_at.between(since + SHORTEST_SILENCE - shift, now - shift))
    return select(func.count()).select_from(then.subquery()).scalar_subquery()


def _unmapped(sources: Mapping[int, Source]) -> Iterator[SourceProblem]:
    if len(stores_by_id()) == 1:  # there is no other to choose
        return
    named = select(ShopStore.source_id, ShopStore.name).order_by(ShopStore.source_id, ShopStore.name)
    known = ((sources[id], name) for id, name in connection().execute(named) if id in sources)
    for source, unmapped in grouped((source, name) for source, name in known if name not in source.store_map).items():
        if source.kind == SourceKind.SHOPIFY and len(unmapped) == 1 and not source.store_map:
            continue  # this is the shop itself, whose store was chosen with the source
        message = ngettext(
            "The shop's store %(names)s is not mapped, so its orders go to %(store)s.",
            "The shop's stores %(names)s are not mapped, so their orders go to %(store)s.",
            len(unmapped),
            names=", ".join(unmapped[:10]),
            store=source.store.name,
        )
        remedy = _("Choose a store under “Mapping of stores”.")
        yield SourceProblem(source, "unmapped", f"{message} {remedy}")
