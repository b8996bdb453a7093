from collections import defaultdict
from collections.abc import Collection
from itertools import chain
from typing import Any

from sqlalchemy import select

from pm.catalogue.lookup import ProductRef, fill, look_up
from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.orders.models import OrderLine

_LINES = select(OrderLine).where(one_of(OrderLine.order_id, "orders")).order_by(OrderLine.order_id, OrderLine.position)
_LIVE = select(OrderLine.order_id, OrderLine.id, OrderLine.sku).where(
    one_of(OrderLine.order_id, "orders"), OrderLine.live
)


def live_skus(order_ids: Collection[int]) -> dict[tuple[int, str], str | None]:
    """Of the lines that still stand, by the order's id and the line's."""
    rows = connection().execute(_LIVE, {"orders": list(order_ids)}).all()
    return {(order_id, line_id): sku for order_id, line_id, sku in rows}


def lines_of(order_ids: Collection[int]) -> dict[int, list[Any]]:
    """Returns the lines by order id, as plain rows: building ORM objects is several times slower."""
    lines = defaultdict(list)
    for row in connection().execute(_LINES, {"orders": list(order_ids)}).all() if order_ids else ():
        lines[row.order_id].append(row)
    return lines


def filled_lines_of(orders: Collection[Any]) -> dict[int, list[Any]]:
    """As `lines_of`, with the catalogue's facts filled in."""
    lines = lines_of([order.id for order in orders])
    refs = {order.id: [ProductRef.of(order.source_id, line) for line in lines[order.id]] for order in orders}
    found = look_up(chain.from_iterable(refs.values()))
    return {id: [fill(line, found[ref]) for line, ref in zip(lines[id], refs[id], strict=True)] for id in refs}
