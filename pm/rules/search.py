"""Finds the stored orders that a rule covers. SQL narrows the candidates, and `Conditions.check` decides."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, exists, func, literal, null, select

from pm.catalogue.models import Product
from pm.extensions.database import connection
from pm.extensions.paging import chunks
from pm.matching.facts import OrderFacts
from pm.matching.matcher import Conditions, Match
from pm.orders.facts import load_facts
from pm.orders.models import Order, OrderLine, OrderState
from pm.rules.line_kinds import SKU_ABOVE, SOLD_LINES, KindReader, LineKind
from pm.rules.narrowing import Narrowing

_LATEST = 100
_MOST_LINES = 200
_ROWS_AT_ONCE = 5_000
_MOST_KINDS = 50_000  # with serial numbers, each line is a kind of its own


@dataclass(frozen=True)
class MatchedOrder:
    order: Row[*tuple[Any, ...]]  # the columns of Order
    facts: OrderFacts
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
                yield MatchedOrder(order, facts, matches)

    def candidates(self, most_lines: int) -> list[int] | None:
        """The ids of the orders that may be covered. None if more lines than that may match."""
        ids: list[int] = []
        for narrowed in Narrowing(self.conditions).filters():
            ids += connection().scalars(select(OrderLine.order_id).where(narrowed).limit(most_lines + 1 - len(ids)))
            if len(ids) > most_lines:
                return None
        return sorted(set(ids))

    def matching_lines(self, query: Select[*tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        """Runs a query built on SOLD_LINES. Yields its row for each line that matches, with the line's SKUs added."""
        conditions, width = self.conditions, len(query.selected_columns)
        # A fact that no condition asks for is left out, so that there are fewer kinds to check.
        store = Order.store_id if conditions.stores.ids else literal(0)
        group = Order.customer_group if conditions.customer_groups.names else null()
        reader = KindReader(conditions.when.fields, with_catalogue=conditions.skus.match_children)
        # So is the SKU above, since a line counts here only if it matches by itself.
        kind = (store, group, OrderLine.sku_key, OrderLine.parent_sku_key, func.substr(SKU_ABOVE, 1, 0))
        lines = query.add_columns(*kind, *reader.columns).where(*self._filters)
        checked: dict[tuple[Any, ...], list[str]] = {}
        for narrowed in Narrowing(conditions).filters():
            for rows in connection().execute(lines.where(narrowed)).partitions(_ROWS_AT_ONCE):
                if len(checked) > _MOST_KINDS:
                    checked.clear()
                new = list({row[width:] for row in rows}.difference(checked))
                checked.update(zip(new, map(self._matching_skus, reader.kinds(new)), strict=True))
                yield from ((*row[:width], skus) for row in rows if (skus := checked[row[width:]]))

    def newest_first(self, *filters: ColumnElement[bool]) -> Iterator[MatchedOrder]:
        """Yields the newest covered orders, a few hundred at most."""
        # A rule with many orders has one among the latest, and those of any other are quickly listed.
        latest = select(Order.id).order_by(Order.placed_at.desc(), Order.id.desc()).limit(_LATEST)
        yield from self.among(tried := connection().scalars(latest).all(), *filters)
        lines = self.matching_lines(SOLD_LINES.add_columns(Order.placed_at, Order.id).where(*filters))
        newest = dict.fromkeys(line[1] for line in heapq.nlargest(_MOST_LINES, (line[:2] for line in lines)))
        yield from self.among(order_id for order_id in newest if order_id not in tried)

    def _matching_skus(self, kind: LineKind) -> list[str]:
        """Empty only if such a line does not match."""
        facts = kind.facts()
        matches = self.conditions.check(facts, among=facts.candidates[-1:]).matches
        return (matches[0].skus or [""]) if matches else []

    def _with_fitting_sku(self, order_ids: Iterable[int]) -> Iterator[int]:
        """Reading only the SKUs is several times quicker than a check, and most orders are for other products."""
        skus, knows_parents = self.conditions.skus, select(exists().where(Product.parent_sku_key.is_not(None)))
        if skus.left_out or (skus.match_children and connection().scalar(knows_parents)):
            yield from order_ids
            return
        fits, keys = cache(skus.fits), select(OrderLine.order_id, OrderLine.sku_key, OrderLine.parent_sku_key)
        for chunk in chunks(order_ids):
            lines = connection().execute(keys.where(OrderLine.order_id.in_(chunk)))
            fitting = {order_id for order_id, sku, parent_sku in lines if fits(sku) or fits(parent_sku)}
            yield from filter(fitting.__contains__, chunk)
