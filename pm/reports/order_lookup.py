"""Finds the order that someone asks about, or says what is known of one that is not stored."""

from collections.abc import Collection, Iterator, Sequence

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, or_, select

from pm import clock
from pm.extensions.database import db
from pm.intake.notifications.mended import AWAITS_REPLAY
from pm.intake.notifications.models import Notification
from pm.orders.models import EVENTS_WAIT_FOR, TRIGGERS, EventType, Order, OrderEvent
from pm.orders.search import number_keys
from pm.outbox.history.log import orders_found_by
from pm.reports.shop_causes import describe_unreadable
from pm.reports.wording import moment
from pm.stores.models import Source
from pm.text import search_key


def find_orders(number: str, source: Source | None = None) -> Sequence[Order]:
    """Returns the orders with that number, with or without a #, or else with that id in the shop."""
    ways: tuple[ColumnElement[bool], ...] = (
        Order.number_key == search_key(number),
        Order.number_key.in_(number_keys(number)),
        Order.external_id == number.strip(),
    )
    orders = select(Order).filter_by(source_id=source.id) if source else select(Order)
    found = (db.session.scalars(orders.where(way)).all() for way in ways)
    return sorted(next(filter(None, found), ()), key=lambda order: order.external_id)


def is_held(text: str) -> bool:
    """Whether a search for the text, without other filters, finds an order."""
    return db.session.scalar(select(Order.id).where(orders_found_by(text, most=1)).limit(1)) is not None


def describe_missing_order(external_id: str, sources: Collection[Source]) -> Iterator[str]:
    """Events name their order by the shop's id. They may arrive before it, and are kept after it is deleted."""
    by_id = {source.id: source for source in sources}
    is_named = or_(
        Notification.external_id == external_id.strip(), Notification.number_key.in_(number_keys(external_id))
    )
    unreadable = select(Notification).where(Notification.source_id.in_(by_id), AWAITS_REPLAY, is_named)
    for notification in db.session.scalars(unreadable.order_by(Notification.id.desc()).limit(3)).all():
        yield describe_unreadable(notification, by_id[notification.source_id])
    events = select(OrderEvent).where(OrderEvent.source_id.in_(by_id), OrderEvent.external_id == external_id.strip())
    latest = {event.source_id: event for event in sorted(db.session.scalars(events), key=_weight)}
    for source_id, event in latest.items():
        facts = {"source": by_id[source_id].name, "time": moment(event.received_at)}
        if _shows_the_order(event):
            yield _("%(source)s reported it on %(time)s. It was deleted when its retention period ended.", **facts)
        elif not event.applied_at and event.received_at > clock.now() - EVENTS_WAIT_FOR:
            yield _("%(source)s sent an event for it on %(time)s, which waits for the order itself.", **facts)
        else:
            yield _("%(source)s sent an event for it on %(time)s, but the order itself never came.", **facts)


def _shows_the_order(event: OrderEvent) -> bool:
    return event.applied_at is not None and event.type in (*TRIGGERS, EventType.UPDATED)


def _weight(event: OrderEvent) -> tuple[bool, int]:
    return _shows_the_order(event), event.id
