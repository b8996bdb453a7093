"""The one search for a rule's stored orders. The index narrows them down, and the matcher has the last word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from sqlalchemy import ColumnElement, Row, and_, select
from sqlalchemy.orm import InstrumentedAttribute

from pm.extensions.database import connection
from pm.matching.candidates import Line
from pm.matching.index import PatternIndex
from pm.matching.matcher import Match
from pm.matching.patterns import fold, read_patterns
from pm.orders.models import Order, OrderLine, OrderState
from pm.rules.models import Rule
from pm.rules.ruleset import RuleSet

_CHUNK = 500
_MAX_RANGES = 200  # past this many prefixes, one walk over all SKUs is quicker
_LAST_CHARACTER = "\U0010ffff"
SkuColumn = InstrumentedAttribute[str | None]


@dataclass(frozen=True)
class Found:
    order: Row[*tuple[Any, ...]]  # the columns of Order
    lines: Sequence[Line]
    matches: list[Match]


class RuleSearch:
    """Over open orders, within the rule's scope, whatever their events. The rule need not be saved or active."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.rule_set = RuleSet([rule])
        self.patterns = read_patterns(rule.skus).patterns

    def sku_keys(self) -> dict[SkuColumn, list[str]]:
        """The stored SKUs that the patterns match, by the column that holds them."""
        index = PatternIndex([(0, self.patterns)])
        columns = [OrderLine.sku_key, OrderLine.parent_sku_key][: 1 + self.rule.match_children]
        return {column: [key for key in set(self._near(column)) if index.find(key)] for column in columns}

    def candidate_ids(self) -> list[int]:
        """Of the orders with a live line of a matching SKU, the last stored first."""
        ids: set[int] = set()
        for column, keys in self.sku_keys().items():
            for chunk in chunks(keys):
                ids.update(connection().scalars(select(OrderLine.order_id).where(column.in_(chunk), OrderLine.live)))
        return sorted(ids, reverse=True)

    def among(self, order_ids: Iterable[int], *conditions: ColumnElement[bool]) -> Iterator[Found]:
        """Those of these orders that match, in the order given."""
        for chunk in chunks(order_ids):
            query = select(Order).where(Order.id.in_(chunk), Order.state == OrderState.OPEN, *conditions)
            orders = {order.id: order for order in connection().execute(query) if self._in_scope(order)}
            lines = lines_of(list(orders))
            for order_id in filter(orders.__contains__, chunk):
                if matches := self.rule_set.purchases(lines[order_id]):
                    yield Found(orders[order_id], lines[order_id], matches)

    def most_recent(self) -> Found | None:
        dated: list[Any] = []
        for chunk in chunks(self.candidate_ids()):
            dated += connection().execute(select(Order.placed_at, Order.id).where(Order.id.in_(chunk)))
        return next(self.among(order.id for order in sorted(dated, reverse=True)), None)

    def _in_scope(self, order: Any) -> bool:
        return self.rule.covers_store(order.store_id) and self.rule.covers_group(order.customer_group)

    def _near(self, column: SkuColumn) -> Iterator[str]:
        keys = [fold(pattern) for pattern in self.patterns]
        prefixes = {key.partition("*")[0] for key in keys if "*" in key}
        if "" in prefixes or len(prefixes) > _MAX_RANGES:
            prefixes = {""}
        exact = [column.in_(chunk) for chunk in chunks(key for key in keys if "*" not in key)]
        for condition in (*exact, *(and_(column >= start, column < start + _LAST_CHARACTER) for start in prefixes)):
            yield from cast(Iterable[str], connection().scalars(select(column).where(condition).distinct()).all())


def lines_of(order_ids: Sequence[int]) -> dict[int, list[Line]]:
    """As plain rows, which the matcher reads several times faster than the ORM would make objects."""
    lines = defaultdict(list)
    query = select(OrderLine).where(OrderLine.order_id.in_(order_ids)).order_by(OrderLine.order_id, OrderLine.position)
    for row in connection().execute(query):
        lines[row.order_id].append(cast(Line, row))
    return lines


def chunks(values: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(values)
    return iter(lambda: list(islice(remaining, _CHUNK)), [])
