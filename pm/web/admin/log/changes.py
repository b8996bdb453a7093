"""Resend and Cancel: for one email, for the ticked ones, and for all of a filter."""

from collections.abc import Callable
from dataclasses import dataclass

from flask import Blueprint, abort, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import ColumnElement, and_, func, select
from wtforms import EmailField

from pm.accounts import audit
from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox import actions
from pm.outbox.actions import ActionResult
from pm.outbox.models import Email
from pm.rules.ruleset import rules_by_id
from pm.stores.fields import check_address
from pm.text import translatable
from pm.web.access import requires, signed_in_user
from pm.web.admin.log.confirmation import asked_at, warnings_for
from pm.web.admin.log.filters import LogFilters
from pm.web.admin.log.reports import report_cancelled, report_resent
from pm.web.forms import Form, checked, is_confirmed, required
from pm.web.grid import PAGE_SIZE, selected_ids, url_with
from pm.web.navigation import back_url

blueprint = Blueprint("log_changes", __name__, url_prefix="/log")


@dataclass(frozen=True)
class Action:
    done: str  # as the audit trail has it
    question: str
    apply: Callable[[ColumnElement[bool]], ActionResult]
    report: Callable[[ActionResult, int], None]


RESEND = Action(
    translatable("resent"), "log/resend.html", lambda which: actions.resend(which, asked_at()), report_resent
)
CANCEL = Action(
    translatable("cancelled"),
    "log/cancel.html",
    lambda which: actions.cancel_by_admin(which, signed_in_user().email),
    report_cancelled,
)


class AddressForm(Form):
    address = EmailField(
        _l("Send to"),
        [required(_l("Enter an email address.")), checked(check_address)],
        description=_l("A corrected address holds for this email only. The history keeps the old one."),
    )


@blueprint.route("/<bigint:email_id>/resend", methods=["GET", "POST"])
@requires(Permission.LOG)
def resend_one(email_id: int) -> ResponseReturnValue:
    email = db.session.get(Email, email_id) or abort(404)
    usual, back = actions.next_recipient(email), back_url(url_for("log.show", email_id=email_id))
    form = AddressForm(address=usual)
    if is_confirmed() and form.validate_on_submit():
        if form.address.data == usual:
            tally = RESEND.apply(Email.id == email_id)
        elif (tally := actions.resend_to(email, form.address.data or "", asked_at())).changed:
            audit.record(translatable("address corrected"), "emails", str(email_id))
        _record(RESEND, [email_id], tally)
        db.session.commit()
        report_resent(tally)
        return redirect(back)
    warnings = warnings_for(rules_by_id().get(email.rule_id), email.order, usual)
    return render_template(
        "log/resend_one.html", email=email, form=form, warnings=warnings, back=back, asked_at=asked_at()
    )


@blueprint.post("/resend")
@requires(Permission.LOG)
def resend_selected() -> ResponseReturnValue:
    return _for_selection(RESEND)


@blueprint.post("/cancel")
@requires(Permission.LOG)
def cancel_selected() -> ResponseReturnValue:
    return _for_selection(CANCEL)


@blueprint.route("/resend-all", methods=["GET", "POST"])
@requires(Permission.LOG, Permission.MANAGE)
def resend_all() -> ResponseReturnValue:
    return _for_filter(RESEND)


@blueprint.route("/cancel-all", methods=["GET", "POST"])
@requires(Permission.LOG)
def cancel_all() -> ResponseReturnValue:
    return _for_filter(CANCEL)


def _for_selection(action: Action) -> ResponseReturnValue:
    ids, back = selected_ids(bits=63), back_url(url_for("log.index"))
    if not 0 < len(ids) <= PAGE_SIZE:
        raise UserError(_("Tick between 1 and %(most)d emails.", most=PAGE_SIZE))
    if not is_confirmed():
        return _ask(action, Email.id.in_(ids), back=back, ids=ids)
    tally = action.apply(Email.id.in_(ids))
    _record(action, ids, tally)
    db.session.commit()
    action.report(tally, len(ids) - tally.total)
    return redirect(back)


def _for_filter(action: Action) -> ResponseReturnValue:
    filters, back = LogFilters(), url_with(url_for("log.index"), page=None)
    which = filters.exactly()
    if not is_confirmed():
        return _ask(action, which, back=back, filters=filters.in_words())
    total = ActionResult()
    for ids in actions.in_batches(and_(which, Email.created_at <= asked_at())):
        # The filter again, since a row may have left it after its id was read.
        total += (tally := action.apply(and_(Email.id.in_(ids), which.is_(True))))
        _record(action, ids, tally, filter=filters.for_audit())
    action.report(total, 0)
    return redirect(back)


def _ask(action: Action, which: ColumnElement[bool], **context: object) -> str:
    moment = asked_at()
    counts = dict(db.session.execute(select(Email.status, func.count()).where(which).group_by(Email.status)).all())
    return render_template(action.question, counts=counts, asked_at=moment, **context)


def _record(action: Action, ids: list[int], tally: ActionResult, **details: object) -> None:
    if tally.changed:
        subject = ", ".join(map(str, ids)) if len(ids) <= PAGE_SIZE else f"{min(ids)}–{max(ids)}"
        audit.record(action.done, "emails", subject, count=tally.changed, **details)
