"""Chooses the stored order that a preview or Send Test shows."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, select

from pm import clock
from pm.extensions.database import db
from pm.orders.items import Item, snapshot
from pm.orders.models import Order
from pm.rules.models import Rule
from pm.rules.ruleset import RuleSet
from pm.rules.search import RuleSearch
from pm.stores.directory import stores_by_id

_RECENT = 100  # a rule that matches one of these needs no search through all orders


@dataclass(frozen=True)
class Sample:
    order: Order
    items: list[Item]


def sample_for(rule: Rule) -> Sample | None:
    """The newest matching order in the rule's stores, else their newest order with no items."""
    store_ids = list(filter(rule.covers_store, stores_by_id()))  # a deleted store's orders cannot be rendered
    if not (recent := db.session.scalars(_newest(store_ids).limit(_RECENT)).all()):
        return None
    condition = {"skus": rule.skus, "match_children": rule.match_children, "customer_groups": rule.customer_groups}
    search = RuleSearch(Rule(store_ids=store_ids, **condition))
    if found := next(search.among(order.id for order in recent), None) or search.most_recent():
        return Sample(db.session.get_one(Order, found.order.id), snapshot(found.order.id, found.matches))
    return Sample(recent[0], [])


def newest_order(store_ids: Collection[int], *conditions: ColumnElement[bool]) -> Order | None:
    return db.session.scalar(_newest(store_ids).where(*conditions).limit(1))


def sample_of(order: Order, rule: Rule) -> Sample:
    """With the items that the rule matches or, if there are none, with all of them."""
    matches = RuleSet([rule]).purchases(order.lines) or RuleSet([Rule(skus="*")]).purchases(order.lines)
    return Sample(order, snapshot(order.id, matches))


def blank_sample(store_id: int) -> Sample:
    """Lets a preview show the wording before the first order has come. Every variable of the order is empty."""
    texts = dict.fromkeys(("number", "email", "first_name", "last_name"), "")
    return Sample(Order(store_id=store_id, placed_at=clock.now(), attributes={}, **texts), [])


def _newest(store_ids: Collection[int]) -> Select[Order]:
    return select(Order).where(Order.store_id.in_(store_ids)).order_by(Order.placed_at.desc(), Order.id.desc())
