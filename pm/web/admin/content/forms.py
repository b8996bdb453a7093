"""The editor's form. A block's is a template's without the subjects."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from flask import request
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import BooleanField, FieldList, Form, FormField, HiddenField, SelectField, StringField, TextAreaField

from pm.content.checks import check_syntax
from pm.content.markdown import markdown_to_html
from pm.content.models import Block, Template, Variant
from pm.content.sections.compiling import compile_sections
from pm.content.sections.kinds import MAX_SECTIONS
from pm.content.sections.translating import SUBJECT, base_texts, left_to_translate, variant_texts
from pm.errors import UserError
from pm.stores.fields import check_locale
from pm.text import one_line
from pm.web.admin.content.section_forms import SectionForm, TranslationForm, checked_section
from pm.web.forms import at_most, checked, required
from pm.web.forms.editing import EditForm
from pm.web.names import language_label, store_choices

MAX_VARIANTS = 150
MAX_FIELDS = 50_000


def _stores() -> dict[str, str]:
    return {"": _("Any store")} | store_choices()


class VariantForm(Form):
    locale = StringField(_l("Language"), [checked(check_locale)], default="")
    store_id = SelectField(_l("Store"), choices=_stores, default="")
    subject = StringField(_l("Subject"), [checked(check_syntax)], default="")
    body = TextAreaField(_l("Body"), [required(_l("Write the body.")), checked(check_syntax)], default="")
    texts = FieldList(FormField(TranslationForm))
    remove = BooleanField(_l("Remove this variant when I save"))

    @property
    def audience(self) -> str:
        return str(
            language_label(self.locale.data or "") or (self.store_id.data and _stores().get(self.store_id.data)) or ""
        )

    @property
    def rows(self) -> dict[str, TranslationForm]:
        return {entry.form.key.data or "": entry.form for entry in self.texts}

    @staticmethod
    def data_of(variant: Mapping[str, Any]) -> dict[str, Any]:
        origins = variant.get("translated_from", {})
        rows = [{"key": key, "text": text, "origin": origins.get(key)} for key, text in variant_texts(variant).items()]
        return {**variant, "body": variant.get("markdown", variant.get("body", "")), "texts": rows}

    def written(self, format: str, base: Mapping[str, str]) -> Variant:
        """As it was typed, without its language or store. It is compiled when it is saved."""
        variant = Variant(body=self.body.data or "")
        subject = (self.subject.data or "").strip()
        if format == "markdown":
            variant["markdown"] = variant["body"]
        elif format == "sections":
            rows = {key: row for key, row in self.rows.items() if key in base and row.typed}
            variant["translated_from"] = {key: row.origin.data or "" for key, row in rows.items()}
            subject, variant["texts"] = rows.pop(SUBJECT).typed if SUBJECT in rows else "", {}
            for key, row in rows.items():
                section, _dot, name = key.partition(".")
                variant["texts"].setdefault(section, {})[name] = row.typed
        if subject:
            variant["subject"] = subject
        return variant

    def variant(self, format: str, base: Mapping[str, str]) -> Variant:
        variant = self.written(format, base)
        if self.store_id.data:
            variant["store_id"] = int(self.store_id.data)
        else:
            variant["locale"] = self.locale.data or ""
        return variant


class ContentForm(EditForm):
    name = StringField(_l("Name"), [required(_l("Enter a name.")), at_most(255), checked(one_line)])
    format = SelectField(
        _l("Written as"), choices={"sections": _l("Sections"), "markdown": "Markdown", "html": "HTML"}, default="html"
    )
    subject = StringField(_l("Subject"), [required(_l("Enter a subject.")), checked(check_syntax)])
    body = TextAreaField(_l("Body"), [required(_l("Write the body.")), checked(check_syntax)])
    sections = FieldList(FormField(SectionForm), _l("Sections"))
    variants = FieldList(FormField(VariantForm), _l("Variants"))
    opened = HiddenField()  # the index of the variant that is being edited; empty for the base
    order_number = StringField(_l("Preview on order"))
    max_sections = MAX_SECTIONS

    def __init__(self, model: type[Template] | type[Block], **kwargs: Any) -> None:
        _check_size()
        super().__init__(**kwargs)
        self.model = model
        if model is Block:
            del self["subject"]
        for variant in self.variant_forms:
            self._add_rows(variant)

    @classmethod
    def starting(cls, model: type[Template] | type[Block], stored: Mapping[str, Any]) -> Self:
        """`stored` has some of a row's columns. Without a body, the form begins with sections."""
        sections, markdown, body = stored.get("sections") or [], stored.get("markdown"), stored.get("body", "")
        is_html = "body" in stored and not sections
        data = {
            "format": "markdown" if markdown is not None else "html" if is_html else "sections",
            "body": body if markdown is None else markdown,
            "sections": [SectionForm.data_of(each, place) for place, each in enumerate(sections)],
            "variants": [VariantForm.data_of(each) for each in stored.get("variants") or ()],
        }
        return cls(model, formdata=None, data={**stored, **data})

    @classmethod
    def showing(cls, content: Template | Block, **changes: Any) -> Self:
        names = ("name", "subject", "body", "markdown", "sections", "variants")
        return cls.starting(type(content), {name: getattr(content, name, "") for name in names} | changes)

    @property
    def has_sections(self) -> bool:
        return bool(self.format.data == "sections")

    @cached_property
    def section_forms(self) -> list[SectionForm]:
        forms = (entry.form for entry in self.sections if entry.form.is_known)
        return sorted(forms, key=lambda each: str(each.place.data).zfill(9))

    @staticmethod
    def blank_section(kind: str) -> SectionForm:
        return SectionForm(prefix="sections-new", kind=kind)

    def section_of(self, key: str) -> SectionForm | None:
        return next((each for each in self.section_forms if key.startswith(f"{each.key.data}.")), None)

    @cached_property
    def base_texts(self) -> dict[str, str]:
        subject = self.subject.data if self.model is Template else None
        return base_texts(subject, (each.entry() for each in self.section_forms))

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
        """A body begins as a copy of the base, to be translated."""
        self.opened.data = str(len(self.variants))
        self._add_rows(self.variants.append_entry({} if self.has_sections else self._texts()).form)

    def left_to_translate(self, variant: VariantForm) -> int:
        written = {**variant.written("sections", self.base_texts), "store_id": variant.store_id.data}
        return len(left_to_translate(self.base_texts, written)) if self.has_sections else 0

    def compiled(self, variant: VariantForm | None, lenient: bool) -> dict[str, Any]:
        """The subject and the HTML of the base or of that variant, for a preview. Raises UserError.

        A broken section is left out, and a broken translation is replaced by the base text. Each gets its error.
        """
        texts = self._texts(variant)
        if not self.has_sections:
            is_markdown = self.format.data == "markdown"
            return texts | {"body": markdown_to_html(check_syntax(texts["body"]))} if is_markdown else texts
        entries = {each.key.data: each.entry() for each in self.section_forms if each.check(lenient)}
        texts = self._texts()
        for key, row in self._sound_rows(variant).items() if variant else ():
            section, _dot, name = key.partition(".")
            if row.typed and key == SUBJECT:
                texts["subject"] = row.typed
            elif row.typed and section in entries:
                entries[section][name] = row.typed
        sections = filter(None, (checked_section(each)[0] for each in entries.values()))
        return texts | {"body": compile_sections(sections), "sections": list(entries.values())}

    def check(self) -> bool:
        """Validates the fields of the chosen format, but not the variants that are to be removed."""
        unused = (self.sections, self.variants, self.body if self.has_sections else None)
        valid = [field.validate(self) for field in self if field not in unused]
        audiences: set[tuple[str | None, str]] = set()
        if self.has_sections and [each for each in self.section_forms if not each.check()]:
            self.sections.errors = [each.errors for each in self.section_forms]
            self.opened.data = ""
        elif self.has_sections and not self.section_forms:
            self.add_error(UserError(_("Add at least one section.")))
        for place, variant in enumerate(self.variant_forms):
            if not variant.remove.data and not (self._is_sound(variant) and _claim_audience(variant, audiences)):
                self.variants.errors, self.opened.data = [variant.errors], str(place)
        return all(valid) and not self.errors

    def columns(self) -> dict[str, Any]:
        kept = (each for each in self.variant_forms if not each.remove.data)
        return self._texts() | {
            "name": self.name.data,
            "markdown": self.body.data if self.format.data == "markdown" else None,
            "sections": [each.entry() for each in self.section_forms] if self.has_sections else None,
            "variants": [each.variant(self.format.data, self.base_texts) for each in kept],
        }

    def _texts(self, variant: VariantForm | None = None) -> dict[str, Any]:
        texts: dict[str, Any] = {"body": (variant or self).body.data or ""}
        if self.model is Template:
            texts["subject"] = (variant and variant.subject.data) or self.subject.data
        return texts

    def _add_rows(self, variant: VariantForm) -> None:
        """Gives the variant a row for each text of the base."""
        rows = variant.rows
        for key, base_text in self.base_texts.items():
            (rows.get(key) or variant.texts.append_entry({"key": key}).form).follow(base_text)

    def _sound_rows(self, variant: VariantForm) -> dict[str, TranslationForm]:
        """Gives each of the others its error."""
        rows = ((key, row, self.section_of(key)) for key, row in variant.rows.items() if key in self.base_texts)
        return {key: row for key, row, section in rows if row.check(section.entry() if section else None)}

    def _is_sound(self, variant: VariantForm) -> bool:
        unused = (variant.texts, *((variant.subject, variant.body) if self.has_sections else ()))
        valid = [field.validate(variant) for field in variant if field not in unused]
        if self.has_sections and len(self._sound_rows(variant)) < len(self.base_texts):
            variant.texts.errors = [row.errors for row in variant.rows.values()]
        return all(valid) and not variant.texts.errors


def _check_size() -> None:
    """Before the fields are made, which takes time."""
    entries = [name[0] for name in {tuple(name.split("-")[:2]) for name in request.form}]
    if entries.count("variants") > MAX_VARIANTS or len(request.form) > MAX_FIELDS:
        raise UserError(_("Use at most %(most)s variants.", most=MAX_VARIANTS))
    if entries.count("sections") > MAX_SECTIONS:
        raise UserError(_("Use at most %(most)s sections.", most=MAX_SECTIONS))


def _claim_audience(variant: VariantForm, taken: set[tuple[str | None, str]]) -> bool:
    audience = (variant.locale.data, variant.store_id.data)
    if bool(variant.locale.data) == bool(variant.store_id.data):
        variant.locale.errors = [_("Enter a language or choose a store, but not both.")]
    elif audience in taken:
        variant.locale.errors = [_("Another variant is for the same language or store. Change or remove one.")]
    taken.add(audience)
    return not variant.locale.errors
