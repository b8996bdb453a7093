"""What a set-up file may hold. What an entry leaves out has its default."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
)
from pydantic_core import PydanticCustomError

from pm.content.checks import check_syntax
from pm.documents.pdfs import MEGABYTE
from pm.errors import UserError
from pm.intake.payloads import field_path
from pm.matching.patterns import write_patterns
from pm.rules.checks import MAX_DELAY_MINUTES, MAX_REPEAT_DAYS
from pm.rules.hours import SendingHours
from pm.rules.models import CopyMethod
from pm.stores import fields
from pm.stores.models import DEFAULT_STORE, SourceKind
from pm.text import one_line, storable

MAX_MEGABYTES = 50


def _checked(check: Callable[[Any], Any]) -> AfterValidator:
    def validate(value: Any) -> Any:
        try:
            return check(value)
        except UserError as error:
            raise PydanticCustomError("mistake", "{message}", {"message": str(error)}) from None

    return AfterValidator(validate)


def _repeat(value: Any) -> Any:
    if value in ("always", "once") or (type(value) is int and 1 <= value <= MAX_REPEAT_DAYS):
        return value
    raise UserError(f'Use "always", "once", or a number of days from 1 to {MAX_REPEAT_DAYS}.')


def _hours(hours: dict[str, Any]) -> dict[str, Any]:
    if unknown := hours.keys() - {"days", "from", "to"}:
        raise UserError(f"Use only days, from and to, not {', '.join(unknown)}.")
    if not isinstance(hours.get("days", []), list):
        raise UserError('Give the days as a list, such as ["mon", "tue"].')
    return SendingHours.read(hours).as_stored()


def _setting(value: Any) -> Any:
    if isinstance(value, bool | int | str):
        return value
    raise UserError("Give one text, one number, true or false.")


def _patterns(skus: Any) -> Any:
    if isinstance(skus, list) and all(type(each) in (str, int) for each in skus):
        return write_patterns(map(str, skus))
    return skus


_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, AfterValidator(lambda text: storable(text).replace("\r\n", "\n"))]
Settings = dict[str, Annotated[Any, _checked(_setting)]]
Name = Annotated[Text, Field(max_length=255), AfterValidator(one_line)]
Code = Annotated[str, _checked(fields.check_code)]
Secret = Annotated[Text, Field(max_length=1024)]
Url = Annotated[Text, Field(max_length=2000), _checked(fields.check_url)]
LocaleName = Annotated[str, _checked(fields.check_locale)]
Liquid = Annotated[Text, _checked(check_syntax)]
Kind = Annotated[Name, _ANY_CASE, Field(min_length=1)]
Skus = Annotated[Text, BeforeValidator(_patterns)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, use_enum_values=True)


class Entry(Table):
    code: Code


class Named(Entry):
    name: Name = ""


class StoreEntry(Named):
    locale: LocaleName = "en_US"
    currency: Annotated[str, _checked(fields.check_currency)] = "USD"
    timezone: Annotated[str, _checked(fields.check_timezone)] = "UTC"
    url: Url | None = None
    logo_url: Url | None = None
    colour: Annotated[str, _checked(fields.check_colour)] | None = None
    footer: Annotated[Text, Field(max_length=10_000)] | None = None
    settings: Settings = {}


class SourceEntry(Named):
    kind: Annotated[SourceKind, _ANY_CASE]
    store: Text = DEFAULT_STORE
    store_map: dict[Text, Text] = {}
    admin_url: Url | None = None
    api_url: Url | None = None
    options: dict[str, Any] = {}
    secret: Secret | None = None
    embed_secret: Annotated[Secret, Field(min_length=32)] | None = None
    credentials: dict[str, Secret] | None = None


class BlockVariant(Table):
    store: Text | None = None
    locale: LocaleName | None = None
    body: Liquid | None = None


class TemplateVariant(BlockVariant):
    subject: Liquid | None = None


class BlockEntry(Named):
    body: Liquid
    variants: list[BlockVariant] = []


class TemplateEntry(Named):
    subject: Annotated[Liquid, Field(min_length=1)]
    body: Liquid
    variants: list[TemplateVariant] = []


class FileEntry(Table):
    locale: LocaleName | None = None
    path: Text


class DocumentEntry(Entry):
    title: Name = ""
    kind: Kind
    skus: Skus
    files: list[FileEntry] = []


class EmailAction(Table):
    trigger: Annotated[Literal["order.placed", "invoice.created", "shipment.created"], _ANY_CASE]
    template: Text  # empty once the template has been deleted
    delay_minutes: Annotated[StrictInt, Field(ge=0, le=MAX_DELAY_MINUTES)] = 0
    copy_to: list[Annotated[str, _checked(fields.check_address)]] = []
    copy_method: Annotated[CopyMethod, _ANY_CASE] = CopyMethod.BCC
    attachments: list[Text] = []
    documents: list[Kind] = []
    optional: bool = False
    hours: Annotated[dict[str, Any], _checked(_hours)] | None = None
    repeat: Annotated[Any, _ANY_CASE, _checked(_repeat)] = "always"


class RuleEntry(Named):
    active: bool = True
    skus: Skus
    match_children: bool = False
    stores: list[Text] = []
    customer_groups: list[Name] = []
    email: EmailAction | None = None
    success_block: Text | None = None


class Setup(Table):
    settings: Settings = {}
    stores: list[StoreEntry] = []
    sources: list[SourceEntry] = []
    templates: list[TemplateEntry] = []
    blocks: list[BlockEntry] = []
    documents: list[DocumentEntry] = []
    rules: list[RuleEntry] = []


def read_setup(path: Path) -> Setup:
    with path.open("rb") as file:
        if len(raw := file.read(MAX_MEGABYTES * MEGABYTE + 1)) > MAX_MEGABYTES * MEGABYTE:
            raise UserError(
                f"{path.name} is larger than the limit of {MAX_MEGABYTES} MB. Split it, and import each part."
            )
    try:
        text = raw.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise UserError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    try:
        content = tomllib.loads(text, parse_float=str)  # nothing here is a fraction, and the SKU 1.10 is not 1.1
    except (ValueError, RecursionError) as error:
        advice = " Look there for a no-break space or a curly quote." * any(each in text for each in "\xa0“”")
        raise UserError(f"{path.name} is not valid TOML: {error}.{advice}") from None
    try:
        return Setup.model_validate(content)
    except ValidationError as error:
        # A misspelt key is also a missing one, and its own name is the better hint.
        errors = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        problems = (f"{_place(content, each['loc'])}: {_ADVICE.get(each['type'], each['msg'])}" for each in errors[:3])
        raise UserError(" ".join(problem.rstrip(".") + "." for problem in problems)) from None


_ADVICE = {
    "missing": "Add this key",
    "extra_forbidden": "There is no such key. Check its spelling",
    "int_type": "Give a whole number, without quotes",
    "string_type": "Give a text, in quotes",
    "list_type": "Give a list. An entry's heading has two pairs of brackets, as in [[rules]]",
    "model_type": 'Give a table, such as { key = "value" }',
}


def _place(content: dict[str, Any], location: tuple[int | str, ...]) -> str:
    if len(location) < 3 or not isinstance(location[1], int):
        return field_path(location)
    code = content[str(location[0])][location[1]].get("code", f"number {location[1] + 1}")
    return f'{location[0]} "{code}", {field_path(location[2:])}'
