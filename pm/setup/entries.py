"""One entry of the set-up at a time, in the shape that it has in the set-up file. A file is named by its SHA-256."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import func, select

from pm.content.definition import BlockDefinition, TemplateDefinition, describe_content, save_content
from pm.content.models import Block, Template
from pm.content.sections.translating import translation_warnings
from pm.content.warnings import content_warnings
from pm.documents.actions import delete_document
from pm.documents.definition import DocumentDefinition, describe_document, save_document
from pm.documents.models import Document, Pdf, PdfFile, Revision
from pm.documents.pdfs import MAX_NAME_BYTES, StoredPdf, plain_name, store_pdf
from pm.errors import UserError, blaming
from pm.extensions.database import db, lock
from pm.outbox.rescheduling import rescheduling
from pm.rules.chains import chain_problems
from pm.rules.definition import RuleDefinition, describe_rule, save_rule
from pm.rules.models import Attachment, Rule
from pm.setup import actions
from pm.stores.definition import StoreDefinition, describe_store, save_store
from pm.stores.fields import check_case
from pm.stores.models import Store
from pm.stores.schema import Codes, Definition

Entry = dict[str, Any]
_by_hash = attrgetter("sha256")


@dataclass(frozen=True)
class Section:
    """`save` and `delete` return warnings. Only `delete` commits."""

    model: Any
    definition: type[Definition]
    describe: Callable[[Any, Codes], Entry]
    save: Callable[[Any, Any], list[str]]
    delete: Callable[[Any], list[str]]

    def find(self, code: str) -> Any:
        return db.session.scalar(select(self.model).filter_by(code=code))

    def locked(self, code: str) -> Any:
        """Nobody else can make or change the entry until the commit."""
        lock([self.model.__tablename__])
        query = select(self.model).filter_by(code=code).with_for_update(of=self.model)
        return db.session.scalar(query.execution_options(populate_existing=True))

    def entry(self, row: Any, codes: Codes | None = None) -> Entry:
        return dict(merge_patch({}, to_jsonable_python(self.describe(row, codes or Codes()))))


def version_of(entry: Entry) -> str:
    return hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:32]


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7396. No null is left in the result, also not in the tables of a list, since a set-up file has none."""
    if isinstance(patch, list):
        return [merge_patch({}, item) for item in patch]
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def patched(section: Section, row: Any, patch: Entry) -> Entry:
    before = section.entry(row)
    after: Entry = merge_patch(before, patch)
    if section is STORES:
        # A store keeps the settings and the mail server that its entry leaves out, so a removal is spelt out.
        if isinstance(settings := after.get("settings", {}), dict):
            after["settings"] = dict.fromkeys(before.get("settings", ()), "") | settings
        after.setdefault("mail_server", False)
    return after


def put_entry(section: Section, row: Any, code: str, entry: Entry, cancel_waiting: bool = False) -> list[str]:
    """Saves over the row from `Section.locked`, or as a new one. Commits, and returns warnings."""
    if entry.get("code", code) != code:
        raise UserError("A code cannot be changed. Leave it out, or give the one in the address.", "code")
    definition, model = section.definition.model_validate(entry | {"code": code}), section.model
    if not row:
        check_case(code, db.session.scalars(select(model.code).where(func.lower(model.code) == code.lower())))
    with rescheduling():
        with db.session.no_autoflush:
            warnings = section.save(row := row or model(), definition)
        db.session.flush()
        if not isinstance(row, Rule) or (row.active and row.sends_email):
            db.session.commit()
        elif waiting := actions.commit_stopped([row], cancel_waiting).still_waiting:
            warnings.append(f"Emails that were queued before, and will still be sent: {waiting}.")
    return warnings


def upload_file(name: str, content: Any) -> StoredPdf:
    """Keeps a PDF for a day, and for as long as an entry names it. Commits."""
    with blaming("file"):
        pdf = store_pdf(name, content)
    db.session.get_one(Pdf, pdf["sha256"]).uploaded_as = pdf["file_name"]  # last, so it also shows that it is whole
    db.session.commit()
    return pdf


def _stored_pdf(reference: str, own: list[Any], field: str) -> StoredPdf:
    """`SHA256/name.pdf` renames. Otherwise the entry's own name for the file comes first, then that of its upload."""
    sha256, _, name = reference.strip().partition("/")
    if pdf := db.session.get(Pdf, sha256 := sha256.lower()):
        known = next((file.file_name for file in own if file.sha256 == sha256), pdf.uploaded_as)
        if known := known or _name_elsewhere(sha256):
            if len((name := plain_name(name) if name else known).encode()) > MAX_NAME_BYTES:
                raise UserError("Shorten the file's name.", field)
            return StoredPdf(file_name=name, size=pdf.size, sha256=sha256)
    raise UserError("There is no such file. Upload it to /api/v1/files, and name it by its SHA-256.", field)


def _name_elsewhere(sha256: str) -> str | None:
    models: tuple[type[PdfFile], ...] = (Attachment, Revision)
    names = (db.session.scalar(select(each.file_name).where(each.sha256 == sha256).limit(1)) for each in models)
    return next(filter(None, names), None)


def _save_rule(rule: Rule, definition: RuleDefinition) -> list[str]:
    references = definition.email.attachments if definition.email else []
    pdfs: Mapping[str, StoredPdf] = {
        each: _stored_pdf(each, rule.attachments, f"email.attachments[{place}]")
        for place, each in enumerate(references)
    }
    warnings = save_rule(rule, definition, Codes(), pdfs)
    db.session.flush()
    for problem in chain_problems().values():
        raise problem
    return warnings


def _save_document(document: Document, definition: DocumentDefinition) -> list[str]:
    own = list(document.current_files().values())
    pdfs = {each.path: _stored_pdf(each.path, own, f"files[{at}].path") for at, each in enumerate(definition.files)}
    return save_document(document, definition, pdfs)


def _save_content(content: Template | Block, definition: TemplateDefinition | BlockDefinition) -> list[str]:
    save_content(content, definition, Codes())
    return content_warnings(content) + translation_warnings(content)


def _delete_content(content: Template | Block) -> list[str]:
    return [f"The rule {rule.code} used it, and needs another." for rule in actions.delete_content(content)]


def _delete_document(document: Document) -> list[str]:
    delete_document(document)
    return []


def _cancelled(count: int) -> list[str]:
    return [f"Waiting emails that were cancelled: {count}."] if count else []


RULES = Section(
    Rule,
    RuleDefinition,
    lambda rule, codes: describe_rule(rule, codes, _by_hash),
    _save_rule,
    lambda rule: _cancelled(actions.delete_rules([rule.id]).cancelled),
)
TEMPLATES = Section(Template, TemplateDefinition, describe_content, _save_content, _delete_content)
BLOCKS = Section(Block, BlockDefinition, describe_content, _save_content, _delete_content)
DOCUMENTS = Section(
    Document, DocumentDefinition, lambda row, _: describe_document(row, _by_hash), _save_document, _delete_document
)
STORES = Section(
    Store,
    StoreDefinition,
    lambda store, _: describe_store(store),
    save_store,
    lambda store: _cancelled(actions.delete_store(store)),
)
