"""Creates or updates, by code, what a set-up file describes. The caller commits, so it is all or nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import and_, select
from sqlalchemy.orm import selectinload

from pm import clock
from pm.content.definition import BlockDefinition, TemplateDefinition, save_content
from pm.content.models import Block, Template
from pm.content.sections.translating import translation_warnings
from pm.content.warnings import content_warnings
from pm.documents.definition import save_document
from pm.documents.models import Document, Pdf
from pm.documents.pdfs import StoredPdf, checked_pdf, commit_pdf, sweep_pdfs
from pm.errors import UserError, blaming
from pm.extensions.database import connection, db, insert_if_absent, lock
from pm.extensions.paging import chunks
from pm.feedback.mailboxes.definition import save_mailbox
from pm.feedback.models import Mailbox
from pm.intake.shop_address import may_be_another_shop, start_afresh
from pm.pictures.library import columns_for
from pm.pictures.models import Picture
from pm.pictures.resizing import MAX_BYTES
from pm.rules.chains import chain_problems
from pm.rules.definition import RuleDefinition, save_rule
from pm.rules.models import Rule
from pm.setup.comparing import Change, changes_between, snapshot
from pm.setup.format import Setup, read_setup
from pm.setup.pictures import save_picture
from pm.stores.definition import save_settings, save_store
from pm.stores.fields import check_case
from pm.stores.models import Source, Store
from pm.stores.schema import Codes
from pm.stores.source_definition import SourceDefinition, save_source
from pm.webhooks.definition import WebhookDefinition, save_webhook
from pm.webhooks.models import Webhook


@dataclass
class Report:
    created: int = 0
    entries: int = 0
    new_secrets: dict[str, str] = field(default_factory=dict)  # by owner, as in "source shop"
    changes: list[Change] = field(default_factory=list)  # only of a dry run
    switched_on: list[str] = field(default_factory=list)  # the codes of rules that were off
    warnings: list[str] = field(default_factory=list)


def import_setup(path: Path, same_shop: bool | None = None) -> Report:
    setup, importer, started = read_setup(path), _Importer(path, same_shop), clock.now()
    try:
        importer.read_pictures(setup)
        importer.read_pdfs(setup, commit_pdf)
        importer.save(setup)
    except UserError:
        db.session.rollback()
        for hashes in chunks(pdf["sha256"] for pdf in importer.pdfs.values()):
            sweep_pdfs(and_(Pdf.sha256.in_(hashes), Pdf.stored_at >= started))
        raise
    return importer.report


def preview_import(path: Path, same_shop: bool | None = None) -> Report:
    """Runs the import itself and rolls it back, so it finds the same errors. No PDF's content is written."""
    setup, importer = read_setup(path), _Importer(path, same_shop)
    try:
        importer.read_pictures(setup)
        importer.read_pdfs(setup, checked_pdf)
        before = snapshot()
        for pdf in importer.pdfs.values():
            connection().execute(insert_if_absent(Pdf), {"sha256": pdf["sha256"], "size": pdf["size"]})
        importer.save(setup)
        importer.report.changes = list(changes_between(before, snapshot()))
    finally:
        db.session.rollback()
    importer.report.new_secrets.clear()
    return importer.report


@contextmanager
def _naming_entry(entry: str = "") -> Iterator[None]:
    """Starts an error's message with the entry and the key that caused it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{', '.join(filter(None, (entry, error.field)))}: {error}") from None


class _Importer:
    def __init__(self, path: Path, same_shop: bool | None) -> None:
        self.same_shop = same_shop  # the answer for each source whose address changes
        self.path, self.report, self.codes = path, Report(), Codes()
        self.pdfs: dict[str, StoredPdf] = {}  # by path
        self.pictures: dict[str, dict[str, object]] = {}  # their columns, by path

    def read_pictures(self, setup: Setup) -> None:
        """Runs before the import's transaction, since resizing takes time."""
        for each in setup.pictures:
            with _naming_entry(f'pictures "{each.code}"'), blaming("path"), self._open(each.path) as file:
                self.pictures[each.path] = columns_for(file.read(MAX_BYTES + 1))

    def read_pdfs(self, setup: Setup, take: Callable[[str, BinaryIO], StoredPdf]) -> None:
        """Runs before the import's transaction, in which gigabytes would hold up orders."""
        wanted = [(f'documents "{each.code}"', "files", file.path) for each in setup.documents for file in each.files]
        for rule in setup.rules:
            paths = rule.email.attachments if rule.email else []
            wanted += [(f'rules "{rule.code}"', "email.attachments", path) for path in paths]
        for entry, key, path in wanted:
            with _naming_entry(entry), blaming(key):
                if path not in self.pdfs:
                    with self._open(path) as file:
                        self.pdfs[path] = take(Path(file.name).name, file)

    def save(self, setup: Setup) -> None:
        """Each section is saved before those that refer to it."""
        if not setup.model_fields_set:
            self.report.warnings.append(f"{self.path.name} is empty.")
        lock(["set-up file"])  # hosts that start together may each import it
        with _naming_entry():
            save_settings(setup.settings)
        self._save_section(
            Picture, setup.pictures, lambda row, each: save_picture(row, each.code, self.pictures[each.path])
        )
        self._save_section(Store, setup.stores, save_store)
        self._save_section(Source, setup.sources, self._save_source)
        self._save_section(Mailbox, setup.mailboxes, save_mailbox)
        self._save_section(Webhook, setup.webhooks, self._save_webhook)
        self._save_section(Template, setup.templates, self._save_content)
        self._save_section(Block, setup.blocks, self._save_content)
        self._save_section(Document, setup.documents, lambda row, each: save_document(row, each, self.pdfs))
        self._save_section(Rule, setup.rules, self._save_rule)
        for code, problem in chain_problems().items():
            with _naming_entry(f'rules "{code}"'):
                raise problem

    def _save_section(self, model: Any, definitions: list[Any], save: Callable[[Any, Any], list[str] | None]) -> None:
        # Read at once, since a query for each of thousands of entries would keep the lock for long.
        query = select(model).options(selectinload("*"))
        rows, seen = {row.code: row for row in db.session.scalars(query)} if definitions else {}, set()
        spellings = {code.lower(): code for code in rows}
        for definition in definitions:
            entry = f'{model.__tablename__} "{definition.code}"'
            with _naming_entry(entry), db.session.no_autoflush:
                if definition.code in seen:
                    raise UserError("Give each entry a code of its own.", "code")
                if definition.code not in rows:
                    check_case(definition.code, [spellings.setdefault(definition.code.lower(), definition.code)])
                seen.add(definition.code)
                warnings = save(rows.get(definition.code) or model(), definition)
            self.report.warnings += [f"{entry}: {warning}" for warning in warnings or ()]
        self.report.entries += len(seen)
        self.report.created += len(seen - rows.keys())
        db.session.flush()

    def _save_source(self, source: Source, definition: SourceDefinition) -> None:
        if source.id and source.kind != definition.kind:
            raise UserError(f"This source is of kind {source.kind}. Give a new shop a new code.", "kind")
        if may_be_another_shop(source, definition.api_url):
            if self.same_shop is None:
                raise UserError("The address changes. Import again with --same-shop or --other-shop.", "api_url")
            source = source if self.same_shop else start_afresh(source)
        if secret := save_source(source, definition, self.codes):
            self.report.new_secrets[f"source {source.code}"] = secret

    def _save_webhook(self, webhook: Webhook, definition: WebhookDefinition) -> None:
        if secret := save_webhook(webhook, definition):
            self.report.new_secrets[f"webhook {webhook.code}"] = secret

    def _save_content(self, content: Template | Block, definition: TemplateDefinition | BlockDefinition) -> list[str]:
        save_content(content, definition, self.codes)
        return content_warnings(content, most=None) + translation_warnings(content)

    def _save_rule(self, rule: Rule, definition: RuleDefinition) -> list[str]:
        if rule.id and definition.active and not rule.active:
            self.report.switched_on.append(rule.code)
        missing = set(definition.email.documents if definition.email else ()) - self._document_kinds
        warnings = [f"There is no document of the kind {kind} yet." for kind in sorted(missing)]
        return warnings + save_rule(rule, definition, self.codes, self.pdfs)

    @cached_property
    def _document_kinds(self) -> set[str]:
        return set(db.session.scalars(select(Document.kind)))

    @contextmanager
    def _open(self, relative: str) -> Iterator[BinaryIO]:
        try:
            with (self.path.parent / relative.replace("\\", "/")).open("rb") as file:
                yield file
        except OSError as error:
            raise UserError(
                f"Cannot read {relative}: {error.strerror}. Paths are relative to the set-up file."
            ) from None
