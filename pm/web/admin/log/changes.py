"""Resend and Cancel: for one email, for the ticked ones, and for all of a filter."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import EmailField, HiddenField

from pm.accounts.models import Permission
from pm.addresses import address_key
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox.actions import Selection, cancel, forecast_cancel
from pm.outbox.by_hand.changes import next_recipient
from pm.outbox.by_hand.send_warnings import suppression_behind, warnings_for, warnings_for_several
from pm.outbox.history.diverted import owed_after_test_mode
from pm.outbox.models import Email, Status
from pm.outbox.repeats.forecast import foreseen_repeat
from pm.sending import actions
from pm.sending.forecast import forecast_resend, obstacles_to_resend
from pm.stores.fields import check_address
from pm.web.access import requires, signed_in_user
from pm.web.admin.log.results import report_cancelled, report_resent
from pm.web.filters.log import LogFilters
from pm.web.forms import Form, checked, required
from pm.web.forms.questions import asked_at, is_agreed
from pm.web.navigation import back_url
from pm.web.widgets.grid import PAGE_SIZE, selected_ids, url_with

blueprint = Blueprint("log_changes", __name__, url_prefix="/log")
blueprint.add_app_template_global(foreseen_repeat)


class AddressForm(Form):
    address = EmailField(
        _l("Send to"),
        [required(_l("Enter an email address.")), checked(check_address)],
        description=_l("A corrected address is used for this email only. The history keeps the old one."),
    )
    offered = HiddenField()  # the address that the page filled in

    @property
    def typed(self) -> str | None:
        """Only an address that the admin has changed is a correction."""
        address = self.address.data or ""
        return None if address_key(address) == address_key(self.offered.data or "") else address


@blueprint.route("/<bigint:email_id>/resend", methods=["GET", "POST"])
@requires(Permission.LOG)
def resend_one(email_id: int) -> ResponseReturnValue:
    email = db.get_or_404(Email, email_id)
    usual, back = next_recipient(email), back_url(url_for("log.show", email_id=email_id))
    form, obstacle = AddressForm(address=usual, offered=usual), obstacles_to_resend(Email.id == email_id).get(email_id)
    warnings = suppression_behind(obstacle, usual, email.store_id) + warnings_for(email.rule_id, email.store_id)
    if not is_agreed(count=0 if obstacle or form.typed else 1):
        form.offered.data, form.address.data = usual, form.typed or usual
    elif (obstacle and not form.typed) or form.validate_on_submit():
        report_resent(result := actions.resend_one(email, form.typed, asked_at()))
        if result.changed and not form.typed and form.offered.data != usual:
            flash(_("The order's address has changed since you were asked. The email goes to the new one."), "info")
        return redirect(back)
    facts = {"obstacle": obstacle, "warnings": warnings}
    return render_template("log/resend_one.html", email=email, form=form, back=back, asked_at=asked_at(), **facts)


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


@blueprint.route("/resend-diverted", methods=["GET", "POST"])
@requires(Permission.LOG, Permission.MANAGE)
def resend_diverted() -> ResponseReturnValue:
    emails = Selection(owed_after_test_mode(), audit_details={"filter": "diverted"})
    return _resend(emails, {"back": url_for("log.index"), "diverted": True}, forced=False)


@blueprint.app_template_global()
def has_diverted_mail_to_send() -> bool:
    return bool(forecast_resend(owed_after_test_mode(), forced=False, most=100).going)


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


def _resend(emails: Selection, page: dict[str, Any], forced: bool = True) -> ResponseReturnValue:
    which = emails.as_of(asked := asked_at())
    forecast, warnings = forecast_resend(which, forced), warnings_for_several(which)
    going = forecast.going.total()
    if not is_agreed(dict(forecast.left_out), count=going):
        return render_template("log/resend.html", asked_at=asked, forecast=forecast, warnings=warnings, **page)
    report_resent(actions.resend(emails, asked, forced), len(emails.ticked))
    return redirect(page["back"])


def _cancel(emails: Selection, page: dict[str, Any]) -> ResponseReturnValue:
    counts = forecast_cancel(emails.as_of(asked := asked_at()))
    if not is_agreed(count=counts.get(Status.PENDING, 0)):
        return render_template("log/cancel.html", asked_at=asked, counts=counts, **page)
    report_cancelled(cancel(emails, asked, signed_in_user().email), len(emails.ticked))
    return redirect(page["back"])
