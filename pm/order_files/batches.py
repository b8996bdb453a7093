"""Loads a checked file's orders, one batch in each transaction."""

from pydantic import BaseModel, Field, TypeAdapter

from pm.orders.identity import stand_in_id
from pm.orders.loading import load_orders
from pm.orders.models import EventType
from pm.orders.schema import OrderSnapshot


class PastOrder(BaseModel):
    snapshot: OrderSnapshot = Field(alias="view")  # the key in stored batches
    store_id: int
    closed_by: EventType | None
    has_id: bool  # if not, the snapshot has its number in the place of the id
    row: int = 0  # its first in the file


read_batch = TypeAdapter(list[PastOrder]).validate_json


def load_batch(source_id: int, orders: list[PastOrder]) -> list[PastOrder]:
    """Returns the orders that were already there. The caller commits."""
    for snapshot in (order.snapshot for order in orders if not order.has_id):
        snapshot.number = snapshot.number or snapshot.id
        snapshot.id = stand_in_id(snapshot.number)
    new = load_orders(source_id, [(order.snapshot, order.store_id, order.closed_by) for order in orders])
    return [order for order, is_new in zip(orders, new, strict=True) if not is_new]
