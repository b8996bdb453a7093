"""Chooses the stored order that a preview or Send Test shows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, select

from pm import clock
from pm.extensions.database import db
from pm.matching.conditions import StoreCondition
from pm.orders.facts import facts_of
from pm.orders.items import Item, matched_items
from pm.orders.models import Order
from pm.rules.models import Rule
from pm.rules.search import RuleSearch
from pm.stores.lookup import stores_by_id


@dataclass(frozen=True)
class Sample:
    order: Order
    items: list[Item]


def sample_for(rule: Rule, store_ids: Sequence[int] = ()) -> Sample | None:
    """Returns the newest matching order, or else the newest order with no items. `store_ids` replaces the rule's."""
    # Only existing stores, since a deleted store's orders cannot be rendered.
    store_ids = store_ids or list(filter(rule.covers_store, stores_by_id()))
    if found := RuleSearch(replace(rule.conditions, stores=StoreCondition(store_ids))).most_recent():
        return Sample(db.session.get_one(Order, found.order.id), matched_items(found.order.id, found.matches))
    return Sample(order, []) if (order := newest_order(store_ids)) else None


def newest_order(store_ids: Collection[int], *conditions: ColumnElement[bool]) -> Order | None:
    query = select(Order).where(Order.store_id.in_(store_ids), *conditions)
    return db.session.scalar(query.order_by(Order.placed_at.desc(), Order.id.desc()).limit(1))


def sample_of(order: Order, rule: Rule) -> Sample:
    """Returns the order with the items that the rule matches, or with all its items if none does."""
    facts, any_sku = facts_of(order), Rule(skus="*").conditions
    matches = rule.conditions.unscoped().check(facts).matches or any_sku.check(facts).matches
    return Sample(order, matched_items(order.id, matches))


def blank_sample(store_id: int) -> Sample:
    """Lets a preview show the wording before the first order has come. Every variable of the order is empty."""
    texts = dict.fromkeys(("number", "email", "first_name", "last_name"), "")
    return Sample(Order(store_id=store_id, placed_at=clock.now(), attributes={}, **texts), [])
