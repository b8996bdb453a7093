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
from pm.orders.schema import OrderSnapshot


def facts_of(order: Order, lines: Sequence[Line] | None = None) -> OrderFacts:
    """Pass the lines if the order was loaded without them."""
    return _facts(order.store_id, order, order.email, order.lines if lines is None else lines)


def facts_of_record(record: OrderRecord) -> OrderFacts:
    if not record.snapshot:
        return OrderFacts(record.store_id, None, [])
    return _facts(record.store_id, record.snapshot, record.snapshot.customer.email, record.lines)


def load_facts(order_ids: Iterable[int], *filters: ColumnElement[bool]) -> Iterator[tuple[Any, OrderFacts]]:
    """Yields each order's row with its facts, in the order of the ids."""
    for chunk in chunks(order_ids):
        rows = connection().execute(select(Order).where(Order.id.in_(chunk), *filters))
        orders: dict[int, Any] = {row.id: row for row in rows}
        lines = lines_of(list(orders))
        yield from ((orders[id], facts_of(orders[id], lines[id])) for id in chunk if id in orders)


def _facts(store_id: int, order: Order | OrderSnapshot, email: str, lines: Sequence[Line]) -> OrderFacts:
    return OrderFacts(
        store_id,
        order.customer_group,
        lines,
        total=order.total,
        currency=order.currency,
        country=order.country,
        region=order.region,
        channel=order.channel,
        attributes=order.attributes,
        email=email.strip(),
    )
