"""A recall's buyers: find one, record an answer by phone, and mark units as corrected, singly or by file."""

from flask import Blueprint, Response, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf.file import FileField, FileRequired
from sqlalchemy import select
from wtforms import SelectField, StringField

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.mailings import rule_report
from pm.orders.models import Order
from pm.recalls import actions, buyers, corrections
from pm.recalls.models import Recall, RecallBuyer
from pm.rules.choices import choice_label
from pm.web.access import requires, signed_in_user
from pm.web.admin.recalls.lookup import counted_recall
from pm.web.downloads import csv_download
from pm.web.forms import FilterForm, Form
from pm.web.http.limits import accepts
from pm.web.navigation import done
from pm.web.widgets.grid import page_of

blueprint = Blueprint("recall_buyers", __name__, url_prefix="/recalls")

MAX_MEGABYTES, MAX_LISTED = 10, 1_000
_WORDS = {"label": choice_label, "status_of": buyers.status_of, "reason_of": buyers.reason_of}


class BuyerFilter(FilterForm):
    q = StringField(_l("Order number, address or name"))
    group = SelectField(
        _l("Show"),
        choices={
            "": _l("All buyers"),
            "to_contact": _l("Still to be contacted"),
            "posted": _l("Reached by post"),
            "unanswered": _l("No answer yet"),
            "to_correct": _l("Waiting for their remedy"),
            "corrected": _l("Corrected"),
        },
        default="",
    )


class CorrectionsForm(Form):
    file = FileField(_l("File"), [FileRequired(_l("Choose a file."))])


@blueprint.get("/<int:recall_id>/buyers")
@requires(Permission.LOG)
def index(recall_id: int) -> str:
    recall, form = counted_recall(recall_id), BuyerFilter()
    filters = form.read()
    conditions = [buyers.named(filters["q"])] if "q" in filters else []
    conditions += [buyers.GROUPS[filters["group"]]] if "group" in filters else []
    page = page_of(buyers.listed(recall_id).where(*conditions), RecallBuyer.id, {"id": RecallBuyer.id}, "id")
    return render_template("recalls/buyers.html", recall=recall, form=form, page=page, **_WORDS)


@blueprint.get("/<int:recall_id>/buyers/export")
@requires(Permission.MANAGE, Permission.LOG)
def export(recall_id: int) -> Response:
    actions.note_export(counted_recall(recall_id))
    rows = (list(row.values()) for row in rule_report.rows(recall_id))
    return csv_download(f"recall-{recall_id}-buyers.csv", rule_report.FIELDS, rows)


@blueprint.get("/buyers/<int:recall_buyer_id>")
@requires(Permission.LOG)
def show(recall_buyer_id: int) -> str:
    buyer = db.get_or_404(RecallBuyer, recall_buyer_id)
    numbers = select(Order.id, Order.number).where(Order.id.in_([line.order_id for line in buyer.lines]))
    return render_template(
        "recalls/buyer.html",
        recall=db.session.get_one(Recall, buyer.recall_id),
        buyer=buyer,
        row=db.session.execute(buyers.listed(buyer.recall_id).where(RecallBuyer.id == buyer.id)).one(),
        lines=list(zip(buyer.lines, buyers.items_of([buyer])[buyer.id], strict=True)),
        numbers={row.id: row.number for row in db.session.execute(numbers)},
        choices=actions.choices_of(buyer.recall_id),
        **_WORDS,
    )


@blueprint.post("/buyers/<int:recall_buyer_id>/answer")
@requires(Permission.MANAGE, Permission.LOG)
def answer(recall_buyer_id: int) -> ResponseReturnValue:
    actions.answer(db.get_or_404(RecallBuyer, recall_buyer_id), request.form.get("choice", ""), signed_in_user().email)
    return done(_("The answer is recorded."), url_for(".show", recall_buyer_id=recall_buyer_id))


@blueprint.post("/buyers/<int:recall_buyer_id>/correct")
@requires(Permission.MANAGE, Permission.LOG)
def correct(recall_buyer_id: int) -> ResponseReturnValue:
    buyer, units = db.get_or_404(RecallBuyer, recall_buyer_id), {}
    for line in buyer.lines:
        # A field that was left as it was shown must not undo what someone else has entered since.
        if request.form.get(f"units-{line.id}") != request.form.get(f"shown-{line.id}"):
            units[line.id] = request.form.get(f"units-{line.id}", -1, type=int)
    everything = {line.id: line.units for line in buyer.lines}
    actions.set_corrected(buyer, everything if "all" in request.form else units, signed_in_user().email)
    return done(_("The units are saved."), url_for(".show", recall_buyer_id=recall_buyer_id))


@blueprint.route("/<int:recall_id>/corrections", methods=["GET", "POST"])
@requires(Permission.MANAGE, Permission.LOG)
@accepts(MAX_MEGABYTES)
def upload(recall_id: int) -> str:
    recall, form, findings, left_out = counted_recall(recall_id), CorrectionsForm(), None, []
    if form.validate_on_submit():
        rows, findings = corrections.read_corrections(form.file.data.stream)
        if not findings.problems:
            outcomes = corrections.import_corrections(recall, form.file.data.filename, rows, signed_in_user().email)
            left_out = [outcome for outcome in outcomes if outcome.obstacle]
    limits = {"megabytes": MAX_MEGABYTES, "most_rows": corrections.MAX_ROWS, "most_listed": MAX_LISTED}
    values = {"recall": recall, "form": form, "findings": findings, "left_out": left_out}
    return render_template("recalls/corrections.html", **values, **limits)
