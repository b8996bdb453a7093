"""Which rules send a buyer's personal link."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.content.models import Template
from pm.content.personal_links import asks_for_links
from pm.extensions.cache import cached
from pm.rules.models import Files, Rule
from pm.rules.ruleset import rules_by_id


def needs_links(rule: Rule, template: Template) -> bool:
    """Whether each email of this rule carries one."""
    return bool(rule.choices or (rule.files == Files.LINKS and rule.document_kinds)) or asks_for_links(template)


@cached("content")
def templates_by_id(session: Session) -> Mapping[int | None, Template]:
    return {template.id: template for template in session.scalars(select(Template))}


def rules_with_links() -> list[int]:
    """Those whose every email leads back to us: by a personal link, or by one to unsubscribe."""
    templates = templates_by_id()
    return [
        rule.id
        for rule in rules_by_id().values()
        if rule.sends_email
        if rule.optional or (rule.template_id in templates and needs_links(rule, templates[rule.template_id]))
    ]
