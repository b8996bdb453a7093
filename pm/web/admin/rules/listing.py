"""The grid of rules, and its filters."""

from babel.units import format_unit
from flask_babel import get_locale
from flask_babel import lazy_gettext as _l
from sqlalchemy import func, select
from sqlalchemy.orm import defer
from wtforms import SearchField, SelectField

from pm.matching.conditions import WhenCondition
from pm.matching.index import PatternIndex
from pm.matching.patterns import fold, read_patterns
from pm.reports.wording import condition_wording
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.web.admin.rules import choices
from pm.web.filters import store_filter
from pm.web.forms import FilterForm, at_most
from pm.web.widgets.grid import Page, page_of

_EXCERPT = 400  # characters of a rule's SKUs, which may run to megabytes
_SHOWN_PATTERNS = 3
_SORTS = {"name": func.lower(Rule.name), "status": Rule.active, "created": Rule.created_at, "updated": Rule.updated_at}


class RuleFilters(FilterForm):
    q = SearchField(_l("Name or SKU"), [at_most(255)])
    status = SelectField(_l("Status"), choices={"": _l("All"), "on": _l("Active"), "off": _l("Off")})
    action = SelectField(_l("Action"), choices={"": _l("All"), **choices.TRIGGERS, "block": _l("Success block")})
    store = store_filter()


def rules_page(filters: RuleFilters) -> Page:
    query = select(Rule, Rule.id, func.substr(Rule.skus, 1, _EXCERPT).label("skus")).options(defer(Rule.skus))
    if wanted := filters.read():
        query = query.where(Rule.id.in_([rule.id for rule in rules_by_id().values() if _passes(rule, **wanted)]))
    return page_of(query, Rule.id, _SORTS, default="name")


def first_patterns(excerpt: str) -> list[str]:
    """Returns the first few patterns, and an ellipsis if there are more."""
    patterns = read_patterns(excerpt).patterns
    more = len(patterns) > _SHOWN_PATTERNS or len(excerpt) == _EXCERPT
    return patterns[:_SHOWN_PATTERNS] + ["…"] * more


def conditions_of(rule: Rule) -> str:
    return WhenCondition(rule.when).describe(condition_wording())


def delay_of(rule: Rule) -> str:
    amount, unit = choices.in_largest_unit(rule.delay_minutes)
    return format_unit(amount, f"duration-{unit.removesuffix('s')}", locale=get_locale())


def _passes(rule: Rule, q: str = "", status: str = "", action: str = "", store: str = "") -> bool:
    actions = {rule.trigger: rule.sends_email, "block": rule.shows_block}
    return (
        (not status or rule.active == (status == "on"))
        and (not action or actions.get(action, False))
        and (not store or rule.covers_store(int(store)))
        and (not q or mentions(rule, q))
    )


def mentions(rule: Rule, text: str) -> bool:
    """Whether the text is in the rule's name, code, SKUs or conditions, or is a SKU that its wildcards match."""
    if any(fold(text) in fold(each) for each in (rule.name, rule.code, rule.skus, conditions_of(rule))):
        return True
    return "*" in rule.skus and bool(PatternIndex([(rule.id, read_patterns(rule.skus).patterns)]).find(text))
