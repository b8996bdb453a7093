"""The one search for a rule's stored orders. The matcher picks the SKUs, and the index leads to their orders."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

from sqlalchemy import ColumnElement, Row, Select, case, or_, select
from sqlalchemy.orm import aliased

from pm.extensions.database import connection
from pm.extensions.paging import chunks
from pm.matching.index import PatternIndex
from pm.matching.matcher import Match
from pm.matching.patterns import fold, read_patterns
from pm.orders.lines import lines_of
from pm.orders.models import Order, OrderLine, OrderState
from pm.orders.skus import SkuColumn, stored_keys
from pm.rules.models import Rule
from pm.rules.ruleset import RuleSet

_LATEST = 100
_MAX_RANGES = 200  # past this many prefixes, one walk over all SKUs is quicker
_above = aliased(OrderLine)
_LINE_ABOVE = select(_above.sku).where(_above.order_id == OrderLine.order_id, _above.id == OrderLine.parent_id)
_IS_TOP_LEVEL = or_(OrderLine.parent_id.is_(None), ~_LINE_ABOVE.exists())
# In a CASE, so that only the few lines that have a parent look for it.
SKU_ABOVE = case((OrderLine.parent_id.is_not(None), _LINE_ABOVE.scalar_subquery()))
SOLD_LINES = select().join_from(OrderLine, Order).where(OrderLine.live, Order.state == OrderState.OPEN)


@dataclass(frozen=True)
class MatchedOrder:
    order: Row[*tuple[Any, ...]]  # the columns of Order
    matches: list[Match]


class RuleSearch:
    """Over open orders, within the rule's scope, whatever their events. The rule need not be saved or active."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.rule_set = RuleSet([rule])
        self.patterns = read_patterns(rule.skus).patterns

    def among(self, order_ids: Iterable[int], *conditions: ColumnElement[bool]) -> Iterator[MatchedOrder]:
        """Those of these orders that match, in the order given."""
        for chunk in chunks(order_ids):
            query = select(Order).where(Order.id.in_(chunk), Order.state == OrderState.OPEN, *conditions)
            orders = {order.id: order for order in connection().execute(query) if self._in_scope(order)}
            lines = lines_of(list(orders))
            for order_id in filter(orders.__contains__, chunk):
                if matches := self.rule_set.purchases(lines[order_id]):
                    yield MatchedOrder(orders[order_id], matches)

    def matching_lines(self, query: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
        """Runs a query built on SOLD_LINES for the lines that match, each with the SKU's `key`. Builds no order."""
        if self.rule.store_ids:
            query = query.where(Order.store_id.in_(self.rule.store_ids))
        if not self.rule.match_children:
            query = query.where(_IS_TOP_LEVEL)
        index = PatternIndex([(0, self.patterns)])
        for column in [OrderLine.sku_key, OrderLine.parent_sku_key][: 1 + self.rule.match_children]:
            with_key = query.add_columns(column.label("key"), Order.customer_group)
            for chunk in chunks(sorted(filter(index.find, set(self._near(column))))):
                rows = connection().execute(with_key.where(column.in_(chunk)))
                every_group = not self.rule.customer_groups
                yield from rows if every_group else (row for row in rows if self.rule.covers_group(row.customer_group))

    def most_recent(self) -> MatchedOrder | None:
        # A rule with many orders has one among the latest, and those of any other are quickly listed.
        latest = select(Order.id).order_by(Order.placed_at.desc(), Order.id.desc()).limit(_LATEST)
        if found := next(self.among(connection().scalars(latest).all()), None):
            return found
        lines = self.matching_lines(SOLD_LINES.add_columns(Order.placed_at, Order.id))
        newest = max(((line.placed_at, line.id) for line in lines), default=None)
        return newest and next(self.among([newest[1]]), None)

    def _in_scope(self, order: Any) -> bool:
        return self.rule.covers_store(order.store_id) and self.rule.covers_group(order.customer_group)

    def _near(self, column: SkuColumn) -> Iterator[str]:
        """The stored SKUs that are worth trying the patterns on."""
        keys = [fold(pattern) for pattern in self.patterns]
        prefixes = {key.partition("*")[0] for key in keys if "*" in key}
        if "" in prefixes or len(prefixes) > _MAX_RANGES:
            prefixes = {""}
        for prefix in prefixes:
            yield from stored_keys(column, prefix)
        for chunk in chunks(key for key in keys if "*" not in key):
            yield from cast(Iterable[str], connection().scalars(select(column).where(column.in_(chunk)).distinct()))
