"""The saved rules, cached in each process, and how an order is checked against many of them at once."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from pm.errors import UserError
from pm.extensions.cache import cached
from pm.matching.anchors import AnchorIndex
from pm.matching.candidates import Candidate, Line
from pm.matching.facts import OrderFacts
from pm.matching.fields import Subject
from pm.matching.index import PatternIndex
from pm.matching.matcher import CheckResult, Match
from pm.orders.models import TRIGGERS
from pm.rules.models import Rule

logger = logging.getLogger("pm.matching")
SUCCESS_PAGE = "success page"


@dataclass
class MatchErrors:
    """Logs and collects errors in matching one order, so that its other lines and rules are still checked."""

    subject: str
    messages: list[str] = field(default_factory=list)

    def __call__(self, place: str, error: Exception) -> None:
        logger.error("Matching failed for %s, at %s", self.subject, place, exc_info=error)
        self.messages.append(f"{place}: {type(error).__name__}: {error}"[:500])


class RuleSet:
    """Checks an order against many rules. One index of the values that they name says which are worth checking."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._conditions = [rule.conditions for rule in self.rules]
        self._index = AnchorIndex([conditions.tree for conditions in self._conditions])

    def match(self, order: OrderFacts, errors: MatchErrors) -> dict[Rule, list[Match]]:
        """The rules that cover the order, in the order given, each with its matches."""
        found = {}
        narrowed = _narrow(order, errors, lambda line: self._index.find(Subject(order, line, match_children=True)))
        for position, lines in sorted(narrowed.items()):
            try:
                if matches := self._conditions[position].check(order, lines).matches:
                    found[self.rules[position]] = matches
            except Exception as error:
                errors(f"rule {self.rules[position].code}", error)
        return found

    def check_all(self, order: OrderFacts, errors: MatchErrors) -> dict[Rule, CheckResult]:
        """Also checks the rules that cannot match, to learn why. So only their SKUs may narrow the lines."""
        lines = _narrow(order, errors, lambda line: self._skus.find(line.sku) | self._skus.find(line.parent_sku))
        return {
            rule: conditions.check(order, None if conditions.skus.left_out else lines[at])
            for at, (rule, conditions) in enumerate(zip(self.rules, self._conditions, strict=True))
        }

    @cached_property
    def _skus(self) -> PatternIndex[int]:
        return PatternIndex(enumerate(conditions.skus.patterns for conditions in self._conditions))


def _narrow(order: OrderFacts, errors: MatchErrors, find: Callable[[Line], set[int]]) -> dict[int, list[Candidate]]:
    """By each rule's position, the lines for which it was found."""
    lines = defaultdict(list)
    for candidate in order.candidates:
        try:
            for position in find(candidate.line):
                lines[position].append(candidate)
        except Exception as error:
            errors(f"line {candidate.line.id}", error)
    return lines


def active_rules(use: str) -> RuleSet:
    """Returns the active rules of a trigger, or of SUCCESS_PAGE."""
    return _active_rules()[use]


def rule_named(code: str) -> Rule:
    if code not in (by_code := rules_by_code()):
        raise UserError(f"There is no rule {code}. The rules are: {', '.join(list(by_code)[:20]) or 'none'}.")
    return by_code[code]


@cached("rules")
def rules_by_id(session: Session) -> Mapping[int, Rule]:
    """Returns all rules. Every thread shares them, so never change one."""
    rules = session.scalars(select(Rule).options(selectinload(Rule.attachments)).order_by(Rule.id))
    return {rule.id: rule for rule in rules}


@cached("rules")
def rules_by_code(_session: Session) -> Mapping[str, Rule]:
    return {rule.code: rule for rule in rules_by_id().values()}


@cached("rules")
def every_rule(_session: Session) -> RuleSet:
    return RuleSet(rules_by_id().values())


@cached("rules")
def _active_rules(_session: Session) -> Mapping[str, RuleSet]:
    active = [rule for rule in rules_by_id().values() if rule.active]
    by_trigger = {
        trigger.value: RuleSet(rule for rule in active if rule.sends_email and rule.trigger == trigger)
        for trigger in TRIGGERS
    }
    return by_trigger | {SUCCESS_PAGE: RuleSet(rule for rule in active if rule.shows_block)}
