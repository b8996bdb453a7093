"""Stores: each storefront's language, currency, time zone and look."""

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import StringField, TextAreaField, URLField, ValidationError

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.setup.actions import delete_store, left_without_store, submit_store, with_variant_for
from pm.stores import fields
from pm.stores.lookup import find_store, stores_by_id
from pm.stores.models import Store
from pm.web.access import requires
from pm.web.forms import Form, at_most, checked, required
from pm.web.forms.pictures import MEGABYTES_WITH_PICTURES, PictureField
from pm.web.forms.questions import ask
from pm.web.http.limits import accepts
from pm.web.widgets.grid import page_of

blueprint = Blueprint("stores", __name__, url_prefix="/stores")


class StoreForm(Form):
    name = StringField(_l("Name"), [required(_l("Enter a name.")), at_most(255)], description=_l("Buyers see it."))
    locale = StringField(
        _l("Language"),
        [required(_l("Enter a language.")), checked(fields.check_locale)],
        default="en_US",
        description=_l("Such as de or de_DE."),
    )
    currency = StringField(
        _l("Currency"), [required(_l("Enter a currency.")), checked(fields.check_currency)], default="USD"
    )
    timezone = StringField(
        _l("Time zone"), [required(_l("Enter a time zone.")), checked(fields.check_timezone)], default="UTC"
    )
    url = URLField(_l("Shop's address"), [at_most(2000), checked(fields.check_url)])
    logo = PictureField(_l("Logo"))
    logo_url = URLField(
        _l("Logo's address"),
        [at_most(2000), checked(fields.check_url)],
        description=_l("Used if no picture is chosen."),
    )
    colour = StringField(_l("Colour"), [checked(fields.check_colour)], description=_l("Such as #1f5fbf."))
    footer = TextAreaField(_l("Footer"), [at_most(10_000)], description=_l("Plain text, such as your postal address."))


class NewStoreForm(StoreForm):
    code = StringField(
        _l("Code"),
        [required(_l("Enter a code.")), checked(fields.check_code)],
        description=_l("Orders and the set-up file refer to the store by this code, so it cannot be changed later."),
    )

    def validate_code(self, field: StringField) -> None:
        if find_store(field.data or ""):
            raise ValidationError(_("Another store has this code. Choose a different one."))
        checked(lambda code: fields.check_case(code, (store.code for store in stores_by_id().values())))(self, field)


@blueprint.get("")
@requires(Permission.CONFIG)
def index() -> str:
    page = page_of(select(Store), Store.id, {"name": Store.name, "code": Store.code}, default="name")
    return render_template("stores/index.html", page=page)


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<int:store_id>", methods=["GET", "POST"])
@requires(Permission.CONFIG)
@accepts(MEGABYTES_WITH_PICTURES)
def edit(store_id: int | None = None) -> ResponseReturnValue:
    store = None if store_id is None else db.session.get(Store, store_id) or abort(404)
    form = StoreForm(obj=store) if store else NewStoreForm()
    if form.validate_on_submit():
        with form.catching_errors():
            submit_store(store, {field.name: field.data for field in form if field.data})
            flash(_("The store is saved."), "success")
            return redirect(url_for(".index"))
    return render_template("stores/edit.html", form=form, store=store, timezones=fields.timezone_names().values())


@blueprint.route("/<int:store_id>/delete", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def delete(store_id: int) -> ResponseReturnValue:
    store = db.session.get(Store, store_id) or abort(404)
    waiting = delete_store(store, dry_run=True)
    lines = [_("Its waiting emails are cancelled, and its own settings are deleted. This cannot be undone.")]
    if rules := left_without_store(store):
        lines += [_("These rules are for this store alone. They stay off until you give them another:")]
        lines += [f"• {rule.name}" for rule in rules]
    if contents := with_variant_for(store):
        lines += [_("These templates and blocks lose their variant for this store:")]
        lines += [f"• {content.name}" for content in contents]
    if asking := ask(_("Delete %(name)s?", name=store.name), "\n".join(lines), _("Delete"), url_for(".index"), waiting):
        return asking
    delete_store(store)
    flash(_("The store is deleted."), "success")
    return redirect(url_for(".index"))
