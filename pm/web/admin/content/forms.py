"""The editor's form. A block's is a template's without the subjects."""

from typing import Any, Self

from flask import request
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import BooleanField, FieldList, Form, FormField, HiddenField, SelectField, StringField, TextAreaField

from pm.content.checks import check_syntax
from pm.content.models import Block, Template, Variant
from pm.errors import UserError
from pm.stores.fields import check_locale
from pm.text import one_line
from pm.web.forms import at_most, checked, required
from pm.web.forms.editing import EditForm
from pm.web.names import language_label, store_choices

MAX_VARIANTS = 150


def _stores() -> dict[str, str]:
    return {"": _("Any store")} | store_choices()


class VariantForm(Form):
    locale = StringField(_l("Language"), [checked(check_locale)], default="")
    store_id = SelectField(_l("Store"), choices=_stores, default="")
    subject = StringField(_l("Subject"), [checked(check_syntax)], default="")
    body = TextAreaField(_l("Body"), [required(_l("Write the body.")), checked(check_syntax)], default="")
    remove = BooleanField(_l("Remove this variant when I save"))

    @property
    def audience(self) -> str:
        return str(
            language_label(self.locale.data or "") or (self.store_id.data and _stores().get(self.store_id.data)) or ""
        )

    def variant(self) -> Variant:
        variant = Variant(body=self.body.data or "")
        if self.store_id.data:
            variant["store_id"] = int(self.store_id.data)
        else:
            variant["locale"] = self.locale.data or ""
        if subject := (self.subject.data or "").strip():
            variant["subject"] = subject
        return variant


class ContentForm(EditForm):
    name = StringField(_l("Name"), [required(_l("Enter a name.")), at_most(255), checked(one_line)])
    subject = StringField(_l("Subject"), [required(_l("Enter a subject.")), checked(check_syntax)])
    body = TextAreaField(_l("Body"), [required(_l("Write the body.")), checked(check_syntax)])
    variants = FieldList(FormField(VariantForm), _l("Variants"))
    opened = HiddenField()  # the index of the variant that is being edited; empty for the base
    order_number = StringField(_l("Preview on order"))

    def __init__(self, model: type[Template] | type[Block], **kwargs: Any) -> None:
        if len({name.rpartition("-")[0] for name in request.form if name.startswith("variants")}) > MAX_VARIANTS:
            raise UserError(_("Use at most %(most)s variants.", most=MAX_VARIANTS))
        super().__init__(**kwargs)
        self.model = model
        if model is Block:
            del self["subject"]

    @classmethod
    def showing(cls, content: Template | Block, **changes: Any) -> Self:
        data = {name: getattr(content, name, "") for name in ("name", "subject", "body", "variants")}
        return cls(type(content), formdata=None, data=data | changes)

    @property
    def variant_forms(self) -> list[VariantForm]:
        return [entry.form for entry in self.variants]

    @property
    def opened_variant(self) -> VariantForm | None:
        return {str(place): each for place, each in enumerate(self.variant_forms)}.get(self.opened.data or "")

    @property
    def has_room(self) -> bool:
        return len(self.variants) < MAX_VARIANTS

    def add_variant(self) -> None:
        """The new variant begins as a copy of the base, to be translated."""
        self.opened.data = str(len(self.variants))
        self.variants.append_entry(self.texts())

    def texts(self, variant: VariantForm | None = None) -> dict[str, Any]:
        """Returns the subject and body of the base, or of that variant as a buyer would get them."""
        texts = {"body": (variant or self).body.data}
        if self.model is Template:
            texts["subject"] = (variant and variant.subject.data) or self.subject.data
        return texts

    def check(self) -> bool:
        """Validates all but the variants that are to be removed."""
        valid = [field.validate(self) for field in self if field is not self.variants]
        audiences: set[tuple[str | None, str]] = set()
        for place, variant in enumerate(self.variant_forms):
            if not variant.remove.data and not (variant.validate() and _claim_audience(variant, audiences)):
                self.variants.errors, self.opened.data = [variant.errors], str(place)
        return all(valid) and not self.variants.errors

    def columns(self) -> dict[str, Any]:
        variants = [each.variant() for each in self.variant_forms if not each.remove.data]
        return {"name": self.name.data, "variants": variants, **self.texts()}


def _claim_audience(variant: VariantForm, taken: set[tuple[str | None, str]]) -> bool:
    audience = (variant.locale.data, variant.store_id.data)
    if bool(variant.locale.data) == bool(variant.store_id.data):
        variant.locale.errors = [_("Enter a language or choose a store, but not both.")]
    elif audience in taken:
        variant.locale.errors = [_("Another variant is for the same language or store. Change or remove one.")]
    taken.add(audience)
    return not variant.locale.errors
