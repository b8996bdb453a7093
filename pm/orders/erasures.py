"""When a buyer was erased, so that a late report of their order is erased too."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.addresses import keys_in
from pm.extensions.cache import cached
from pm.extensions.database import connection
from pm.extensions.paging import chunks
from pm.orders.models import Erasure, EventType, Order, OrderEvent, same_order
from pm.orders.schema import OrderSnapshot
from pm.stores.lookup import buyer_keys


def buyer_erased_at(snapshot: OrderSnapshot) -> datetime | None:
    if not (erasures := _erasures()):
        return None
    keys = (key for address in keys_in(snapshot.customer.email) for key in buyer_keys(address))
    return max((erasures[key] for key in keys if key in erasures), default=None)


@cached("erasures")
def _erasures(session: Session) -> Mapping[str, datetime]:
    return dict(session.execute(select(Erasure.buyer_key, Erasure.erased_at)).all())


def erased_among(order_ids: Iterable[int]) -> set[int]:
    """The orders whose buyer was erased."""
    erased = select(Order.id).join(OrderEvent, same_order(OrderEvent)).where(OrderEvent.type == EventType.ERASED)
    return {id for chunk in chunks(order_ids) for id in connection().scalars(erased.where(Order.id.in_(chunk)))}
