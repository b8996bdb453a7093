"""Switching rules on and off, and deleting them."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import ngettext

from pm.accounts.models import Permission
from pm.setup.actions import RulesChanged, delete_rules, switch_rules_off, switch_rules_on
from pm.web.access import requires
from pm.web.forms.questions import is_agreed
from pm.web.navigation import back_url, done, local_url
from pm.web.widgets.grid import selected_ids

blueprint = Blueprint("rule_switches", __name__, url_prefix="/rules")


@blueprint.post("/on")
@requires(Permission.MANAGE)
def on() -> ResponseReturnValue:
    rules = switch_rules_on(selected_ids()).rules
    return done(ngettext("%(num)s rule is switched on.", "%(num)s rules are switched on.", len(rules)), _grid_url())


@blueprint.post("/off")
@requires(Permission.MANAGE)
def off() -> ResponseReturnValue:
    ids, choice = selected_ids(), request.form.get("waiting")
    if not choice and (plan := switch_rules_off(ids, dry_run=True)).still_waiting:
        return render_template("rules/switch_off.html", rules=plan.rules, waiting=plan.still_waiting, back=_grid_url())
    changed = switch_rules_off(ids, cancel_waiting=choice == "cancel")
    flash(ngettext("%(num)s rule is switched off.", "%(num)s rules are switched off.", len(changed.rules)))
    report_waiting(changed)
    return redirect(_grid_url())


@blueprint.post("/delete")
@requires(Permission.MANAGE, Permission.MANAGE_DELETE)
def delete() -> ResponseReturnValue:
    plan = delete_rules(ids := selected_ids(), dry_run=True)
    if not is_agreed(count=plan.cancelled):
        links = {"back": _grid_url(), "came_from": back_url(_grid_url())}
        return render_template("rules/delete.html", rules=plan.rules, waiting=plan.cancelled, **links)
    changed = delete_rules(ids)
    flash(ngettext("%(num)s rule is deleted.", "%(num)s rules are deleted.", len(changed.rules)))
    report_waiting(changed)
    return redirect(_grid_url())


def report_waiting(changed: RulesChanged) -> None:
    if cancelled := changed.cancelled:
        flash(ngettext("%(num)s waiting email is cancelled.", "%(num)s waiting emails are cancelled.", cancelled))
    if left := changed.still_waiting:
        flash(ngettext("%(num)s waiting email will still go.", "%(num)s waiting emails will still go.", left), "info")


def _grid_url() -> str:
    return local_url(request.form.get("back")) or url_for("rules.index")
