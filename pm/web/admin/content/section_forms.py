"""The editor's fields for a section, and for a translated text. The checks are those of `content.sections.kinds`."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from flask_babel import LazyString
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from pydantic import ValidationError
from wtforms import BooleanField, Form, HiddenField, SelectField, StringField, TextAreaField

from pm.content.checks import check_syntax
from pm.content.sections.kinds import ID_PATTERN, KINDS, Section
from pm.content.sections.translating import State, digest, state_of
from pm.errors import UserError
from pm.text import trim
from pm.web.forms.pictures import PictureField


class Kind(NamedTuple):
    label: LazyString
    icon: str
    hint: LazyString | None = None
    only_in_emails: bool = False


KIND_NAMES = {
    "heading": Kind(_l("Heading"), "type-h1"),
    "text": Kind(_l("Text"), "text-paragraph"),
    "picture": Kind(_l("Picture"), "image"),
    "button": Kind(_l("Button"), "hand-index"),
    "products": Kind(_l("Products"), "box-seam", _l("Lists the matched products, with their pictures.")),
    "documents": Kind(_l("Documents"), "file-earmark-pdf", _l("Lists the attached documents of the library."), True),
    "steps": Kind(_l("Steps"), "list-ol", _l("Each line becomes a numbered step.")),
    "warning": Kind(_l("Warning box"), "exclamation-triangle"),
    "tracking": Kind(_l("Tracking"), "truck", _l("Lists the shipment's tracking numbers, if there are any."), True),
    "divider": Kind(_l("Divider"), "dash-lg"),
    "html": Kind(_l("HTML"), "code-slash"),
}


class SectionForm(Form):
    """Has the fields of every kind, and uses those of its own."""

    kind = HiddenField()
    key = HiddenField()  # the section's id
    place = HiddenField()  # which the script changes, so that the fields keep their names
    title = StringField(_l("Title"), default="")
    text = TextAreaField(_l("Text"), default="")
    html = TextAreaField(_l("HTML"), default="")
    label = StringField(_l("Button's text"), default="")
    picture = PictureField(_l("Picture"))
    alt = StringField(_l("Description"), default="", description=_l("For those who cannot see the picture."))
    url = StringField(_l("Link"), default="")
    prices = BooleanField(_l("Show prices"))
    links = BooleanField(_l("Add download links"))
    size = SelectField(
        _l("Size"), choices=lambda: {"large": _("Large"), "small": _("Small"), "banner": _("Banner")}, default="large"
    )
    align = SelectField(
        _l("Alignment"), choices=lambda: {"start": _("Normal"), "center": _("Centred")}, default="start"
    )
    skus = TextAreaField(
        _l("SKU patterns"),
        default="",
        description=_l("The section shows only if a matched product fits. Leave it empty to show it to everyone."),
    )

    @staticmethod
    def data_of(section: Mapping[str, Any], place: int) -> dict[str, Any]:
        return {**section, "kind": section["type"], "key": section["id"], "place": place}

    @property
    def is_known(self) -> bool:
        return self.kind.data in KINDS and bool(re.fullmatch(ID_PATTERN, self.key.data or ""))

    @property
    def own_fields(self) -> dict[str, Any]:
        return {name: self[name] for name in KINDS[self.kind.data or ""].model_fields if name in self}

    def entry(self) -> dict[str, Any]:
        values = {name: field.data for name, field in self.own_fields.items()}
        typed = {name: trim(value) if isinstance(value, str) else value for name, value in values.items() if value}
        return {"type": self.kind.data, "id": self.key.data, **typed}

    def check(self, lenient: bool = False) -> Section | None:
        """Puts each error beside its field. While `lenient`, an empty field gets none."""
        if "picture" in self.own_fields and not self.picture.validate(self):
            return None
        section, errors = checked_section(self.entry())
        for name, message in errors.items():
            if self[name].data or not lenient:
                self[name].errors = [message]
        return section


def checked_section(entry: Mapping[str, Any]) -> tuple[Section | None, dict[str, str]]:
    """The section, or its errors by field."""
    try:
        return KINDS[entry["type"]].model_validate(entry), {}
    except ValidationError as error:
        return None, {str(each["loc"][0]): each["msg"] for each in error.errors()}


class TranslationForm(Form):
    key = HiddenField()
    text = TextAreaField(_l("Translation"), default="")
    origin = HiddenField()  # the digest of the base text that it was made from
    current = ""  # the digest of the base text as it is now

    @property
    def typed(self) -> str:
        return trim(self.text.data or "")

    def state(self, base_text: str) -> State:
        return state_of(self.key.data or "", base_text, self.typed, self.origin.data)

    def follow(self, base_text: str) -> None:
        self.current = digest(base_text)
        if not (self.typed and self.origin.data):
            self.origin.data = self.current

    def check(self, section: Mapping[str, Any] | None) -> bool:
        """`section` is the entry that it translates a text of, or None for the subject."""
        name = (self.key.data or "").partition(".")[2]
        try:
            check_syntax(self.typed)
            if section and self.typed and (message := checked_section({**section, name: self.typed})[1].get(name)):
                raise UserError(message)
        except UserError as error:
            self.text.errors = [str(error)]
        return not self.text.errors
