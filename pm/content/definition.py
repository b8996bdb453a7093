"""The definitions of templates and blocks, and the one function that saves them."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from pm.accounts.audit import current_actor
from pm.content.formats import Body, Liquid, VariantBody, as_written
from pm.content.models import Block, Template, TemplateVersion, Variant
from pm.content.notices import Notice
from pm.errors import UserError
from pm.extensions.database import db
from pm.stores.models import Store
from pm.stores.schema import Codes, Definition, LocaleName, Name, Text, free_code, write_row

C = TypeVar("C", Template, Block)
_WRITTEN_FROM_NOTICE = {"subject", "format", "body", "sections", "variants"}


class BlockVariant(VariantBody):
    store: Text | None = None
    locale: LocaleName | None = None


class TemplateVariant(BlockVariant):
    subject: Liquid | None = None


class BlockDefinition(Body, Definition):
    name: Name = ""
    variants: list[BlockVariant] = []


class TemplateDefinition(Body, Definition):
    name: Name = ""
    subject: Annotated[Liquid, Field(min_length=1)]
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
    columns = _columns(content, definition, codes)
    before = content.texts if isinstance(content, Template) else None
    write_row(content, columns)
    if isinstance(content, Template) and content.texts != before:
        content.version = number = (content.version or 0) + 1
        db.session.add(TemplateVersion(template=content, number=number, saved_by=current_actor(), texts=content.texts))


def draft_from(model: type[C], entry: Mapping[str, Any]) -> C:
    """An unsaved template or block, from an entry as in the set-up file but without a code. Raises UserError."""
    definition = _schema_for(model()).parse({**entry, "code": "draft"})
    return model(**_columns(model(), definition, Codes()) | {"code": None})


def _columns(
    content: Template | Block, definition: TemplateDefinition | BlockDefinition, codes: Codes
) -> dict[str, Any]:
    columns = definition.columns(type(content)) | definition.body_columns()
    columns["variants"] = _variants(definition, codes)
    if isinstance(definition, TemplateDefinition) and definition.notice:
        columns |= definition.notice.template_columns()
    return columns


def describe_content(content: Template | Block, codes: Codes) -> dict[str, Any]:
    variants = [as_written(variant, content.format) for variant in content.variants]
    for variant in variants:
        if store_id := variant.pop("store_id", None):
            variant["store"] = codes.code_of(Store, store_id)
    values = _schema_for(content).values_of(content) | {"markdown": content.markdown, "variants": variants}
    values = as_written(values | {"format": None if content.sections else content.format}, content.format)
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
    for place, given in enumerate(definition.variants):
        variant = definition.variant_from(given, place)
        if given.store:
            variant["store_id"] = codes.id_of(Store, given.store, "variants")
        elif given.locale:
            variant["locale"] = given.locale
        audience = variant.get("store_id") or variant.get("locale", "")
        if bool(given.store) == bool(given.locale) or audience in variants:
            raise UserError("Give each variant either a store or a locale, and no two the same.", "variants")
        variants[audience] = variant
    return list(variants.values())
