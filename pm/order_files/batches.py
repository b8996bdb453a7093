"""Loads a checked file's orders, one batch in each transaction."""

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import select

from pm.extensions.database import connection
from pm.orders.identity import OrderIdentity, is_same_order
from pm.orders.loading import load_orders
from pm.orders.models import EventType, Order
from pm.orders.schema import OrderSnapshot


class PastOrder(BaseModel):
    snapshot: OrderSnapshot = Field(alias="view")  # the key in stored batches
    store_id: int
    closed_by: EventType | None
    has_id: bool  # if not, its number is used as its id


read_batch = TypeAdapter(list[PastOrder]).validate_json


def load_batch(source_id: int, orders: list[PastOrder]) -> int:
    """Returns how many of the orders were new. The caller commits."""
    _separate_equal_numbers(source_id, [order for order in orders if not order.has_id])
    return load_orders(source_id, [(order.snapshot, order.store_id, order.closed_by) for order in orders])


def _separate_equal_numbers(source_id: int, orders: list[PastOrder]) -> None:
    """Two stores may each have an order 1001, and only one of them can use that number as its id."""
    held = select(Order.external_id, Order.store_id, Order.email_key, Order.loaded).where(
        Order.source_id == source_id, Order.external_id.in_([order.snapshot.id for order in orders]), Order.loaded
    )
    holders = {row.external_id: OrderIdentity(*row) for row in connection().execute(held)}
    for order in orders:
        number, reported = order.snapshot.id, OrderIdentity.of(order.snapshot, order.store_id, loaded=True)
        if not is_same_order(number, holders.setdefault(number, reported), reported):
            order.snapshot.id = f"{number} (store {order.store_id})"
