"""Which rules send a buyer's personal link."""

from pm.content.models import Template
from pm.content.personal_links import asks_for_links
from pm.rules.models import Rule


def needs_links(rule: Rule, template: Template) -> bool:
    """Whether each email of this rule carries one."""
    return asks_for_links(template)
