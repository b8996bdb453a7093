"""Finds the stored orders that a rule covers. SQL narrows the candidates, and `Conditions.check` decides."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, Row, Select, case, func, literal, null, select
from sqlalchemy.orm import aliased

from pm.extensions.database import connection
from pm.extensions.paging import chunks
from pm.matching.facts import OrderFacts
from pm.matching.matcher import Conditions, Match
from pm.matching.patterns import fold
from pm.orders.facts import load_facts
from pm.orders.models import Order, OrderLine, OrderState
from pm.orders.skus import SkuColumn, stored_keys

_LATEST = 100
_MOST_LINES = 200
_MAX_RANGES = 200  # past this many prefixes, one walk over all SKUs is quicker
_above = aliased(OrderLine)
_LINE_ABOVE = select(func.coalesce(_above.sku, "")).where(
    _above.order_id == OrderLine.order_id, _above.id == OrderLine.parent_id
)
# In a CASE, so that only the few lines that have a parent look for it.
SKU_ABOVE = case((OrderLine.parent_id.is_not(None), _LINE_ABOVE.scalar_subquery()))
SOLD_LINES = select().join_from(OrderLine, Order).where(OrderLine.live, Order.state == OrderState.OPEN)


@dataclass(slots=True)
class _BareLine:
    id: str
    sku: str | None
    parent_id: str | None = None
    parent_sku: str | None = None
    name: str = ""
    qty: float = 1
    qty_cancelled: float = 0
    qty_refunded: float = 0
    price: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    unit_attributes: dict[str, list[str]] = field(default_factory=dict)
    product_id: str | None = None
    brand: str | None = None
    categories: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


class LineKind(NamedTuple):
    """All that the conditions can tell about a sold line. Reports check each kind once, and not each line."""

    store_id: int
    customer_group: str | None
    sku: str
    parent_sku: str | None  # in the catalogue
    sku_above: str | None  # of the line that it is a part of: None without such a line, empty if that has no SKU

    def facts(self, parts: Iterable[str] = ()) -> OrderFacts:
        """An order with just such a line, and these SKUs as its parts."""
        lines = [_BareLine("own", self.sku, "above", self.parent_sku)]
        lines += (_BareLine(str(number), sku, "own") for number, sku in enumerate(parts))
        if self.sku_above is not None:
            lines.append(_BareLine("above", self.sku_above))
        return OrderFacts(self.store_id, self.customer_group, lines)


@dataclass(frozen=True)
class MatchedOrder:
    order: Row[*tuple[Any, ...]]  # the columns of Order
    matches: list[Match]


class RuleSearch:
    """Searches the open orders, whatever events they have had."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self._filters = [Order.store_id.in_(conditions.stores.ids)] if conditions.stores.ids else []

    def among(self, order_ids: Iterable[int], *filters: ColumnElement[bool]) -> Iterator[MatchedOrder]:
        """Yields those of these orders that are covered, in the order given."""
        candidates = self._with_fitting_sku(order_ids)
        for order, facts in load_facts(candidates, Order.state == OrderState.OPEN, *self._filters, *filters):
            if matches := self.conditions.check(facts).matches:
                yield MatchedOrder(order, matches)

    def matching_lines(self, query: Select[*tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        """Runs a query built on SOLD_LINES. Yields its row for each line that matches, with the SKU's key added."""
        conditions, width = self.conditions, len(query.selected_columns) + 1
        # A fact that no condition asks for is left out, so that there are fewer kinds to check.
        store = Order.store_id if conditions.stores.ids else literal(0)
        group = Order.customer_group if conditions.customer_groups.names else null()
        # So is the SKU above, since a line counts here only if it matches by itself.
        kind = (store, group, OrderLine.sku_key, OrderLine.parent_sku_key, func.substr(SKU_ABOVE, 1, 0))
        passes = cache(lambda values: bool(conditions.check(LineKind(*values).facts()).matches))
        for column in [OrderLine.sku_key, OrderLine.parent_sku_key][: 1 + conditions.skus.match_children]:
            lines = query.add_columns(column.label("key"), *kind).where(*self._filters)
            for chunk in chunks(sorted(filter(conditions.skus.fits, set(self.keys_to_try(column))))):
                rows = connection().execute(lines.where(column.in_(chunk)))
                yield from (row[:width] for row in rows if passes(row[width:]))

    def newest_first(self, *filters: ColumnElement[bool]) -> Iterator[MatchedOrder]:
        """Yields the newest covered orders, a few hundred at most."""
        # A rule with many orders has one among the latest, and those of any other are quickly listed.
        latest = select(Order.id).order_by(Order.placed_at.desc(), Order.id.desc()).limit(_LATEST)
        yield from self.among(tried := connection().scalars(latest).all(), *filters)
        lines = self.matching_lines(SOLD_LINES.add_columns(Order.placed_at, Order.id).where(*filters))
        newest = dict.fromkeys(line[1] for line in heapq.nlargest(_MOST_LINES, lines))
        yield from self.among(order_id for order_id in newest if order_id not in tried)

    def _with_fitting_sku(self, order_ids: Iterable[int]) -> Iterator[int]:
        """Reading only the SKUs is several times quicker than a check, and most orders are for other products."""
        fits = cache(self.conditions.skus.fits)
        skus = select(OrderLine.order_id, OrderLine.sku_key, OrderLine.parent_sku_key)
        for chunk in chunks(order_ids):
            lines = connection().execute(skus.where(OrderLine.order_id.in_(chunk)))
            fitting = {order_id for order_id, sku, parent_sku in lines if fits(sku) or fits(parent_sku)}
            yield from filter(fitting.__contains__, chunk)

    def keys_to_try(self, column: SkuColumn) -> Iterator[str]:
        """The stored SKUs that are worth trying the patterns on."""
        keys = [fold(pattern) for pattern in self.conditions.skus.patterns]
        prefixes = {key.partition("*")[0] for key in keys if "*" in key}
        if "" in prefixes or len(prefixes) > _MAX_RANGES:
            prefixes = {""}
        for prefix in prefixes:
            yield from stored_keys(column, prefix)
        for chunk in chunks(key for key in keys if "*" not in key):
            yield from cast(Iterable[str], connection().scalars(select(column).where(column.in_(chunk)).distinct()))
