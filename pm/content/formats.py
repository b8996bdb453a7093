"""The three ways to write a body: HTML, Markdown and sections. Each is stored with the HTML that it compiles to."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import model_validator

from pm.content.checks import check_syntax
from pm.content.markdown import markdown_to_html
from pm.content.models import Variant
from pm.content.sections.compiling import compile_sections
from pm.content.sections.kinds import Sections
from pm.content.sections.translating import base_texts, digest, translated, variant_texts
from pm.errors import UserError
from pm.stores.schema import ANY_CASE, Name, Schema, Text, checked

Liquid = Annotated[Text, checked(check_syntax)]


class VariantBody(Schema):
    body: Liquid | None = None
    texts: dict[str, dict[str, Text]] = {}
    translated_from: dict[str, Name] = {}


class Body(Schema):
    format: Annotated[Literal["html", "markdown"], ANY_CASE] = "html"  # of `body`
    body: Liquid
    sections: Sections | None = None

    @model_validator(mode="before")
    @classmethod
    def _sections_stand_for_the_body(cls, values: Any) -> Any:
        return {"body": ""} | values if isinstance(values, dict) and values.get("sections") is not None else values

    def body_columns(self) -> dict[str, Any]:
        compiled = self._compiled(VariantBody.model_construct(body=self.body or None))
        return {"markdown": None, **compiled, "sections": self._stored_sections()}

    def variant_from(self, given: VariantBody, place: int) -> Variant:
        try:
            variant = self._compiled(given)
        except UserError as error:
            raise UserError(str(error), f"variants[{place}].{error.field or 'body'}") from None
        if subject := getattr(given, "subject", None):
            variant["subject"] = subject
        if sections := self._stored_sections():
            base = base_texts(getattr(self, "subject", None), sections)
            variant["texts"] = given.texts
            keys = (key for key in variant_texts(variant) if key in base)
            variant["translated_from"] = {key: given.translated_from.get(key) or digest(base[key]) for key in keys}
        return variant

    def _stored_sections(self) -> list[dict[str, Any]] | None:
        return [each.model_dump(exclude_defaults=True) for each in self.sections] if self.sections else None

    def _compiled(self, given: VariantBody) -> Variant:
        if self.sections:
            if given.body is not None:
                raise UserError("Leave this out, since there are sections. A variant translates them in texts.", "body")
            return Variant(body=check_syntax(compile_sections(translated(self.sections, given.texts))))
        if given.texts:
            raise UserError("Only sections have texts. Give the variant a body.", "texts")
        body = self.body if given.body is None else given.body
        if self.format == "markdown":
            return Variant(body=check_syntax(markdown_to_html(body)), markdown=body)
        return Variant(body=body)


def as_written(stored: Mapping[str, Any], format: str) -> dict[str, Any]:
    """A row's or a variant's values, without what was compiled."""
    written = dict(stored)
    markdown = written.pop("markdown", None)
    if format != "html":
        written["body"] = markdown
    return {name: value for name, value in written.items() if value not in (None, {})}
