"""What the rule form's lists offer."""

import json

from babel.dates import get_day_names
from flask_babel import get_locale
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import SelectChoice

from pm.accounts.models import Permission
from pm.content.models import Block, Template
from pm.content.starters import Starter, starters
from pm.documents.models import Document
from pm.extensions.database import db
from pm.orders.models import TRIGGERS as ORDER_TRIGGERS
from pm.reports.wording import EVENT_NAMES
from pm.rules.hours import WEEKDAYS
from pm.rules.models import EMAIL_SENT
from pm.rules.ruleset import rules_by_id
from pm.web.access import can
from pm.web.names import content_names, rule_names

NEW = "new"  # a template or block that is written in the rule form; `new-KEY` is a copy of that starter

TRIGGERS = {str(each): EVENT_NAMES[each] for each in (*ORDER_TRIGGERS, EMAIL_SENT)}
MINUTES_IN = {"minutes": 1, "hours": 60, "days": 24 * 60}
UNITS = {"minutes": _l("Minutes"), "hours": _l("Hours"), "days": _l("Days")}
REPEATS = {"always": _l("For every order"), "once": _l("Only once"), "days": _l("Once in a number of days")}
COPY_METHODS = {"bcc": _l("Blind copy (Bcc)"), "copy": _l("A separate email to each")}
TEXT_LANGUAGES = {"order": _l("The order's, else the store's"), "country": _l("The order's, else the destination's")}
FILES = {
    "auto": _l("Attach what fits, and link the rest"),
    "attached": _l("Always attach"),
    "links": _l("Always link"),
}
DOCUMENT_LANGUAGES = {"order": _l("The order's, else the store's"), "country": _l("Each of the destination's")}


def in_largest_unit(minutes: int) -> tuple[int, str]:
    unit = next(unit for unit, size in reversed(MINUTES_IN.items()) if (minutes or 1) % size == 0)
    return minutes // MINUTES_IN[unit], unit


def days() -> dict[str, str]:
    names = get_day_names(locale=get_locale())
    return {day: names[place] for place, day in enumerate(WEEKDAYS)}


def earlier_rules(follow_up_id: int | None = None) -> dict[str, str]:
    names = rule_names()
    others = {rule.code: names[id] for id, rule in rules_by_id().items() if id != follow_up_id and id in names}
    return {"": str(_("Choose a rule")), **others}


def templates() -> list[SelectChoice]:
    new = [
        SelectChoice(
            f"{NEW}-{key}",
            each.name,
            {"data-settings": json.dumps(each.settings)},
            _("New template"),
        )
        for key, each in starters().items()
    ]
    blank = SelectChoice(NEW, _("Blank"), optgroup=_("New template"))
    return _offered(Template, _("Choose a template"), [*new, blank])


def starter_of(choice: str) -> Starter | None:
    return starters().get(choice.removeprefix(f"{NEW}-")) if choice.startswith(NEW) else None


def blocks() -> list[SelectChoice]:
    return _offered(Block, _("Choose a block"), [SelectChoice(NEW, _("New block"))])


def document_kinds(chosen: list[str]) -> dict[str, str]:
    """The library's kinds and the starters'. A chosen one stays on offer after its last document has gone."""
    of_starters = (kind for each in starters().values() for kind in each.settings.get("document_kinds", ()))
    return {kind: kind for kind in sorted({*kinds_in_library(), *of_starters, *chosen})}


def kinds_in_library() -> set[str]:
    return set(db.session.scalars(select(Document.kind).distinct()))


def _offered(model: type[Template] | type[Block], prompt: str, new: list[SelectChoice]) -> list[SelectChoice]:
    saved = [SelectChoice(str(id), name) for id, name in content_names(model).items()]
    return [SelectChoice("", prompt), *saved, *(new if can(Permission.TEMPLATES) else ())]
