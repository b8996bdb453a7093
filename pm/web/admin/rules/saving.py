"""Saves the rule form, with the template or block that was written in it. The caller commits."""

from pm import clock
from pm.content.models import Block, Template
from pm.extensions.database import db
from pm.rules.checks import check_rule
from pm.rules.models import Attachment, Rule
from pm.web.admin.rules.drafts import Draft
from pm.web.admin.rules.form import RuleForm
from pm.web.editing import free_code


def save_rule(form: RuleForm, rule: Rule | None) -> Rule:
    draft = Draft.of(form)
    check_rule(draft.rule)
    if rule:
        form.claim(rule)
    else:
        rule = Rule(code=free_code(Rule, draft.rule.name))
    columns = form.columns()
    if draft.template:
        columns["template_id"] = _id_of(draft.template)
    if draft.block:
        columns["block_id"] = _id_of(draft.block)
    if draft.rule.sends_email and (attachments := _attachments(form, rule)) != rule.attachments:
        columns |= {"attachments": attachments, "updated_at": clock.now()}
    for name, value in columns.items():
        setattr(rule, name, value)
    db.session.add(rule)
    db.session.flush()
    return rule


def _id_of(content: Template | Block) -> int:
    if content not in db.session:
        content.code = free_code(type(content), content.name)
        db.session.add(content)
        db.session.flush()
    return content.id


def _attachments(form: RuleForm, rule: Rule) -> list[Attachment]:
    """Those that stay keep their rows, so that the audit trail shows only what changed."""
    saved = {(each.file_name, each.sha256): each for each in rule.attachments}
    return [saved.get((pdf["file_name"], pdf["sha256"])) or Attachment(**pdf) for pdf in form.attachments.data]
