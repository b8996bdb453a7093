from typing import Any

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy import Text, cast, select

from pm.accounts.models import Permission
from pm.content.models import Block, Template
from pm.content.starters import starters
from pm.extensions.database import db
from pm.rules.actions import duplicate_rule
from pm.rules.checks import check_rule
from pm.rules.models import EMAIL_SENT, Rule
from pm.rules.ruleset import rules_by_id
from pm.setup.actions import count_waiting, submit_rule
from pm.stores.lookup import stores_by_id
from pm.text import storable
from pm.web.access import requires, signed_in_user
from pm.web.admin.content.variables import snippets
from pm.web.admin.first_steps import steps_to_a_test
from pm.web.admin.rules import choices, listing
from pm.web.admin.rules.attachments import read_ticket
from pm.web.admin.rules.drafts import Draft
from pm.web.admin.rules.figures import over_time
from pm.web.admin.rules.form import RuleForm
from pm.web.admin.rules.switches import report_waiting
from pm.web.admin.rules.timeline import timeline_of
from pm.web.admin.rules.try_out import preview_of, send_test_of
from pm.web.downloads import pdf_download
from pm.web.forms.editing import DELETED
from pm.web.http.limits import accepts
from pm.web.names import content_names

blueprint = Blueprint("rules", __name__, url_prefix="/rules")
FORM_MEGABYTES = 40  # the most PDFs and the most patterns together


@blueprint.get("")
@requires(Permission.MANAGE)
def index() -> str:
    if not rules_by_id():
        return render_template("rules/index.html", starters=starters())
    filters = listing.RuleFilters()
    words = {each.__name__: each for each in (listing.first_patterns, listing.delay_of, listing.conditions_of)}
    names = {"templates": content_names(Template), "blocks": content_names(Block), "earlier": choices.earlier_rules()}
    page = listing.rules_page(filters)
    return render_template("rules/index.html", filters=filters, page=page, stores=stores_by_id(), **words, **names)


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def new() -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(None)
    skus, template = (storable(request.args.get(name, "")) for name in ("skus", "template"))
    template_id = db.session.scalar(select(Template.id).filter_by(code=template))
    chosen = template if template.isdigit() else template_id or template
    settings = starter.settings if (starter := choices.starter_of(str(chosen))) else {}
    if db.session.scalar(select(Template.notice).where(cast(Template.id, Text) == str(chosen))):
        settings = starters()["recall"].settings
    rule = Rule(sends_email=True, match_children="match_children" in request.args)
    if after := storable(request.args.get("after", "")):
        settings = {
            "delay": 7,
            "delay_unit": "days",
            **settings,
            "trigger": EMAIL_SENT,
            "after": after,
            "optional": True,
        }
    return _page(RuleForm.showing(rule, skus=skus, template=chosen, **settings))


@blueprint.route("/<int:rule_id>", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def edit(rule_id: int) -> ResponseReturnValue:
    rule = db.session.get(Rule, rule_id)
    if request.method == "POST" and rule:
        return _submit(rule)
    if not rule:
        return _after_deletion()
    form = RuleForm.showing(rule)
    form.mark_seen(rule)
    beside_their_fields = [*form.sku_warnings, *form.when_warnings]
    return _page(form, rule, warnings=[each for each in check_rule(rule) if each not in beside_their_fields])


@blueprint.route("/<int:rule_id>/duplicate", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def duplicate(rule_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(None)
    rule = db.get_or_404(Rule, rule_id)
    return _page(RuleForm.showing(duplicate_rule(rule)), original=rule)


@blueprint.post("/preview")
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def preview() -> str:
    form = RuleForm()
    form.check()
    return render_template("rules/preview.html", form=form, showing=preview_of(form))


@blueprint.post("/pdfs")
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def upload() -> str:
    form = RuleForm()
    form.attachments.store_uploads()
    form.attachments.validate(form)
    return render_template("rules/attachments.html", form=form)


@blueprint.get("/pdfs/<ticket>")
@requires(Permission.MANAGE)
def pdf(ticket: str) -> Response:
    file = read_ticket(ticket) or abort(404)
    return pdf_download(file["file_name"], file["sha256"])


def _submit(rule: Rule | None) -> ResponseReturnValue:
    form, testing = RuleForm(), "send_test" in request.form
    form.attachments.store_uploads()
    form.attachments.stop_for_refused()
    if undone := form.undo_hidden_mistakes(rule or Rule()):
        labels = ", ".join(str(field.label.text) for field in undone)
        flash(_("Not valid, and so left as it was: %(fields)s", fields=labels), "warning")
    if form.check(testing):
        with form.catching_errors():
            return _page(form, rule, sent=send_test_of(form)) if testing else _save(form, rule)
    return _page(form, rule)


def _after_deletion() -> ResponseReturnValue:
    """Shows what was entered, and saves it as a new rule at the next press."""
    if (form := RuleForm()).seen == DELETED and request.method == "POST":
        return _submit(None)
    if not form.seen:
        abort(404)
    form.attachments.store_uploads()
    form.check()
    form.report_deleted()
    return _page(form)


def _save(form: RuleForm, rule: Rule | None) -> ResponseReturnValue:
    draft = Draft.to_save(form)
    if rule:
        form.claim(rule)
    changed = submit_rule(rule, draft.rule, draft.template, draft.block, form.cancel_waiting.data)
    (rule,) = changed.rules
    flash(_("The rule is saved and active.") if rule.active else _("The rule is saved. It is switched off."))
    if names := form.attachments.left_out:
        flash(_("Emails go without %(names)s, since the upload was refused.", names=", ".join(names)), "warning")
    report_waiting(changed)
    return redirect(url_for(".edit", rule_id=rule.id))


def _page(form: RuleForm, rule: Rule | None = None, **more: Any) -> str:
    if request.method != "POST":
        form.test_address.data = signed_in_user().email
    lacks = [step for step in steps_to_a_test() if not step.done]
    facts: dict[str, Any] = {"waiting": count_waiting([rule]) if rule else 0, "lacks": lacks}
    if rule:
        form.after.choices = choices.earlier_rules(rule.id)
        facts |= {"timeline": timeline_of(rule), "counted": over_time(rule), "delay_of": listing.delay_of}
    return render_template("rules/edit.html", form=form, rule=rule, snippets=snippets, **facts, **more)
