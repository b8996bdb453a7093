"""The definitions of templates and blocks, and the one function that saves them."""

from typing import Annotated, Any

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from pm.content.checks import check_syntax
from pm.content.models import Block, Template, Variant
from pm.content.notices import Notice
from pm.errors import UserError
from pm.extensions.database import db
from pm.stores.models import Store
from pm.stores.schema import Codes, Definition, LocaleName, Name, Schema, Text, checked, free_code, write_row

Liquid = Annotated[Text, checked(check_syntax)]
_WRITTEN_FROM_NOTICE = {"subject", "body", "variants"}


class BlockVariant(Schema):
    store: Text | None = None
    locale: LocaleName | None = None
    body: Liquid | None = None


class TemplateVariant(BlockVariant):
    subject: Liquid | None = None


class BlockDefinition(Definition):
    name: Name = ""
    body: Liquid
    variants: list[BlockVariant] = []


class TemplateDefinition(Definition):
    name: Name = ""
    subject: Annotated[Liquid, Field(min_length=1)]
    body: Liquid
    variants: list[TemplateVariant] = []
    notice: Notice | None = None

    @model_validator(mode="before")
    @classmethod
    def _notice_stands_for_the_texts(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("notice") is None:
            return values
        if values.keys() & _WRITTEN_FROM_NOTICE:
            raise PydanticCustomError("user_error", "Give either a notice, or a subject, a body and variants.")
        return values | {"subject": "-", "body": ""}  # written when it is saved


def _schema_for(content: Template | Block) -> type[TemplateDefinition] | type[BlockDefinition]:
    return TemplateDefinition if isinstance(content, Template) else BlockDefinition


def save_content(content: Template | Block, definition: TemplateDefinition | BlockDefinition, codes: Codes) -> None:
    columns = definition.columns(type(content)) | {"variants": _variants(definition, codes)}
    if isinstance(definition, TemplateDefinition) and definition.notice:
        columns |= definition.notice.template_columns()
    write_row(content, columns)


def describe_content(content: Template | Block, codes: Codes) -> dict[str, Any]:
    variants: list[dict[str, Any]] = [dict(variant) for variant in content.variants]
    for variant in variants:
        if store_id := variant.pop("store_id", None):
            variant["store"] = codes.code_of(Store, store_id)
    values = _schema_for(content).values_of(content) | {"variants": variants}
    left_out = _WRITTEN_FROM_NOTICE if values.get("notice") else {"notice"}
    return {name: value for name, value in values.items() if value != [] and name not in left_out}


def save_draft(content: Template | Block | None, draft: Template | Block) -> Template | Block:
    """Saves the unsaved template or block that a form describes, over `content` or as a new one."""
    content, codes = content or type(draft)(code=free_code(type(draft), draft.name)), Codes()
    save_content(content, _schema_for(draft).parse(describe_content(draft, codes) | {"code": content.code}), codes)
    db.session.flush()
    return content


def _variants(definition: TemplateDefinition | BlockDefinition, codes: Codes) -> list[Variant]:
    variants: dict[str | int, Variant] = {}
    for given in definition.variants:
        variant = Variant(body=definition.body if given.body is None else given.body)
        if given.store:
            variant["store_id"] = codes.id_of(Store, given.store, "variants")
        elif given.locale:
            variant["locale"] = given.locale
        if isinstance(given, TemplateVariant) and given.subject:
            variant["subject"] = given.subject
        audience = variant.get("store_id") or variant.get("locale", "")
        if bool(given.store) == bool(given.locale) or audience in variants:
            raise UserError("Give each variant either a store or a locale, and no two the same.", "variants")
        variants[audience] = variant
    return list(variants.values())
