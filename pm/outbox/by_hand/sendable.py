"""Which rules' emails an admin can send for an order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select

from pm.extensions.database import db
from pm.orders.facts import facts_of
from pm.orders.items import Item, matched_items
from pm.orders.models import TRIGGERS, EventOutcome, Order, OrderEvent, OrderState
from pm.orders.schema import shipped_quantities
from pm.outbox.history.models import LedgerEntry
from pm.rules.models import Rule
from pm.rules.ruleset import MatchErrors, active_rules


@dataclass(frozen=True)
class SendableEmail:
    rule: Rule
    items: list[Item]
    event: OrderEvent | None  # the rule's trigger, if one has arrived for these items


def events_of(order: Order) -> Sequence[OrderEvent]:
    events = select(OrderEvent).filter_by(source_id=order.source_id, external_id=order.external_id)
    return db.session.scalars(events.order_by(OrderEvent.received_at, OrderEvent.id)).all()


def sendable_for(order: Order, events: Sequence[OrderEvent]) -> dict[int, SendableEmail]:
    """By rule id: the active rules that match the order as it stands, whether or not their trigger has arrived."""
    sendables: dict[int, SendableEmail] = {}
    standing = [event for event in events if event.outcome != EventOutcome.WITHDRAWN]
    for trigger in TRIGGERS if order.state == OrderState.OPEN else ():
        for event in (*(each for each in standing if each.type == trigger), None):
            for sendable in _matching(order, trigger, event, MatchErrors(f"order {order.external_id}")):
                sendables.setdefault(sendable.rule.id, sendable)
    return sendables


def clear_mended_errors(order: Order) -> None:
    """Clears an event's matching error once every rule can be checked, and each that matches has its email."""
    entries = select(LedgerEntry.rule_id).filter_by(source_id=order.source_id, external_id=order.external_id)
    covered = set(db.session.scalars(entries))
    for event in (each for each in events_of(order) if each.error is not None):
        errors = MatchErrors(f"order {order.external_id}")
        matching = {each.rule.id for each in _matching(order, event.type, event, errors)}
        if not errors.messages and matching <= covered:
            event.error = None


def _matching(order: Order, trigger: str, event: OrderEvent | None, errors: MatchErrors) -> Iterator[SendableEmail]:
    shipped = shipped_quantities(event.details if event else None)
    for rule, matches in active_rules(trigger).match(replace(facts_of(order), shipped=shipped), errors).items():
        yield SendableEmail(rule, matched_items(order.id, matches, shipped), event)
