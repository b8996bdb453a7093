"""Loads a checked file's orders, a batch to a transaction."""

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import select

from pm.extensions.database import connection
from pm.orders.loading import load_orders
from pm.orders.models import EventType, Order
from pm.orders.schema import OrderSnapshot
from pm.text import search_key


class PastOrder(BaseModel):
    snapshot: OrderSnapshot = Field(alias="view")  # the key in stored batches
    store_id: int
    closed_by: EventType | None
    has_id: bool  # else its number stands in for it


read_batch = TypeAdapter(list[PastOrder]).validate_json


def load_batch(source_id: int, orders: list[PastOrder]) -> int:
    """Gives how many were new. The caller commits."""
    _separate_equal_numbers(source_id, [order for order in orders if not order.has_id])
    return load_orders(source_id, [(order.snapshot, order.store_id, order.closed_by) for order in orders])


def _separate_equal_numbers(source_id: int, orders: list[PastOrder]) -> None:
    """Two stores may each have an order 1001, and only one of them can have that for an id."""
    held = select(Order.external_id, Order.store_id, Order.email_key).where(
        Order.source_id == source_id, Order.external_id.in_([order.snapshot.id for order in orders]), Order.loaded
    )
    holders = {external_id: (store_id, email) for external_id, store_id, email in connection().execute(held)}
    for order in orders:
        email = search_key(order.snapshot.customer.email)
        holders_store, holders_email = holders.setdefault(order.snapshot.id, (order.store_id, email))
        if holders_store != order.store_id and holders_email != email:
            order.snapshot.id = f"{order.snapshot.id} (store {order.store_id})"
