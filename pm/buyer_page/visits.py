"""Which order a personal link opens, and whether it still does."""

from dataclasses import dataclass

from sqlalchemy import and_, or_, select

from pm.extensions.database import db
from pm.orders.identity import bare_number
from pm.orders.models import EventType, Order, OrderEvent
from pm.rendering.links import Link
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store


@dataclass(frozen=True)
class Visit:
    link: Link
    store: Store
    order: Order | None  # None until the order of a success page has reached us


def open_link(link: Link) -> Visit | None:
    """None once the link is revoked, the buyer erased, or the order or its store deleted."""
    order = _order_of(link)
    named: Order | Link = order or link
    store = stores_by_id().get(named.store_id)
    events = select(OrderEvent.type).filter_by(source_id=named.source_id, external_id=named.external_id)
    if order:
        has_ended = order.link_version > link.version or db.session.scalar(events.filter_by(type=EventType.ERASED))
    else:  # an order's events outlive it
        has_ended = link.order_id is not None or db.session.scalar(events.where(OrderEvent.applied_at.is_not(None)))
    return Visit(link, store, order) if store and not has_ended else None


def _order_of(link: Link) -> Order | None:
    """Two of three names must fit: a loaded order may get another shop's id, and a restore may give our id away."""
    by_shop = and_(Order.source_id == link.source_id, Order.external_id == link.external_id)
    for order in db.session.scalars(select(Order).where(or_(Order.id == link.order_id, by_shop))):
        same_shop_id = (order.source_id, order.external_id) == (link.source_id, link.external_id)
        same_id = link.order_id in (None, order.id)
        if same_id + same_shop_id + (bare_number(order.number) == bare_number(link.number)) >= 2:
            return order
    return None
