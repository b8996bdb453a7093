"""The guided form for a recall notice. It shows one language at a time."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import BooleanField, StringField, TextAreaField

from pm.accounts.models import Permission
from pm.content.models import Content, Template
from pm.content.notices import MAX_LENGTH, Notice, NoticeText
from pm.errors import UserError
from pm.extensions.database import db
from pm.setup.actions import submit_content
from pm.stores.fields import check_locale
from pm.stores.lookup import base_url, stores_by_id
from pm.web.access import requires
from pm.web.forms import Form, at_most, checked, required
from pm.web.forms.pictures import MEGABYTES_WITH_PICTURES, PictureField
from pm.web.forms.questions import confirm
from pm.web.http.limits import accepts

blueprint = Blueprint("notices", __name__, url_prefix="/notices")

_NEEDED, _NOT_LONG = required(_l("Fill this in. The regulation asks for it.")), at_most(MAX_LENGTH)


class NoticeForm(Form):
    name = StringField(
        _l("Name"), [required(_l("Enter a name.")), at_most(255)], description=_l("Only you and your team see it.")
    )
    locale = StringField(
        _l("Language"),
        [required(_l("Enter a language.")), checked(check_locale)],
        description=_l("Such as de or de_DE."),
    )
    headline = StringField(
        _l("Headline"), [at_most(255)], description=_l("Leave it empty for the regulation's “Product safety recall”.")
    )
    product = StringField(_l("Product"), [_NEEDED, at_most(255)])
    brand = StringField(_l("Brand"), [_NEEDED, at_most(255)])
    picture = PictureField(_l("Picture of the product"))
    identifiers = TextAreaField(
        _l("Batch or serial numbers"), [_NEEDED, _NOT_LONG], description=_l("Say where on the product they are.")
    )
    label_picture = PictureField(_l("Picture of where the number is"))
    sold = TextAreaField(_l("When and where it was sold"), [_NOT_LONG], description=_l("And by whom, if you know."))
    hazard = TextAreaField(
        _l("Why it is dangerous"),
        [_NEEDED, _NOT_LONG],
        description=_l("Say plainly what can happen. Avoid words such as “voluntary” or “in rare situations”."),
    )
    action = TextAreaField(
        _l("What to do"), [_NOT_LONG], description=_l("It follows “Stop using this product immediately.”")
    )
    remedies = TextAreaField(
        _l("Remedies"),
        [_NEEDED, _NOT_LONG],
        description=_l("As a rule, offer at least two of repair, replacement and refund, free of charge."),
    )
    contact = TextAreaField(
        _l("Contact"), [_NEEDED, _NOT_LONG], description=_l("A free phone number, or an online service that answers.")
    )
    published = BooleanField(_l("Publish it as a page that anyone can read"))

    def notice_with(self, texts: list[dict[str, Any]], place: int) -> Notice:
        """The notice in which this form's text stands at that place."""
        text = {name: self[name].data for name in NoticeText.model_fields}
        pictures = {name: self[name].data or None for name in ("picture", "label_picture")}
        texts = [*texts[:place], text, *texts[place + 1 :]]
        return Notice.parse({"texts": texts, "published": self.published.data, **pictures})

    def add_error(self, error: UserError) -> None:
        field = "locale" if error.field == "texts" else (error.field or "").rpartition(".")[2]
        super().add_error(UserError(str(error), field))


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<int:template_id>", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
@accepts(MEGABYTES_WITH_PICTURES)
def edit(template_id: int | None = None) -> ResponseReturnValue:
    """`language` names the text to edit. For any other value, a new text begins as a copy of the first."""
    template, stored = (None, {"texts": []}) if template_id is None else _find(template_id)
    texts = stored["texts"]
    places = {text["locale"]: place for place, text in enumerate(texts)}
    place = places.get(request.args["language"], len(texts)) if "language" in request.args else 0
    if template:
        text = texts[place] if place < len(texts) else texts[0] | {"locale": ""}
        form = NoticeForm(data={"name": template.name, **stored, **text})
    else:
        form = NoticeForm(locale=next(iter(stores_by_id().values())).locale)
    if form.validate_on_submit():
        with form.catching_errors():
            notice = form.notice_with(texts, place)
            saved = _save(template, form.name.data or "", notice)
            return redirect(url_for(".edit", template_id=saved.id, language=notice.texts[place].locale))
    return render_template(
        "notices/edit.html",
        form=form,
        template=template,
        notice=template and Notice.parse(stored),
        place=place,
        stores=stores_by_id().values(),
        root=base_url(),
    )


@blueprint.route("/<int:template_id>/remove-language", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
def remove_language(template_id: int) -> ResponseReturnValue:
    template, stored = _find(template_id)
    language, back = request.args.get("language"), url_for(".edit", template_id=template_id)
    if not 0 < len(kept := [text for text in stored["texts"] if text["locale"] != language]) < len(stored["texts"]):
        return redirect(back)
    consequence = _("Buyers with this language then get the first text.")
    confirm(_("Delete %(name)s?", name=language), consequence, _("Delete"), back)
    _save(template, template.name, Notice.parse(stored | {"texts": kept}))
    return redirect(back)


def _find(template_id: int) -> tuple[Template, dict[str, Any]]:
    template = db.get_or_404(Template, template_id)
    return template, template.notice or abort(404)


def _save(template: Template | None, name: str, notice: Notice) -> Content:
    saved = submit_content(template, Template(name=name, **notice.template_columns()))
    flash(_("The notice is saved."))
    return saved
