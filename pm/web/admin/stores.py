"""Stores: each storefront's language, currency, time zone and look."""

from collections.abc import Callable
from typing import Any

import wtforms
from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import (
    FieldList,
    FormField,
    HiddenField,
    SelectField,
    StringField,
    TextAreaField,
    URLField,
    ValidationError,
)

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.rendering.look import DEFAULT_BACKGROUND, DEFAULT_COLOUR, WHITE
from pm.rendering.look_preview import preview_look
from pm.setup.actions import delete_store, left_without_store, submit_store, with_variant_for
from pm.stores import fields
from pm.stores.definition import MAX_FOOTER_LENGTH, MAX_FOOTERS, StoreDefinition
from pm.stores.lookup import find_store, stores_by_id
from pm.stores.models import NO_STORE, Font, Store
from pm.web.access import requires
from pm.web.forms import Form, at_most, checked, required
from pm.web.forms.pictures import MEGABYTES_WITH_PICTURES, PictureField, upload_reply
from pm.web.forms.questions import confirm
from pm.web.http.limits import accepts
from pm.web.navigation import done
from pm.web.widgets.grid import page_of

blueprint = Blueprint("stores", __name__, url_prefix="/stores")


def _fonts() -> dict[str, str]:
    return {"": _("The reader's own")} | {font.value: font.title() for font in Font if font != Font.SYSTEM}


def _empty_for(default: str) -> Callable[[str | None], str]:
    """A set-up file may name the default, which the form offers as its empty choice."""
    return lambda value: value if value and value != default else ""


class FooterForm(wtforms.Form):
    locale = StringField(_l("Language"), [checked(fields.check_locale)], default="")
    text = TextAreaField(_l("Footer"), [at_most(MAX_FOOTER_LENGTH)], default="")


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
    colour = StringField(_l("Colour"), [checked(fields.check_colour)])
    header_colour = StringField(_l("Header's colour"), [checked(fields.check_colour)])
    background = StringField(_l("Background"), [checked(fields.check_colour)])
    font = SelectField(_l("Font"), choices=_fonts, filters=[_empty_for(Font.SYSTEM)])
    header_align = SelectField(
        _l("Header and footer"),
        choices=lambda: {"": _("Normal"), "center": _("Centred")},
        filters=[_empty_for("start")],
    )
    footer = TextAreaField(_l("Footer"), [at_most(MAX_FOOTER_LENGTH)])
    translations = FieldList(FormField(FooterForm), _l("Footers by language"), max_entries=MAX_FOOTERS)
    opened = HiddenField()  # the index of the footer that is being edited; empty for the main one

    def validate_translations(self, field: Any) -> None:
        taken = set()
        for place, row in enumerate(field):
            if (row.text.data or "").strip() and not row.locale.errors:
                if not row.locale.data or row.locale.data in taken:
                    row.locale.errors = [_("Enter a language that has no other footer.")]
                    field.errors.append(row.errors)
                taken.add(row.locale.data)
            if row.errors:
                self.opened.data = str(place)

    def values(self) -> dict[str, Any]:
        """For the store's definition. It leaves out invalid fields."""
        own = (field for field in self if field not in (self.translations, self.opened))
        rows = (row for row in self.translations if (row.text.data or "").strip() and not row.errors)
        footers = {row.locale.data: row.text.data for row in rows}
        return {field.name: field.data for field in own if field.data and not field.errors} | {"footers": footers}

    @property
    def opened_locale(self) -> str | None:
        locales = {str(place): row.locale.data for place, row in enumerate(self.translations) if not row.locale.errors}
        return locales.get(self.opened.data or "")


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
    store = None if store_id is None else db.get_or_404(Store, store_id)
    rows = [{"locale": locale, "text": text} for locale, text in (store.footers or {}).items()] if store else []
    form = StoreForm(obj=store, translations=rows) if store else NewStoreForm()
    if "add_footer" in request.form and len(form.translations) < MAX_FOOTERS:
        form.opened.data = str(len(form.translations))
        form.translations.append_entry()
    elif form.validate_on_submit():
        with form.catching_errors():
            submit_store(store, form.values())
            return done(_("The store is saved."), url_for(".index"))
    usual = {"colour": DEFAULT_COLOUR, "header_colour": WHITE, "background": DEFAULT_BACKGROUND}
    timezones = fields.timezone_names().values()
    return render_template("stores/edit.html", form=form, store=store, timezones=timezones, usual_colours=usual)


@blueprint.post("/preview")
@requires(Permission.CONFIG)
@accepts(MEGABYTES_WITH_PICTURES)
def preview() -> str:
    form = StoreForm()
    form.validate()
    draft = Store(id=NO_STORE, **StoreDefinition.parse(form.values() | {"code": "store"}).columns(Store))
    wrong = (field for field in form if field.errors and field.data and field is not form.translations)
    errors = [f"{field.label.text}: {field.errors[0]}" for field in wrong]
    mail = preview_look(draft, form.opened_locale or draft.locale)
    return render_template("stores/preview.html", mail=mail, errors=errors)


@blueprint.post("/logo")
@requires(Permission.CONFIG)
@accepts(MEGABYTES_WITH_PICTURES)
def logo() -> ResponseReturnValue:
    return upload_reply()


@blueprint.route("/<int:store_id>/delete", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def delete(store_id: int) -> ResponseReturnValue:
    store = db.get_or_404(Store, store_id)
    waiting = delete_store(store, dry_run=True)
    lines = [_("Its waiting emails are cancelled, and its own settings are deleted. This cannot be undone.")]
    if rules := left_without_store(store):
        lines += [_("These rules are for this store alone. They stay off until you give them another:")]
        lines += [f"• {rule.name}" for rule in rules]
    if contents := with_variant_for(store):
        lines += [_("These templates and blocks lose their variant for this store:")]
        lines += [f"• {content.name}" for content in contents]
    confirm(_("Delete %(name)s?", name=store.name), "\n".join(lines), _("Delete"), url_for(".index"), waiting)
    delete_store(store)
    return done(_("The store is deleted."), url_for(".index"))
