"""Chooses the stored order that a preview or Send Test shows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, exists, select

from pm import clock
from pm.errors import UserError
from pm.extensions.database import db
from pm.matching.conditions import StoreCondition
from pm.orders.facts import facts_of
from pm.orders.items import Item, matched_items
from pm.orders.models import EventOutcome, EventType, Order, OrderEvent, same_order
from pm.orders.schema import shipped_quantities
from pm.orders.search import number_keys
from pm.rules.chains import product_rule
from pm.rules.models import Rule
from pm.rules.search import RuleSearch
from pm.stores.lookup import stores_by_id


@dataclass(frozen=True)
class Sample:
    order: Order
    items: list[Item]
    event_ref: str | None = None  # of the invoice or shipment that fires the rule
    awaits_trigger: bool = False  # the rule needs an invoice or a shipment, and the order has none that fits


def sample_for(rule: Rule, store_ids: Sequence[int] = ()) -> Sample | None:
    """Returns the best matching order, or else the newest order with no items. `store_ids` replaces the rule's."""
    # Only existing stores, since a deleted store's orders cannot be rendered.
    store_ids = store_ids or list(filter(rule.covers_store, stores_by_id()))
    if sample := matching_sample(rule, store_ids):
        return sample
    return Sample(order, []) if (order := newest_order(store_ids)) else None


def matching_sample(rule: Rule, store_ids: Sequence[int], *filters: ColumnElement[bool]) -> Sample | None:
    """Returns the newest matching order, but prefers one that has had the rule's invoice or shipment."""
    search = RuleSearch(replace(product_rule(rule).conditions, stores=StoreCondition(store_ids)))

    def samples(*more: ColumnElement[bool]) -> Iterator[Sample]:
        return (
            sample_of(db.session.get_one(Order, each.order.id), rule) for each in search.newest_first(*filters, *more)
        )

    if _needs_event(rule):
        for sample in samples(exists().where(same_order(OrderEvent), _is_trigger_of(rule))):
            if not sample.awaits_trigger:
                return sample
    return next(samples(), None)


def numbered_sample(rule: Rule, number: str, store_ids: Sequence[int] = ()) -> Sample:
    """The order that the user has picked. If several have the number, one from these stores or the rule's wins."""
    store_ids = store_ids or list(filter(rule.covers_store, stores_by_id()))
    numbered = Order.number_key.in_(number_keys(number))
    if order := newest_order(store_ids, numbered) or newest_order(stores_by_id(), numbered):
        return sample_of(order, rule)
    raise UserError(_("There is no order %(number)s. Leave the field empty for the newest.", number=number[:80]))


def newest_order(store_ids: Collection[int], *conditions: ColumnElement[bool]) -> Order | None:
    query = select(Order).where(Order.store_id.in_(store_ids), *conditions)
    return db.session.scalar(query.order_by(Order.placed_at.desc(), Order.id.desc()).limit(1))


def sample_of(order: Order, rule: Rule) -> Sample:
    """Returns the order with the items that the rule's email would name, or with all its items if none matches."""
    facts, conditions = facts_of(order), product_rule(rule).conditions.unscoped()
    events = select(OrderEvent).filter_by(source_id=order.source_id, external_id=order.external_id)
    for event in db.session.scalars(events.where(_is_trigger_of(rule)).order_by(OrderEvent.id)).all():
        shipped = shipped_quantities(event.details)
        if matches := conditions.check(replace(facts, shipped=shipped)).matches:
            return Sample(order, matched_items(order.id, matches, shipped), event.ref)
    matches = conditions.check(facts).matches or Rule(skus="*").conditions.check(facts).matches
    return Sample(order, matched_items(order.id, matches), awaits_trigger=_needs_event(rule))


def blank_sample(store_id: int) -> Sample:
    """Lets a preview show the wording before the first order has come. Every variable of the order is empty."""
    texts = dict.fromkeys(("number", "email", "first_name", "last_name"), "")
    return Sample(Order(store_id=store_id, placed_at=clock.now(), attributes={}, **texts), [])


def _needs_event(rule: Rule) -> bool:
    return rule.sends_email and rule.trigger in (EventType.INVOICED, EventType.SHIPPED)


def _is_trigger_of(rule: Rule) -> ColumnElement[bool]:
    trigger = rule.trigger if rule.sends_email else EventType.PLACED
    return (OrderEvent.type == trigger) & (OrderEvent.outcome != EventOutcome.WITHDRAWN)
