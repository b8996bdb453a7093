"""Switching rules on and off, and deleting them."""

from collections.abc import Sequence

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext
from sqlalchemy import select

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.rules.models import Rule
from pm.setup.actions import delete_rule
from pm.web.access import requires
from pm.web.admin.rules.waiting import cancel_waiting, report_waiting, waiting_for
from pm.web.forms import is_confirmed
from pm.web.grid import selected_ids
from pm.web.navigation import back_url, local_url

blueprint = Blueprint("rule_switches", __name__, url_prefix="/rules")


@blueprint.post("/on")
@requires(Permission.MANAGE)
def on() -> ResponseReturnValue:
    rules = _selected()
    for rule in rules:
        rule.active = True
    db.session.commit()
    flash(ngettext("%(num)s rule is switched on.", "%(num)s rules are switched on.", len(rules)))
    return _back_to_grid()


@blueprint.post("/off")
@requires(Permission.MANAGE)
def off() -> ResponseReturnValue:
    rules, choice = _selected(), request.form.get("waiting")
    if not choice and (waiting := waiting_for(rules)):
        return render_template("rules/switch_off.html", rules=rules, waiting=waiting, back=_grid_url())
    for rule in rules:
        rule.active = False
    cancelled = cancel_waiting(rules) if choice == "cancel" else 0
    db.session.commit()
    flash(ngettext("%(num)s rule is switched off.", "%(num)s rules are switched off.", len(rules)))
    report_waiting(rules, cancelled)
    return _back_to_grid()


@blueprint.post("/delete")
@requires(Permission.MANAGE, Permission.MANAGE_DELETE)
def delete() -> ResponseReturnValue:
    rules = _selected()
    if not is_confirmed():
        page = {"rules": rules, "waiting": waiting_for(rules), "back": _grid_url(), "came_from": back_url(_grid_url())}
        return render_template("rules/delete.html", **page)
    cancelled = sum(map(delete_rule, rules))
    db.session.commit()
    flash(ngettext("%(num)s rule is deleted.", "%(num)s rules are deleted.", len(rules)))
    report_waiting([], cancelled)
    return _back_to_grid()


def _selected() -> Sequence[Rule]:
    lock([Rule.__tablename__])
    query = select(Rule).where(Rule.id.in_(selected_ids())).order_by(Rule.id).with_for_update()
    if rules := db.session.scalars(query).all():
        return rules
    raise UserError(_("Select at least one rule."))


def _grid_url() -> str:
    return local_url(request.form.get("back")) or url_for("rules.index")


def _back_to_grid() -> ResponseReturnValue:
    return redirect(_grid_url())
