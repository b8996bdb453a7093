"""A buyer's request to see or erase their data. The address is always posted, so that it enters no access log."""

from typing import Any

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from pydantic_core import to_json
from sqlalchemy import exists, select
from wtforms import StringField

from pm.accounts.models import Permission
from pm.addresses import address_key
from pm.extensions.database import db
from pm.orders.models import Order
from pm.privacy import actions
from pm.privacy.export import all_held_on
from pm.privacy.personal_data import PersonalData
from pm.stores.fields import check_address
from pm.stores.lookup import buyer_key, buyer_reference
from pm.web.access import requires
from pm.web.forms import Form, at_most, checked, required
from pm.web.forms.questions import confirm
from pm.web.localisation import number

blueprint = Blueprint("privacy", __name__, url_prefix="/privacy")

_KINDS = {
    "orders": _l("Orders"),
    "waiting_events": _l("Events that wait for their order"),
    "emails": _l("Emails"),
    "attempts": _l("Attempts to send"),
    "proofs": _l("Proofs"),
    "receipts": _l("Records of which emails the buyer got"),
    "suppressions": _l("Suppressions and opt-outs"),
    "payloads": _l("Stored notifications from the shop"),
    "unreadable_reports": _l("Reports that could not be read"),
    "uploads": _l("Orders in uploaded files"),
    "audit_entries": _l("Entries in the audit trail"),
}


def _check_buyer(text: str) -> str:
    """A mistyped address is a buyer's data too, if an order has it."""
    is_held = text.strip() and db.session.scalar(select(exists().where(Order.email_key == address_key(text))))
    return text if is_held else check_address(text)


class BuyerForm(Form):
    address = StringField(
        _l("Buyer's email address"), [required(_l("Enter an email address.")), at_most(255), checked(_check_buyer)]
    )

    @property
    def reference(self) -> str:
        return buyer_reference(buyer_key(self.data["address"]))


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.CONFIG, Permission.LOG)
def index() -> str:
    form = BuyerForm()
    held = all_held_on(form.data["address"]) if form.validate_on_submit() else None
    linked = PersonalData(form.data["address"]).linked_addresses() if held else []
    return render_template("privacy/index.html", form=form, held=held, linked=linked, kinds=_KINDS)


@blueprint.post("/export")
@requires(Permission.CONFIG, Permission.LOG)
def export() -> ResponseReturnValue:
    if not (form := BuyerForm()).validate_on_submit():
        return index()
    response = Response(to_json(actions.export(form.data["address"]), indent=2), mimetype="application/json")
    response.headers.set("Content-Disposition", "attachment", filename=f"buyer-{form.reference}.json")
    return response


@blueprint.post("/erase")
@requires(Permission.CONFIG, Permission.LOG)
def erase() -> ResponseReturnValue:
    if not (form := BuyerForm()).validate_on_submit():
        return index()
    forecast = actions.forecast_erasure(address := form.data["address"])
    question, linked = _("Erase %(address)s?", address=address), PersonalData(address).linked_addresses()
    page: dict[str, Any] = {"page": "privacy/erase.html", "fields": [("address", address)], "linked": linked}
    confirm(question, _in_words(forecast), _("Erase"), url_for(".index"), forecast.cancelled, **page)
    for each in (*(other for other in linked if other in request.form.getlist("also")), address):
        actions.erase(each)
    flash(
        _("The buyer's data is erased. The audit trail calls them %(reference)s.", reference=form.reference), "success"
    )
    return redirect(url_for(".index"))


def _in_words(forecast: actions.ErasureForecast) -> str:
    counts = {"orders": number(forecast.orders), "emails": number(forecast.emails)}
    lines = [
        _(
            "The address and the name are removed, also from the proof. Orders: %(orders)s. Emails: %(emails)s.",
            **counts,
        ),
        _("You can no longer tell this buyer of a recall. This cannot be undone."),
    ]
    if files := forecast.discarded_files:
        lines.append(_("These uploaded order files may contain this buyer, and are discarded:"))
    return "\n".join([*lines, *(f"• {name}" for name in files)])
