"""Follow-ups: rules that are triggered by another rule's email. A chain starts with a rule that an order triggers."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.errors import UserError
from pm.extensions.cache import cached
from pm.extensions.database import connection
from pm.matching.conditions import SkuCondition
from pm.matching.facts import OrderFacts
from pm.matching.matcher import Conditions, Match
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_code, rules_by_id

MAX_CHAIN_LENGTH = 50
_EVERY_LINE = SkuCondition("", match_children=True, left_out=True)


def chain_of(rule: Rule) -> list[Rule]:
    """From the first rule to this one, which may be unsaved."""
    chain, by_code = [rule], rules_by_code()
    while (earlier := by_code.get(chain[0].after or "")) and earlier not in chain:
        chain.insert(0, earlier)
    return chain


def followers_of(rule: Rule) -> Sequence[Rule]:
    """The rules that follow it directly, whether they are on or off."""
    return _followers().get(rule.code, ())


def product_rule(rule: Rule) -> Rule:
    """The rule itself or, for a follow-up that names no products, the nearest before it that does."""
    return next((each for each in reversed(chain_of(rule)) if each.names_products), rule)


def own_conditions(follow_up: Rule) -> Conditions:
    """What it asks beyond the earlier email. Without SKUs, every item of that email will do."""
    conditions = follow_up.conditions
    return conditions if conditions.skus.patterns else replace(conditions, skus=_EVERY_LINE)


def lines_kept(conditions: Conditions, facts: OrderFacts, line_ids: Collection[str]) -> set[str]:
    """Those of an earlier email's lines that meet the conditions, themselves or by one of their parts."""
    families = {each.line.id: list(each.family()) for each in facts.candidates if each.line.id in line_ids}
    result = conditions.check(facts, [part for family in families.values() for part in family])
    passing = set() if result.failed else set(result.lines)
    return {line_id for line_id, family in families.items() if passing.intersection(family)}


def chain_matches(rule: Rule, facts: OrderFacts) -> list[Match]:
    """The lines that the rule's email would name, once every earlier email of its chain has gone."""
    first, *follow_ups = chain_of(rule)
    matches = first.conditions.check(facts).matches
    for each in follow_ups:
        kept = lines_kept(own_conditions(each), facts, {match.line.id for match in matches})
        matches = [match for match in matches if match.line.id in kept]
    return matches


def chain_problems() -> dict[str, UserError]:
    """By each rule's code. Call it after a flush, whose lock on the cache's version makes other writers wait."""
    after = dict(connection().execute(select(Rule.code, Rule.after).order_by(Rule.id)).all())
    problems = {code: _problem(code, after) for code in after if after[code]}
    return {code: UserError(words, "email.after") for code, words in problems.items() if words}


def check_unfollowed(rules: Sequence[Rule]) -> None:
    """Refuses to delete rules that another follows, unless that one is deleted with them."""
    codes = [rule.code for rule in rules]
    left = select(Rule.name).where(Rule.after.in_(codes), Rule.code.not_in(codes)).order_by(Rule.id).limit(10)
    if names := ", ".join(connection().scalars(left)):
        raise UserError(_("Nothing was deleted. Delete or change these follow-ups first: %(names)s.", names=names))


def _problem(code: str, after: Mapping[str, str | None]) -> str | None:
    if after[code] not in after:
        return _("There is no rule %(code)s. Add it, or correct the code.", code=after[code])
    chain = [code]
    while (earlier := after.get(chain[-1])) and earlier not in chain[1:]:
        if earlier == code:
            return _("A rule cannot follow itself: %(chain)s.", chain=" → ".join([code, *reversed(chain)]))
        chain.append(earlier)
        if len(chain) > MAX_CHAIN_LENGTH:
            return _("A chain can have at most %(most)s rules.", most=MAX_CHAIN_LENGTH)
    return None


@cached("rules")
def _followers(_session: Session) -> Mapping[str, Sequence[Rule]]:
    followers = defaultdict(list)
    for rule in rules_by_id().values():
        if rule.after:
            followers[rule.after].append(rule)
    return dict(followers)
