"""Addresses that get no mail, and buyers who have opted out of a store's optional mail."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_babel import ngettext
from flask_wtf.file import FileField, FileRequired
from sqlalchemy import ColumnElement, or_, select
from wtforms import EmailField, SelectField, StringField

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.outbox import actions
from pm.outbox.suppression import IS_DOMAIN, Suppression, of_buyer, of_domain
from pm.stores.fields import check_address
from pm.stores.lookup import buyer_reference, stores_by_id
from pm.web.access import can, requires
from pm.web.filters.suppressions import SuppressionFilters, scopes, store_id_of
from pm.web.forms import Form, at_most, checked, required
from pm.web.forms.questions import confirm, is_confirmed, show_question
from pm.web.http.limits import MOST_OPT_OUTS, accepts
from pm.web.names import store_choices
from pm.web.navigation import back_url, done
from pm.web.widgets.grid import PAGE_SIZE, page_of, selected_ids

blueprint = Blueprint("suppressions", __name__, url_prefix="/suppressions")


class SuppressionForm(Form):
    address = EmailField(
        _l("Email address"),
        [required(_l("Enter an email address.")), checked(check_address)],
        description=_l("For every address of a domain, enter *@example.com."),
    )
    scope = SelectField(
        _l("Applies to"), choices=scopes, description=_l("All mail includes safety sheets and recalls.")
    )
    note = StringField(
        _l("Note"), [at_most(255)], description=_l("Optional. Tell your colleagues why this address gets no mail.")
    )


class ImportForm(Form):
    file = FileField(
        _l("File"),
        [FileRequired(_l("Choose a file."))],
        description=_l(
            "CSV or xlsx, with a column named email. Every address in it is opted out, so export only those who "
            "unsubscribed."
        ),
    )
    store = SelectField(_l("Store"), choices=lambda: {"": _("All stores")} | store_choices(), default="")


@blueprint.get("")
@requires(Permission.LOG)
def index() -> str:
    filters, sorts = SuppressionFilters(), {"address": Suppression.address, "since": Suppression.id}
    page = page_of(filters.query(), Suppression.id, sorts, default="-since")
    helpers = {"may_lift": _may_lift, "reference": buyer_reference}
    return render_template("suppressions/index.html", filters=filters, page=page, **helpers)


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.LOG)
def new() -> ResponseReturnValue:
    form = SuppressionForm()
    if form.validate_on_submit():
        with form.catching_errors():
            actions.add_suppression(form.data["address"], store_id_of(form.scope.data), form.note.data)
            return done(_("The address is on the list."), url_for(".index"))
    return render_template("suppressions/new.html", form=form)


@blueprint.route("/import", methods=["GET", "POST"])
@requires(Permission.LOG, Permission.MANAGE)
@accepts(50)
def import_file() -> str:
    form, loaded = ImportForm(), None
    if form.validate_on_submit():
        with form.catching_errors():
            file, store = form.file.data, stores_by_id()[int(form.store.data)] if form.store.data else None
            loaded = actions.import_opt_outs(file.stream, file.filename, store, MOST_OPT_OUTS)
    return render_template("suppressions/import.html", form=form, loaded=loaded)


@blueprint.route("/<bigint:suppression_id>/lift", methods=["GET", "POST"])
@requires(Permission.LOG)
def lift(suppression_id: int) -> ResponseReturnValue:
    entry = db.get_or_404(Suppression, suppression_id)
    if not _may_lift(entry):
        abort(403)
    question = _("Send to %(address)s again?", address=entry.address or buyer_reference(entry.buyer_key))
    consequence = _("Emails that were cancelled stay cancelled. You can resend them from the email log.")
    if entry.store_id:
        consequence = _("Lift an opt-out only if the buyer has asked for it.") + "\n" + consequence
    confirm(question, consequence, _("Lift"), url_for(".index"), danger=False)
    address = entry.address
    actions.lift_suppression(entry)
    if address and (left := _suppressed_as(address)):
        flash(_("This entry is lifted, but the one for %(address)s still stops all mail.", address=left), "warning")
    else:
        flash(_("The address can get email again."), "success")
    return redirect(back_url(url_for(".index")))


@blueprint.post("/lift")
@requires(Permission.LOG)
def lift_selected() -> ResponseReturnValue:
    return _lift_many(Suppression.id.in_(selected_ids(63)[:PAGE_SIZE]))


@blueprint.route("/lift-all", methods=["GET", "POST"])
@requires(Permission.LOG)
def lift_all() -> ResponseReturnValue:
    filters = SuppressionFilters()
    matching = filters.query().with_only_columns(Suppression.id).correlate(None)
    filters.require_valid()
    return _lift_many(Suppression.id.in_(matching))


def _lift_many(which: ColumnElement[bool]) -> ResponseReturnValue:
    count, newest = actions.forecast_lifting(which)
    back = back_url(url_for(".index"))
    if not count:
        flash(_("There is nothing to lift. Opt-outs are lifted one by one."), "warning")
        return redirect(back)
    if not is_confirmed():
        question = ngettext("Send to %(num)d address again?", "Send to %(num)d addresses again?", count)
        consequence = _("Emails that were cancelled stay cancelled. You can resend them from the email log.")
        consequence += "\n" + _("Buyers who opted out stay opted out.")
        if domains := db.session.scalars(
            select(Suppression.address).where(which, IS_DOMAIN).filter_by(store_id=None)
        ).all():
            consequence += "\n" + _("This includes whole domains: %(domains)s.", domains=", ".join(map(str, domains)))
        fields = [*(("ids", id) for id in selected_ids(63)), ("newest", newest)]
        show_question(question, consequence, _("Lift"), back, danger=False, fields=fields)
    lifted = actions.lift_suppressions(which, max(0, min(request.form.get("newest", 0, type=int), newest)))
    return done(ngettext("%(num)d suppression is lifted.", "%(num)d suppressions are lifted.", lifted), back)


def _suppressed_as(address: str) -> str | None:
    covering = select(Suppression.address).where(or_(of_buyer(address), of_domain(address)))
    return db.session.scalar(covering.filter_by(store_id=None).limit(1))


def _may_lift(entry: Suppression) -> bool:
    return entry.store_id is None or can(Permission.MANAGE)
