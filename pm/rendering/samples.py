"""Chooses the stored order that a preview or Send Test shows."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select

from pm import clock
from pm.extensions.database import db
from pm.orders.items import Item, matched_items
from pm.orders.models import Order
from pm.rules.models import Rule
from pm.rules.ruleset import RuleSet
from pm.rules.search import RuleSearch
from pm.stores.lookup import stores_by_id


@dataclass(frozen=True)
class Sample:
    order: Order
    items: list[Item]


def sample_for(rule: Rule) -> Sample | None:
    """The newest matching order in the rule's stores, else their newest order with no items."""
    store_ids = list(filter(rule.covers_store, stores_by_id()))  # a deleted store's orders cannot be rendered
    condition = {"skus": rule.skus, "match_children": rule.match_children, "customer_groups": rule.customer_groups}
    if found := RuleSearch(Rule(store_ids=store_ids, **condition)).most_recent():
        return Sample(db.session.get_one(Order, found.order.id), matched_items(found.order.id, found.matches))
    return Sample(order, []) if (order := newest_order(store_ids)) else None


def newest_order(store_ids: Collection[int], *conditions: ColumnElement[bool]) -> Order | None:
    query = select(Order).where(Order.store_id.in_(store_ids), *conditions)
    return db.session.scalar(query.order_by(Order.placed_at.desc(), Order.id.desc()).limit(1))


def sample_of(order: Order, rule: Rule) -> Sample:
    """With the items that the rule matches or, if there are none, with all of them."""
    matches = RuleSet([rule]).purchases(order.lines) or RuleSet([Rule(skus="*")]).purchases(order.lines)
    return Sample(order, matched_items(order.id, matches))


def blank_sample(store_id: int) -> Sample:
    """Lets a preview show the wording before the first order has come. Every variable of the order is empty."""
    texts = dict.fromkeys(("number", "email", "first_name", "last_name"), "")
    return Sample(Order(store_id=store_id, placed_at=clock.now(), attributes={}, **texts), [])
