"""A rule's definition, and the one function that saves it."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from flask_babel import gettext as _
from pydantic import AfterValidator, Field, StrictInt

from pm import clock
from pm.content.models import Block, Template
from pm.documents.models import PdfFile
from pm.documents.pdfs import StoredPdf, as_stored_pdf
from pm.errors import UserError
from pm.extensions.database import db
from pm.rules.chains import chain_problems
from pm.rules.checks import MAX_DELAY_MINUTES, MAX_REPEAT_DAYS, check_rule
from pm.rules.choices import check_choices
from pm.rules.hours import SendingHours
from pm.rules.models import ONCE, Attachment, CopyMethod, Files, LanguageOf, Rule
from pm.stores.fields import check_address, check_locale
from pm.stores.models import NO_STORE, Store
from pm.stores.schema import ANY_CASE, Codes, Definition, Kind, Name, Schema, Skus, Text, checked, free_code, write_row
from pm.stores.when import check_when


def _check_repeat(value: Any) -> Any:
    if value in ("always", "once") or (type(value) is int and 1 <= value <= MAX_REPEAT_DAYS):
        return value
    raise UserError(f'Use "always", "once", or a number of days from 1 to {MAX_REPEAT_DAYS}.')


def _check_hours(hours: dict[str, Any]) -> dict[str, Any]:
    if unknown := hours.keys() - {"days", "from", "to"}:
        raise UserError(f"Use only days, from and to, not {', '.join(unknown)}.")
    if not isinstance(hours.get("days", []), list):
        raise UserError('Give the days as a list, such as ["mon", "tue"].')
    return SendingHours.read(hours).as_stored()


def _unless_blank(check: Callable[[str], str]) -> AfterValidator:
    return checked(lambda text: check(text) if text and text.strip() else None)


class EmailDefinition(Schema):
    enabled: bool = True
    trigger: Annotated[Literal["order.placed", "invoice.created", "shipment.created", "email.sent"], ANY_CASE]
    after: Annotated[Name | None, _unless_blank(str.strip)] = None
    unless_reordered: bool = False
    template: Text  # empty once the template has been deleted
    delay_minutes: Annotated[StrictInt, Field(ge=0, le=MAX_DELAY_MINUTES)] = 0
    copy_to: list[Annotated[str, checked(check_address)]] = []
    copy_method: Annotated[CopyMethod, ANY_CASE] = CopyMethod.BCC
    attachments: list[Text] = []
    documents: list[Kind] = []
    files: Annotated[Files, ANY_CASE] = Files.AUTO
    keep_proof: bool = False
    optional: bool = False  # for a follow-up, `save_rule` makes the default true
    hours: Annotated[dict[str, Any], checked(_check_hours)] | None = None
    repeat: Annotated[Any, ANY_CASE, checked(_check_repeat)] = "always"
    language: Annotated[LanguageOf, ANY_CASE] = LanguageOf.ORDER
    document_language: Annotated[LanguageOf, ANY_CASE] = LanguageOf.ORDER
    fallback_locale: Annotated[str | None, _unless_blank(check_locale)] = None
    sender_name: Annotated[Name | None, _unless_blank(str.strip)] = None
    reply_to: Annotated[str | None, _unless_blank(check_address)] = None
    choices: Annotated[list[Text], checked(check_choices)] = []


class RuleDefinition(Definition):
    name: Name = ""
    active: bool = True
    skus: Skus = ""
    when: Any = []  # `save_rule` checks it, since an error names a place inside it
    match_children: bool = False
    stores: list[Text] = []  # an empty code stands for a store that has been deleted
    customer_groups: list[Name] = []
    email: EmailDefinition | None = None
    success_block: Text | None = None
    success_block_enabled: bool = True


def save_rule(rule: Rule, definition: RuleDefinition, codes: Codes, pdfs: Mapping[str, StoredPdf]) -> list[str]:
    """Returns warnings. `pdfs` has each file that the definition names. An action that is left out keeps its values.

    A follow-up may be saved before the rule that it follows, so the caller checks `chain_problems` at the end.
    """
    email, block = definition.email, definition.success_block
    columns = definition.columns(Rule) | {"when": check_when(definition.when)}
    columns["sends_email"] = email is not None and email.enabled
    columns["shows_block"] = block is not None and definition.success_block_enabled
    columns["store_ids"] = [codes.id_of(Store, code, "stores") for code in dict.fromkeys(definition.stores) if code]
    if definition.stores and not columns["store_ids"]:
        columns["store_ids"] = [NO_STORE]
        if definition.active:
            raise UserError(_("This rule's only store was deleted. Give it a store before you switch it on."), "stores")
    if block is not None:
        columns["block_id"] = codes.id_of(Block, block, "success_block") if block else None
    if email:
        columns |= email.columns(Rule) | {
            "template_id": codes.id_of(Template, email.template, "email.template") if email.template else None,
            "document_kinds": list(dict.fromkeys(email.documents)),
            "repeat_days": {"always": None, "once": ONCE}.get(email.repeat, email.repeat),
        }
        if email.after and "optional" not in email.model_fields_set:
            columns["optional"] = True
        if (attachments := _attachments(rule, [pdfs[name] for name in email.attachments])) != rule.attachments:
            columns |= {"attachments": attachments, "updated_at": clock.now()}
    write_row(rule, columns)
    return check_rule(rule)


def save_draft(rule: Rule | None, draft: Rule) -> Rule:
    """Saves the unsaved rule that a form describes, over `rule` or as a new one."""
    rule, codes = rule or Rule(code=free_code(Rule, draft.name)), Codes()
    pdfs = {_unique_name(file): as_stored_pdf(file) for file in draft.attachments}
    save_rule(rule, RuleDefinition.parse(_describe_all(draft, codes, _unique_name) | {"code": rule.code}), codes, pdfs)
    db.session.flush()
    for problem in chain_problems().values():
        raise problem
    return rule


def describe_rule(rule: Rule, codes: Codes, name_file: Callable[[PdfFile], str]) -> dict[str, Any]:
    """Leaves out an action that is off and was never filled in, and the switch of one that is on."""
    values = _describe_all(rule, codes, name_file)
    values |= {"skus": rule.skus or None, "when": rule.when or None}
    if rule.sends_email:
        del values["email"]["enabled"]
    elif values["email"] == _describe_email(Rule(sends_email=False), codes, name_file):
        values["email"] = None
    if rule.shows_block or rule.block_id is None:
        del values["success_block_enabled"]
    if not rule.shows_block and rule.block_id is None:
        values["success_block"] = None
    return values


def _describe_all(rule: Rule, codes: Codes, name_file: Callable[[PdfFile], str]) -> dict[str, Any]:
    return RuleDefinition.values_of(rule) | {
        "stores": [codes.code_of(Store, store_id) for store_id in rule.store_ids],
        "success_block": codes.code_of(Block, rule.block_id),
        "success_block_enabled": rule.shows_block,
        "email": _describe_email(rule, codes, name_file),
    }


def _describe_email(rule: Rule, codes: Codes, name_file: Callable[[PdfFile], str]) -> dict[str, Any]:
    return EmailDefinition.values_of(rule) | {
        "enabled": rule.sends_email,
        "template": codes.code_of(Template, rule.template_id),
        "attachments": list(map(name_file, rule.attachments)),
        "documents": rule.document_kinds,
        "repeat": {None: "always", ONCE: "once"}.get(rule.repeat_days, rule.repeat_days),
    }


def _unique_name(file: PdfFile) -> str:
    return f"{file.sha256}/{file.file_name}"


def _attachments(rule: Rule, pdfs: list[StoredPdf]) -> list[Attachment]:
    """Reuses rows, so that the audit trail shows only what changed. Ids give the order, so a moved file is new."""
    unused = iter(rule.attachments)
    return [
        next((row for row in unused if (row.file_name, row.sha256) == (pdf["file_name"], pdf["sha256"])), None)
        or Attachment(**pdf)
        for pdf in pdfs
    ]
