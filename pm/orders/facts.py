"""Makes the facts that rules check, from a stored or a posted order."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, select

from pm.extensions.database import connection
from pm.extensions.paging import chunks
from pm.matching.candidates import Line
from pm.matching.facts import OrderFacts
from pm.orders.lines import lines_of
from pm.orders.models import Order
from pm.orders.record import OrderRecord


def facts_of(order: Order, lines: Sequence[Line] | None = None) -> OrderFacts:
    """Pass the lines if the order was loaded without them."""
    return OrderFacts(order.store_id, order.customer_group, order.lines if lines is None else lines)


def facts_of_record(record: OrderRecord) -> OrderFacts:
    return OrderFacts(record.store_id, record.snapshot.customer_group if record.snapshot else None, record.lines)


def load_facts(order_ids: Iterable[int], *filters: ColumnElement[bool]) -> Iterator[tuple[Any, OrderFacts]]:
    """Yields each order's row with its facts, in the order of the ids."""
    for chunk in chunks(order_ids):
        rows = connection().execute(select(Order).where(Order.id.in_(chunk), *filters))
        orders: dict[int, Any] = {row.id: row for row in rows}
        lines = lines_of(list(orders))
        yield from ((orders[id], facts_of(orders[id], lines[id])) for id in chunk if id in orders)
