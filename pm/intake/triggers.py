"""Decides which rules a trigger fires again once its order has changed."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

from pm.matching.candidates import Line, live_line_ids
from pm.matching.facts import OrderFacts
from pm.matching.matcher import Match
from pm.matching.patterns import fold
from pm.orders.facts import facts_of_record
from pm.orders.models import TRIGGERS, EventOutcome, OrderState
from pm.orders.record import EventRecord, OrderRecord
from pm.orders.schema import shipped_quantities
from pm.orders.sold_as import is_same_name
from pm.rules.models import Rule

# A poll may tell more about an old line, such as its parent's SKU. Long after the trigger, that mails nobody.
LATE_FACTS_COUNT_FOR = timedelta(days=1)


@dataclass(frozen=True)
class EarlierOrder:
    """An order as it stood before an event."""

    facts: OrderFacts
    state: OrderState
    triggers: dict[tuple[str, str], OrderFacts]  # those that counted, each with what it was about

    @classmethod
    def of(cls, record: OrderRecord) -> Self:
        facts = facts_of_record(record)
        triggers = {
            key: facts_for(event, facts)
            for key, event in sorted(record.events.items(), key=lambda pair: pair[1].received_at)
            if event.type in TRIGGERS and event.outcome == EventOutcome.COUNTED
        }
        return cls(facts, record.state, triggers)

    def is_restored(self, record: OrderRecord) -> bool:
        """Whether the order is open again, or has a line that did not count before."""
        reopened = self.state != OrderState.OPEN and record.state == OrderState.OPEN
        return reopened or bool(_products(facts_of_record(record)) - _products(self.facts))

    def fires(self, rule: Rule, matches: list[Match], trigger: EventRecord, facts: OrderFacts, now: datetime) -> bool:
        """A new product meets today's rules. An old line meets only a rule that its trigger met too."""
        if self._has_new_product(matches, facts):
            return True
        earlier, applied_at = self.triggers[trigger.type, trigger.ref], trigger.applied_at or now
        if rule.updated_at > applied_at or rule.conditions.check(earlier).matches:
            return False
        counted = {each.line.id for each in earlier.candidates}
        known = {line.id for line in earlier.lines}
        is_back = any(match.line.id in known - counted for match in matches)
        return is_back or now - applied_at < LATE_FACTS_COUNT_FOR

    def _has_new_product(self, matches: list[Match], facts: OrderFacts) -> bool:
        old = {line.id: line for line in self.facts.lines}
        regrouped = {line.parent_id for line in facts.lines if line.id in old} - old.keys()  # old parts, new bundle
        # Some shops number an order's lines anew with each edit. A product that has only changed its line is not new.
        moved = {sku for _, sku in _products(self.facts) - {(line.id, fold(line.sku)) for line in facts.lines} if sku}
        return any(
            _is_another_product(line, old.get(line.id)) and line.id not in regrouped and fold(line.sku) not in moved
            for line, _ in matches
        )


def facts_for(trigger: EventRecord, facts: OrderFacts) -> OrderFacts:
    return replace(facts, shipped=shipped_quantities(trigger.details))


def _is_another_product(line: Line, old: Line | None) -> bool:
    if not old:
        return True
    # A product that was sold without a SKU is still the same once the merchant has given it one.
    return fold(line.sku) != fold(old.sku) if old.sku else not is_same_name(line.name, old.name)


def _products(facts: OrderFacts) -> set[tuple[str, str]]:
    live = live_line_ids(facts.lines)
    return {(line.id, fold(line.sku)) for line in facts.lines if line.id in live}
