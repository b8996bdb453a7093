"""Trying the rule form as it stands: Send Test and the live preview."""

from typing import NamedTuple

from flask_babel import gettext as _

from pm.accounts.models import Permission
from pm.errors import UserError, blaming
from pm.rendering.samples import Sample, blank_sample, numbered_sample, sample_for
from pm.rules.models import Rule
from pm.sending.send_test import send_rule_test
from pm.stores.fields import check_address
from pm.stores.lookup import stores_by_id
from pm.web.access import can
from pm.web.admin.content.live_preview import LivePreview, show
from pm.web.admin.rules.drafts import Draft
from pm.web.admin.rules.form import RuleForm


class SentTest(NamedTuple):
    address: str
    sample: Sample
    reply: str


def preview_of(form: RuleForm) -> LivePreview:
    draft = Draft.of(form)
    store_id = next(filter(draft.rule.covers_store, stores_by_id()))
    try:
        sample = _sample(form, draft.rule) or blank_sample(store_id)
    except UserError as error:
        return LivePreview(blank_sample(store_id), problems=[str(error)])
    return show(draft.rule, sample, draft.template, draft.block)


def _sample(form: RuleForm, rule: Rule) -> Sample | None:
    number = (form.order_number.data or "").strip()
    return numbered_sample(rule, number) if number else sample_for(rule)


@blaming("test_address")
def send_test_of(form: RuleForm) -> SentTest:
    draft, address = Draft.of(form), form.test_address.data or ""
    if not address:
        raise UserError(_("Enter the address that should get the test."))
    check_address(address)
    if not draft.template:
        raise UserError(_("Switch on Send email first."))
    if not (sample := _sample(form, draft.rule)):
        raise UserError(_("Nothing was sent, since the rule's stores have no order yet. Place or load one first."))
    reply = send_rule_test(draft.rule, draft.template, sample, address, anonymous=not can(Permission.LOG))
    return SentTest(address, sample, reply)
