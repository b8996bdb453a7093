"""Past orders: upload a file, see how it was read, and load it."""

from datetime import datetime

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf.file import FileField, FileRequired
from sqlalchemy import select
from sqlalchemy.orm import defer, joinedload
from wtforms import RadioField, SelectField
from wtforms.validators import InputRequired

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db
from pm.order_files import actions
from pm.order_files.columns import COLUMNS
from pm.order_files.findings import Findings
from pm.order_files.models import Load
from pm.stores.lookup import source_named
from pm.web.access import requires
from pm.web.forms import Form
from pm.web.http.limits import accepts
from pm.web.names import source_names
from pm.web.widgets.grid import page_of

blueprint = Blueprint("loads", __name__, url_prefix="/past-orders")

MAX_MEGABYTES = 200

_ADDRESS_NAMES = {
    "company": _l("Company"),
    "street": _l("Street, or the whole address"),
    "house_number": _l("House number"),
    "street2": _l("Second line of the address"),
    "postcode": _l("Postcode"),
    "city": _l("Town"),
    "region": _l("State or province"),
    "phone": _l("Phone"),
}
COLUMN_NAMES = {
    "order": _l("Order number"),
    "email": _l("Email address"),
    "sku": _l("SKU"),
    "qty": _l("Quantity"),
    "name": _l("Product name"),
    "price": _l("Price"),
    "date": _l("Date"),
    "store": _l("Store"),
    "locale": _l("Language"),
    "first_name": _l("First name"),
    "last_name": _l("Last name"),
    "buyer_name": _l("Buyer's name"),
    "currency": _l("Currency"),
    "total": _l("Total"),
    "payment": _l("Whether it was refunded in full"),
    "status": _l("Status"),
    "cancelled": _l("Whether it was cancelled"),
    "id": _l("The shop's id of the order"),
    "country": _l("Destination country"),
    "billing_country": _l("Country, if there is no other"),
    "product_id": _l("The shop's id of the product"),
    "lot": _l("Lot"),
    "serial": _l("Serial number"),
    "recipient_name": _l("Recipient's name"),
    "recipient_first_name": _l("Recipient's first name"),
    "recipient_last_name": _l("Recipient's last name"),
    **_ADDRESS_NAMES,
    **{f"billing_{name}": _l("%(part)s (billing)", part=words) for name, words in _ADDRESS_NAMES.items()},
}


class UploadForm(Form):
    source = SelectField(
        _l("Source"), choices=lambda: source_names(by="code"), description=_l("The shop that took these orders.")
    )
    file = FileField(_l("File"), [FileRequired(_l("Choose a file."))])


class DateOrderForm(Form):
    date_order = RadioField(
        _l("What comes first in this file's dates?"),
        [InputRequired(_l("Choose one."))],
        choices={
            "dmy": _l("The day, as in 31/03/2026"),
            "mdy": _l("The month, as in 03/31/2026"),
            "ymd": _l("The year, as in 26/03/31"),
        },
    )


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.CONFIG)
@accepts(MAX_MEGABYTES)
def index() -> ResponseReturnValue:
    form = UploadForm()
    if form.validate_on_submit():
        with form.catching_errors():
            load = actions.upload(source_named(form.source.data), form.file.data.filename, form.file.data.stream)
            return redirect(url_for(".show", load_id=load.id))
    query = select(Load).options(joinedload(Load.source), defer(Load.findings), defer(Load.held_numbers))
    page = page_of(query, Load.id, {"uploaded": Load.id}, default="-uploaded")
    return render_template("loads/index.html", form=form, page=page, limit=MAX_MEGABYTES)


@blueprint.route("/<int:load_id>", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def show(load_id: int) -> ResponseReturnValue:
    load, form = db.get_or_404(Load, load_id), DateOrderForm()
    findings = Findings.model_validate(load.findings or {})
    if findings.asks_date_order and form.validate_on_submit():
        actions.choose_date_order(load, form.date_order.data)
        return redirect(url_for(".show", load_id=load_id))
    helps = {"names": COLUMN_NAMES, "moment": datetime.fromisoformat}
    return render_template("loads/show.html", load=load, findings=findings, form=form, **helps)


@blueprint.post("/<int:load_id>/columns")
@requires(Permission.CONFIG)
def columns(load_id: int) -> ResponseReturnValue:
    load = db.get_or_404(Load, load_id)
    headings = Findings.model_validate(load.findings or {}).headings
    chosen = {each: request.form[key] for at, each in enumerate(headings) if (key := f"column-{at}") in request.form}
    if not set(chosen.values()) <= {"", *COLUMNS}:
        abort(400)
    try:
        actions.choose_columns(load, chosen)
    except UserError as error:
        flash(str(error), "danger")
    return redirect(url_for(".show", load_id=load_id))


@blueprint.get("/<int:load_id>/progress")
@requires(Permission.CONFIG)
def progress(load_id: int) -> ResponseReturnValue:
    load = db.get_or_404(Load, load_id)
    return {"state": load.state, "percent": load.percent}


@blueprint.post("/<int:load_id>/start")
@requires(Permission.CONFIG)
def start(load_id: int) -> ResponseReturnValue:
    actions.start(db.get_or_404(Load, load_id))
    return redirect(url_for(".show", load_id=load_id))


@blueprint.post("/<int:load_id>/discard")
@requires(Permission.CONFIG)
def discard(load_id: int) -> ResponseReturnValue:
    if actions.discard(db.get_or_404(Load, load_id)):
        flash(_("The file is discarded."), "success")
    return redirect(url_for(".index"))
