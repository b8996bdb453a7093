"""Makes the facts that rules check, from a stored or a posted order, with the catalogue's facts filled in."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, select

from pm.catalogue.lookup import filled_lines
from pm.extensions.database import connection
from pm.extensions.paging import chunks
from pm.matching.candidates import Line
from pm.matching.facts import OrderFacts
from pm.orders.lines import filled_lines_of
from pm.orders.models import Order
from pm.orders.record import OrderRecord
from pm.orders.schema import OrderSnapshot


def facts_of(order: Order, lines: Sequence[Line] | None = None) -> OrderFacts:
    """If the order was loaded without its lines, pass those of `filled_lines_of`."""
    lines = filled_lines(order.source_id, order.lines) if lines is None else lines
    return _facts(order.store_id, order, order.email, lines)


def facts_of_record(record: OrderRecord) -> OrderFacts:
    if not record.snapshot:
        return OrderFacts(record.store_id, None, [])
    lines = filled_lines(record.source_id, record.lines)
    return _facts(record.store_id, record.snapshot, record.snapshot.customer.email, lines)


def load_facts(order_ids: Iterable[int], *filters: ColumnElement[bool]) -> Iterator[tuple[Any, OrderFacts]]:
    """Yields each order's row with its facts, in the order of the ids."""
    for chunk in chunks(order_ids):
        rows = connection().execute(select(Order).where(Order.id.in_(chunk), *filters))
        orders: dict[int, Any] = {row.id: row for row in rows}
        lines = filled_lines_of(orders.values())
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
