"""Names as lists show them: two things of one name can be told apart, and a language's code is spelled out."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from babel import Locale
from flask_babel import get_locale
from sqlalchemy import select

from pm.content.models import Block, Template
from pm.extensions.database import db
from pm.extensions.language import known_locale
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import sources_by_code, stores_by_id


def distinct_names(things: Iterable[Any], by: str = "id") -> dict[Any, str]:
    """Returns each thing's name by its id, or by another attribute. A name that two things share gets their codes."""
    named = [(thing, " ".join(thing.name.casefold().split())) for thing in things]
    uses = Counter(name for _, name in named)
    return {getattr(each, by): each.name if uses[name] == 1 else f"{each.name} ({each.code})" for each, name in named}


def as_choices(names: dict[Any, str]) -> dict[str, str]:
    return {str(key): name for key, name in names.items()}


def store_names(by: str = "id") -> dict[Any, str]:
    return distinct_names(stores_by_id().values(), by)


def store_choices() -> dict[str, str]:
    return as_choices(store_names())


def source_names(by: str = "id") -> dict[Any, str]:
    return distinct_names(sources_by_code().values(), by)


def rule_names() -> dict[int, str]:
    return distinct_names(sorted(rules_by_id().values(), key=lambda rule: rule.name.casefold()))


def content_names(model: type[Template] | type[Block]) -> dict[int, str]:
    return distinct_names(db.session.execute(select(model.id, model.name, model.code).order_by(model.name, model.id)))


def language_label(code: str) -> str:
    """Such as `Ukrainian (uk)`, which shows someone who meant Britain what was understood."""
    locale = known_locale(code)
    return f"{Locale.parse(locale).get_display_name(get_locale())} ({locale})" if locale else code


FOR_PAGES = {each.__name__: each for each in (distinct_names, store_names, source_names, rule_names, language_label)}
