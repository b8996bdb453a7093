"""Tries a rule, saved or not, on the stored orders. It queues nothing."""

import heapq
from collections import Counter, defaultdict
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
from pm.rules.chains import chain_matches, chain_of, own_conditions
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
    reordered: int  # of the orders, those whose email a later order would have cancelled
    by_week: Counter[date]  # each by its Monday
    example_ids: list[int]  # the newest orders
    unmatched_patterns: list[str]
    hints: dict[str, Hint]  # for the first MOST_HINTS of them


def backtest(rule: Rule, timezone: tzinfo = UTC) -> Backtest:
    chain, patterns = chain_of(rule), rule.conditions.skus.patterns
    tally = _Tally(chain[0])
    if rule.after:
        tally.narrow_to(rule)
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
        reordered=_count_reordered(chain, tally) if rule.unless_reordered else 0,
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

    def narrow_to(self, follow_up: Rule) -> None:
        """Keeps the orders that also meet what the later rules of the chain ask."""
        asked = (own_conditions(each) for each in chain_of(follow_up)[1:])
        if all(each == own_conditions(Rule()) for each in asked):
            return
        orders = load_facts(self.fired.keys() | self.waiting)
        kept = {order.id: matches for order, facts in orders if (matches := chain_matches(follow_up, facts))}
        self.fired = {id: order for id, order in self.fired.items() if id in kept}
        self.waiting &= kept.keys()
        self.keys = {sku for matches in kept.values() for match in matches for sku in match.skus}


def _count_reordered(chain: list[Rule], tally: _Tally) -> int:
    """Goes by the orders' dates, as if the chain's trigger had come with the order and no email were held up."""
    queued = timedelta(minutes=sum(each.delay_minutes for each in chain[:-1]))
    due = queued + timedelta(minutes=chain[-1].delay_minutes)
    bought: dict[tuple[int, str], list[datetime]] = defaultdict(list)
    stores = {}
    new_orders = SOLD_LINES.add_columns(Order.id, Order.store_id, Order.email_key, Order.placed_at, Order.replaces)
    for rule in filter(lambda each: each.names_products, {chain[0], chain[-1]}):
        for order_id, store_id, buyer, at, replaces, _skus in RuleSearch(rule.conditions).matching_lines(new_orders):
            stores[order_id] = store_id
            if buyer and not replaces:
                bought[store_id, buyer].append(at)
    return sum(
        any(queued < at - placed_at <= due for at in bought.get((stores.get(order_id, 0), buyer), ()))
        for order_id, (placed_at, buyer) in tally.fired.items()
    )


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
