"""Which rules' emails an admin can send for an order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pm.orders.facts import facts_of
from pm.orders.items import Item, matched_items
from pm.orders.models import TRIGGERS, EventOutcome, Order, OrderEvent, OrderState
from pm.orders.schema import shipped_quantities
from pm.rules.models import Rule
from pm.rules.ruleset import MatchErrors, active_rules


@dataclass(frozen=True)
class SendableEmail:
    rule: Rule
    items: list[Item]
    event: OrderEvent | None  # the rule's trigger, if one has arrived for these items


def sendable_for(order: Order, events: Sequence[OrderEvent]) -> dict[int, SendableEmail]:
    """By rule id: the active rules that match the order as it stands, whether or not their trigger has arrived."""
    sendables: dict[int, SendableEmail] = {}
    standing = [event for event in events if event.outcome != EventOutcome.WITHDRAWN]
    for trigger in TRIGGERS if order.state == OrderState.OPEN else ():
        for event in (*(each for each in standing if each.type == trigger), None):
            for sendable in _matching(order, trigger, event):
                sendables.setdefault(sendable.rule.id, sendable)
    return sendables


def _matching(order: Order, trigger: str, event: OrderEvent | None) -> Iterator[SendableEmail]:
    shipped, errors = shipped_quantities(event.details if event else None), MatchErrors(f"order {order.external_id}")
    for rule, matches in active_rules(trigger).match(replace(facts_of(order), shipped=shipped), errors).items():
        yield SendableEmail(rule, matched_items(order.id, matches, shipped), event)
