"""What a set-up file may hold. What an entry leaves out has its default."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pm.content.definition import BlockDefinition, TemplateDefinition
from pm.documents.definition import DocumentDefinition
from pm.documents.pdfs import MEGABYTE
from pm.errors import UserError
from pm.feedback.mailboxes.definition import MailboxDefinition
from pm.intake.payloads import field_path
from pm.rules.definition import RuleDefinition
from pm.stores.definition import SettingValues, StoreDefinition
from pm.stores.schema import Definition, Schema, Text
from pm.stores.source_definition import SourceDefinition
from pm.webhooks.definition import WebhookDefinition

MAX_MEGABYTES = 50


class PictureDefinition(Definition):
    path: Text


class Setup(Schema):
    settings: SettingValues = {}
    pictures: list[PictureDefinition] = []
    stores: list[StoreDefinition] = []
    sources: list[SourceDefinition] = []
    mailboxes: list[MailboxDefinition] = []
    templates: list[TemplateDefinition] = []
    blocks: list[BlockDefinition] = []
    documents: list[DocumentDefinition] = []
    rules: list[RuleDefinition] = []
    webhooks: list[WebhookDefinition] = []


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
