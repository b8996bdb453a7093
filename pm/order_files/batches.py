"""Loads a checked file's orders, a batch to a transaction."""

from pydantic import BaseModel, TypeAdapter
from sqlalchemy import select

from pm.extensions.database import connection
from pm.orders.loading import load_orders
from pm.orders.models import EventType, Order
from pm.orders.schema import OrderView
from pm.text import search_key


class PastOrder(BaseModel):
    view: OrderView
    store_id: int
    closed_by: EventType | None
    has_id: bool  # else its number stands in for it


read_batch = TypeAdapter(list[PastOrder]).validate_json


def load_batch(source_id: int, orders: list[PastOrder]) -> int:
    """Gives how many were new. The caller commits."""
    _tell_namesakes_apart(source_id, [order for order in orders if not order.has_id])
    return load_orders(source_id, [(order.view, order.store_id, order.closed_by) for order in orders])


def _tell_namesakes_apart(source_id: int, orders: list[PastOrder]) -> None:
    """Two stores may each have an order 1001, and only one of them can have that for an id."""
    held = select(Order.shop_id, Order.store_id, Order.email_key).where(
        Order.source_id == source_id, Order.shop_id.in_([order.view.id for order in orders]), Order.loaded
    )
    holders = {shop_id: (store_id, email) for shop_id, store_id, email in connection().execute(held)}
    for order in orders:
        email = search_key(order.view.customer.email)
        holders_store, holders_email = holders.setdefault(order.view.id, (order.store_id, email))
        if holders_store != order.store_id and holders_email != email:
            order.view.id = f"{order.view.id} (store {order.store_id})"
