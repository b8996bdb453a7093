"""Tries a rule, saved or not, on the stored orders. It queues nothing."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from sqlalchemy import Select, and_, null

from pm.matching.index import PatternIndex
from pm.orders.facts import load_facts
from pm.orders.models import EventOutcome, EventType, Order, OrderEvent, OrderLine, same_order
from pm.orders.schema import shipped_quantities
from pm.orders.skus import product_of, stored_keys
from pm.outbox.marketplaces import count_at_marketplaces
from pm.reports.nearest_skus import nearest_keys
from pm.rules.line_kinds import SOLD_LINES
from pm.rules.models import Rule
from pm.rules.search import RuleSearch

EXAMPLES = 5
MOST_HINTS = 50


class Hint(NamedTuple):
    """A SKU to suggest for a pattern that matched nothing."""

    sku: str  # the nearest that a stored order holds
    fits: bool  # the pattern matches it, so the rule's other conditions leave its orders out


@dataclass(frozen=True)
class Backtest:
    orders: int
    buyers: int
    marketplace_buyers: int  # of those
    awaiting_trigger: int  # further orders, which match but have not had the rule's trigger
    by_week: Counter[date]  # each by its Monday
    example_ids: list[int]  # the newest orders
    unmatched_patterns: list[str]
    hints: dict[str, Hint]  # for the first MOST_HINTS of them


def backtest(rule: Rule, timezone: tzinfo = UTC) -> Backtest:
    tally, patterns = _Tally(rule), rule.conditions.skus.patterns
    days = Counter(placed_at.astimezone(timezone).date() for placed_at, _buyer in tally.fired.values())
    by_week: Counter[date] = Counter()
    for day, orders in days.items():
        by_week[day - timedelta(days=day.weekday())] += orders
    index = PatternIndex((pattern, [pattern]) for pattern in patterns)
    matched = {pattern for key in tally.keys for pattern in index.find(key)}
    unmatched = [pattern for pattern in patterns if pattern not in matched]
    buyers = {buyer for _placed_at, buyer in tally.fired.values() if buyer}
    return Backtest(
        orders=len(tally.fired),
        buyers=len(buyers),
        marketplace_buyers=count_at_marketplaces(buyers),
        awaiting_trigger=len(tally.waiting - tally.fired.keys()),
        by_week=by_week,
        example_ids=heapq.nlargest(EXAMPLES, tally.fired, key=lambda order_id: (tally.fired[order_id][0], order_id)),
        unmatched_patterns=unmatched,
        hints=dict(_hints(unmatched[:MOST_HINTS])) if unmatched else {},
    )


class _Tally:
    """Reads each matching line once, with its order's events of the rule's trigger."""

    def __init__(self, rule: Rule) -> None:
        conditions = rule.conditions
        self.fired: dict[int, tuple[datetime, str]] = {}
        self.waiting: set[int] = set()
        self.keys: set[str] = set()
        # A shipment may name only the line above a part, so such orders are checked whole below.
        parts: dict[int, list[Collection[str]]] = {}
        for row in RuleSearch(conditions).matching_lines(_lines_with_triggers(rule)):
            order_id, placed_at, buyer, line_id, parent_id, triggered, shipment, skus = row
            self.keys.update(skus)
            shipped = None if shipment is None else shipped_quantities(shipment)
            if triggered and (shipped is None or line_id in shipped):
                self.fired[order_id] = (placed_at, buyer)
                continue
            self.waiting.add(order_id)
            if shipped and parent_id:
                parts.setdefault(order_id, []).append(shipped)
        for order, facts in load_facts(parts.keys() - self.fired.keys()):
            if any(conditions.check(replace(facts, shipped=line_ids)).matches for line_ids in parts[order.id]):
                self.fired[order.id] = (order.placed_at, order.email_key)


def _lines_with_triggers(rule: Rule) -> Select[*tuple[Any, ...]]:
    """A loaded order has no events, and counts as invoiced and shipped."""
    query = SOLD_LINES.add_columns(Order.id, Order.placed_at, Order.email_key, OrderLine.id, OrderLine.parent_id)
    if not rule.sends_email:
        return query.add_columns(OrderLine.live, null())
    stands = OrderEvent.outcome != EventOutcome.WITHDRAWN
    its_trigger = and_(same_order(OrderEvent), OrderEvent.type == rule.trigger, stands, ~Order.loaded)
    shipment = OrderEvent.details if rule.trigger == EventType.SHIPPED else null()
    query = query.outerjoin_from(Order, OrderEvent, its_trigger)
    return query.add_columns(Order.loaded | OrderEvent.type.is_not(None), shipment)


def _hints(patterns: list[str]) -> Iterator[tuple[str, Hint]]:
    columns = {key: column for column in (OrderLine.parent_sku_key, OrderLine.sku_key) for key in stored_keys(column)}
    index = PatternIndex((pattern, [pattern]) for pattern in patterns)
    fitting = {pattern: key for key in reversed(columns) for pattern in index.find(key)}
    nearest = nearest_keys([pattern for pattern in patterns if pattern not in fitting], columns)
    for pattern, key in (fitting | nearest).items():
        yield pattern, Hint(product_of(key, columns[key]).sku, fits=pattern in fitting)
