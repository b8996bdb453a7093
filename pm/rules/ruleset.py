"""Matches orders against rules: the active ones, from this process's cache, or any others, saved or not."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from pm.errors import UserError
from pm.extensions.cache import cached
from pm.matching.candidates import Line, candidates
from pm.matching.matcher import Match, Matcher, SkuCondition, SkuMatcher
from pm.orders.models import TRIGGERS
from pm.rules.models import Rule

logger = logging.getLogger("pm.matching")
SUCCESS_PAGE = "success page"


@dataclass
class MatchErrors:
    """Takes what goes wrong in matching one order, so that the rest of it can go on."""

    subject: str
    messages: list[str] = field(default_factory=list)

    def __call__(self, place: str, error: Exception) -> None:
        logger.error("Matching failed for %s, at %s", self.subject, place, exc_info=error)
        self.messages.append(f"{place}: {type(error).__name__}: {error}"[:500])


class RuleSet:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._unreadable: list[tuple[Rule, Exception]] = []
        conditions = {}
        for position, rule in enumerate(self.rules):
            try:
                conditions[position] = SkuCondition.read(rule.skus, rule.match_children)
            except Exception as error:
                self._unreadable.append((rule, error))
        self._matcher: Matcher = SkuMatcher(conditions)

    def match(
        self,
        lines: Sequence[Line],
        store_id: int,
        customer_group: str | None,
        errors: MatchErrors,
        shipped: Collection[str] | None = None,
    ) -> list[tuple[Rule, list[Match]]]:
        """The rules whose scope and patterns fit, in the order given, each with its matched purchases."""
        for rule, error in self._unreadable:
            errors(f"rule {rule.code}", error)
        found = []
        for position, matches in sorted(self._matcher.match(candidates(lines, shipped), errors).items()):
            rule = self.rules[position]
            try:
                if rule.covers_store(store_id) and rule.covers_group(customer_group):
                    found.append((rule, matches))
            except Exception as error:
                errors(f"rule {rule.code}", error)
        return found

    def purchases_by_rule(
        self, lines: Sequence[Line], shipped: Collection[str] | None = None
    ) -> dict[Rule, list[Match]]:
        """What the patterns of each rule match, whatever its scope."""
        matches = self._matcher.match(candidates(lines, shipped), MatchErrors("a stored order"))
        return {self.rules[position]: found for position, found in sorted(matches.items())}

    def purchases(self, lines: Sequence[Line], shipped: Collection[str] | None = None) -> list[Match]:
        """What the patterns of a set of one rule match, whatever its scope."""
        return self._matcher.match(candidates(lines, shipped), MatchErrors("one rule")).get(0, [])


def active_rules(use: str) -> RuleSet:
    """For a trigger, or for SUCCESS_PAGE."""
    return _active_rules()[use]


def rule_named(code: str) -> Rule:
    by_code = {rule.code: rule for rule in rules_by_id().values()}
    if code not in by_code:
        raise UserError(f"There is no rule {code}. The rules are: {', '.join(list(by_code)[:20]) or 'none'}.")
    return by_code[code]


@cached("rules")
def rules_by_id(session: Session) -> Mapping[int, Rule]:
    """All rules, detached and shared: only read them."""
    rules = session.scalars(select(Rule).options(selectinload(Rule.attachments)).order_by(Rule.id))
    return {rule.id: rule for rule in rules}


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
