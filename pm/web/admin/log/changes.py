"""Resend and Cancel: for one email, for the ticked ones, and for all of a filter."""

from typing import Any

from flask import Blueprint, abort, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import EmailField

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox import actions
from pm.outbox.actions import Selection
from pm.outbox.admin_changes import next_recipient
from pm.outbox.models import Email
from pm.outbox.send_warnings import warnings_for
from pm.rules.ruleset import rules_by_id
from pm.stores.fields import check_address
from pm.web.access import requires, signed_in_user
from pm.web.admin.log.confirmation import asked_at
from pm.web.admin.log.filters import LogFilters
from pm.web.admin.log.reports import report_cancelled, report_resent
from pm.web.forms import Form, checked, is_confirmed, required
from pm.web.grid import PAGE_SIZE, selected_ids, url_with
from pm.web.navigation import back_url

blueprint = Blueprint("log_changes", __name__, url_prefix="/log")


class AddressForm(Form):
    address = EmailField(
        _l("Send to"),
        [required(_l("Enter an email address.")), checked(check_address)],
        description=_l("A corrected address is used for this email only. The history keeps the old one."),
    )


@blueprint.route("/<bigint:email_id>/resend", methods=["GET", "POST"])
@requires(Permission.LOG)
def resend_one(email_id: int) -> ResponseReturnValue:
    email = db.session.get(Email, email_id) or abort(404)
    usual, back = next_recipient(email), back_url(url_for("log.show", email_id=email_id))
    form = AddressForm(address=usual)
    if is_confirmed() and form.validate_on_submit():
        report_resent(actions.resend_one(email, form.data["address"], asked_at()))
        return redirect(back)
    warnings = warnings_for(rules_by_id().get(email.rule_id), email.order, usual)
    return render_template(
        "log/resend_one.html", email=email, form=form, warnings=warnings, back=back, asked_at=asked_at()
    )


@blueprint.post("/resend")
@requires(Permission.LOG)
def resend_selected() -> ResponseReturnValue:
    return _resend(*_ticked())


@blueprint.post("/cancel")
@requires(Permission.LOG)
def cancel_selected() -> ResponseReturnValue:
    return _cancel(*_ticked())


@blueprint.route("/resend-all", methods=["GET", "POST"])
@requires(Permission.LOG, Permission.MANAGE)
def resend_all() -> ResponseReturnValue:
    return _resend(*_filtered())


@blueprint.route("/cancel-all", methods=["GET", "POST"])
@requires(Permission.LOG)
def cancel_all() -> ResponseReturnValue:
    return _cancel(*_filtered())


def _ticked() -> tuple[Selection, dict[str, Any]]:
    """The emails, and what the question's page needs."""
    if not 0 < len(ids := selected_ids(bits=63)) <= PAGE_SIZE:
        raise UserError(_("Tick between 1 and %(most)d emails.", most=PAGE_SIZE))
    return Selection(Email.id.in_(ids), ids), {"ids": ids, "back": back_url(url_for("log.index"))}


def _filtered() -> tuple[Selection, dict[str, Any]]:
    filters = LogFilters()
    emails = Selection(filters.exactly(), audit_details={"filter": filters.for_audit()})
    return emails, {"filters": filters.in_words(), "back": url_with(url_for("log.index"), page=None)}


def _resend(emails: Selection, page: dict[str, Any]) -> ResponseReturnValue:
    if not is_confirmed():
        return render_template("log/resend.html", asked_at=asked_at(), counts=emails.forecast(), **page)
    report_resent(actions.resend(emails, asked_at()), len(emails.ticked))
    return redirect(page["back"])


def _cancel(emails: Selection, page: dict[str, Any]) -> ResponseReturnValue:
    if not is_confirmed():
        return render_template("log/cancel.html", asked_at=asked_at(), counts=emails.forecast(), **page)
    report_cancelled(actions.cancel(emails, asked_at(), signed_in_user().email), len(emails.ticked))
    return redirect(page["back"])
