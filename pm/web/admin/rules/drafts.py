"""What the rule form describes, as objects that are not saved."""

from dataclasses import dataclass
from typing import Any, Self

from wtforms import Field

from pm.content.models import Block, Template
from pm.content.sections.compiling import compile_sections
from pm.content.sections.kinds import Paragraphs
from pm.errors import UserError
from pm.extensions.database import db
from pm.rules.models import Attachment, Rule
from pm.web.admin.rules.choices import starter_of
from pm.web.admin.rules.form import RuleForm, writes_new


@dataclass(frozen=True)
class Draft:
    rule: Rule
    template: Template | None  # a saved one, or one without an id that is written in the form
    block: Block | None

    @classmethod
    def of(cls, form: RuleForm) -> Self:
        """What buyers would get: an action that is off has no template or block."""
        draft = cls.to_save(form)
        rule = draft.rule
        return cls(rule, draft.template if rule.sends_email else None, draft.block if rule.shows_block else None)

    @classmethod
    def to_save(cls, form: RuleForm) -> Self:
        """Call `form.check` first. A field with an error counts as left empty."""
        rule = Rule(**form.columns(), attachments=[Attachment(**pdf) for pdf in form.attachments.data])
        template, block = _template(form), _block(form)
        rule.template_id, rule.block_id = (each.id if each else None for each in (template, block))
        return cls(rule, template, block)


def rule_from_request() -> Rule:
    """Returns the posted form's rule, even if it is incomplete. Raises only for errors in its conditions."""
    form = RuleForm()
    form.check()
    for field in (form.when, form.skus, form.store_ids, form.customer_groups, form.after):
        for error in field.errors:
            raise UserError(str(error), field.name)
    return Draft.of(form).rule


def _template(form: RuleForm) -> Template | None:
    if not form.has_template or form.template.errors:
        return None
    if starter := starter_of(form.template.data):
        return starter.draft(None if form.name.errors else form.name.data)
    if writes_new(form.template):
        return Template(name=form.name.data, subject=form.subject.data, **_one_section(form.body))
    return db.session.get(Template, int(form.template.data))


def _block(form: RuleForm) -> Block | None:
    if not form.has_block or form.block.errors:
        return None
    if writes_new(form.block):
        return Block(name=form.name.data, **_one_section(form.block_body))
    return db.session.get(Block, int(form.block.data))


def _one_section(text: Field) -> dict[str, Any]:
    """The columns of a template or block. A broken text is not compiled, so that the preview names its error."""
    section = Paragraphs.model_construct(type="text", id="text", text=text.data or "")
    body = section.text if text.errors else compile_sections([section])
    return {"sections": [section.model_dump()], "body": body, "variants": []}
