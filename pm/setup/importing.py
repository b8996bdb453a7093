"""Creates or updates, by code, what a set-up file describes. The caller commits, so it is all or nothing."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import and_, select
from sqlalchemy.orm import selectinload

from pm import clock
from pm.content.checks import unknown_variables
from pm.content.models import Block, Template, Variant
from pm.documents.models import Document, Pdf, Revision
from pm.documents.pdfs import MAX_PDF_BYTES, StoredPdf, commit_pdf, sweep_pdfs
from pm.documents.revisions import put_file, retire_file
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.extensions.encryption import encrypt, readable
from pm.extensions.paging import chunks
from pm.rules.checks import check_patterns, check_rule, pattern_warnings
from pm.rules.models import ONCE, Attachment, Rule
from pm.setup import format
from pm.stores import sources
from pm.stores.models import Source, Store
from pm.stores.settings import as_text, check_setting, write_setting

Row = TypeVar("Row", Store, Source, Template, Block, Document, Rule)
_KEY_OF_FIELD = {"sends_email": "email", "copy_to": "email.copy_to", "attachments": "email.attachments"}


@dataclass
class Report:
    created: int = 0
    entries: int = 0
    new_secrets: dict[str, str] = field(default_factory=dict)  # by source
    warnings: list[str] = field(default_factory=list)


def import_setup(path: Path) -> Report:
    setup, run = format.read_setup(path), _Import(path.parent)
    if not setup.model_fields_set:
        run.report.warnings.append(f"{path.name} is empty.")
    started = clock.now()
    try:
        run.store_pdfs(setup)
        _apply(setup, run)
    except UserError:
        db.session.rollback()
        for hashes in chunks(pdf["sha256"] for pdf in run.pdfs.values()):
            sweep_pdfs(and_(Pdf.sha256.in_(hashes), Pdf.stored_at >= started))
        raise
    return run.report


def _apply(setup: format.Setup, run: "_Import") -> None:
    lock(["set-up file"])  # hosts that start together may each import it
    run.settings(setup.settings)
    steps: list[tuple[str, Any]] = [
        ("stores", run.store),
        ("sources", run.source),
        ("templates", run.template),
        ("blocks", run.block),
        ("documents", run.document),
        ("rules", run.rule),
    ]
    for section, apply in steps:
        codes = set()
        for entry in getattr(setup, section):
            run.entry = f'{section} "{entry.code}", '
            with run.at("code"), db.session.no_autoflush:
                if entry.code in codes:
                    raise UserError("Give each entry a code of its own.")
                codes.add(entry.code)
                apply(entry)
        db.session.flush()


class _LocatedError(UserError):
    pass


class _Import:
    def __init__(self, folder: Path) -> None:
        self.folder, self.report, self.entry = folder, Report(), ""
        self.pdfs: dict[str, StoredPdf] = {}  # by path
        self._rows: dict[type, dict[str, Any]] = {}  # by model and code

    @contextmanager
    def at(self, key: str = "") -> Iterator[None]:
        try:
            yield
        except _LocatedError:
            raise
        except UserError as error:
            key = key or _KEY_OF_FIELD.get(error.field or "", error.field or "")
            raise _LocatedError(f"{self.entry}{key}: {error}") from None

    def store_pdfs(self, setup: format.Setup) -> None:
        """Ahead of the one transaction, in which gigabytes would hold up orders."""
        wanted = [(f'documents "{each.code}", ', "files", file.path) for each in setup.documents for file in each.files]
        for rule in setup.rules:
            paths = rule.email.attachments if rule.email else []
            wanted += [(f'rules "{rule.code}", ', "email.attachments", path) for path in paths]
        for entry, key, path in wanted:
            self.entry = entry
            with self.at(key):
                self.pdfs[path] = self.pdfs.get(path) or self._commit_pdf(path)
        self.entry = ""

    def settings(self, values: Mapping[str, Any], store: Store | None = None) -> None:
        for key, value in values.items():
            with self.at(f"settings.{key}"):
                check_setting(key, as_text(value), store)
                write_setting(key, as_text(value), store)

    def store(self, entry: format.StoreEntry) -> None:
        store = self._row(Store, entry, exclude={"settings"})
        db.session.flush()
        self.settings(entry.settings, store)

    def source(self, entry: format.SourceEntry) -> None:
        with self.at("kind"):
            if (existing := self._by_code(Source).get(entry.code)) and existing.kind != entry.kind:
                raise UserError(f"This source is of kind {existing.kind}. Give a new shop a new code.")
        source = self._row(Source, entry, include={"name", "kind", "admin_url"})
        with self.at("options"):
            sources.set_options(source, entry.options)
        source.store_id = self._id(Store, entry.store, "store")
        source.store_map = {name: self._id(Store, code, "store_map") for name, code in entry.store_map.items()}
        sources.set_api_url(source, entry.api_url)
        credentials = json.loads(readable(source.encrypted_credentials) or "{}")
        if entry.credentials is not None and entry.credentials != credentials:
            with self.at("credentials"):
                sources.set_credentials(source, entry.credentials)
        if entry.embed_secret and entry.embed_secret != readable(source.encrypted_embed_secret):
            source.encrypted_embed_secret = encrypt(entry.embed_secret)
        if entry.secret is None and not existing:
            entry.secret = self.report.new_secrets[entry.code] = sources.new_secret()
        if entry.secret is not None:
            with self.at("secret"):
                sources.set_secret(source, entry.secret.strip())
        db.session.flush()  # the next source must not take this one's secret

    def template(self, entry: format.TemplateEntry) -> None:
        self._row(Template, entry, exclude={"variants"}).variants = self._variants(entry)

    def block(self, entry: format.BlockEntry) -> None:
        self._row(Block, entry, exclude={"variants"}).variants = self._variants(entry)

    def document(self, entry: format.DocumentEntry) -> None:
        document = self._row(Document, entry, exclude={"files"})
        with self.at("skus"):
            self._warn(pattern_warnings(check_patterns(entry.skus)))
        with self.at("files"):
            files = {file.locale or "": self.pdfs[file.path] for file in entry.files}
            if len(files) < len(entry.files):
                raise UserError("Give one file for each language.")
        for locale in document.current_files().keys() - files.keys():
            retire_file(document, locale)
        for locale, pdf in files.items():
            if revision := put_file(document, locale, pdf):
                self._warn_of_return(document, revision)

    def _warn_of_return(self, document: Document, revision: Revision) -> None:
        """A file that was not kept up would otherwise undo, unseen, what was revised or withdrawn in the admin."""
        same = (each for each in document.revisions if (each.locale, each.sha256) == (revision.locale, revision.sha256))
        if retired := [each.number for each in same if not each.current]:
            warning = (
                f"{revision.file_name} was retired as revision {max(retired)}, and is now sent again as revision "
                f"{revision.number}. If that is not meant, correct the set-up file and import it again."
            )
            self._warn([warning])

    def rule(self, entry: format.RuleEntry) -> None:
        rule = self._row(Rule, entry, exclude={"stores", "email", "success_block"})
        rule.store_ids = [self._id(Store, code, "stores") for code in dict.fromkeys(entry.stores)]
        rule.sends_email, rule.shows_block = entry.email is not None, entry.success_block is not None
        if entry.success_block is not None:
            rule.block_id = self._id(Block, entry.success_block, "success_block") if entry.success_block else None
        if entry.email:
            self._email_action(rule, entry.email)
        with self.at():
            self._warn(check_rule(rule))

    def _email_action(self, rule: Rule, email: format.EmailAction) -> None:
        for name in ("trigger", "delay_minutes", "copy_to", "copy_method", "optional", "hours"):
            setattr(rule, name, getattr(email, name))
        rule.template_id = self._id(Template, email.template, "email.template") if email.template else None
        rule.document_kinds = list(dict.fromkeys(email.documents))
        lacking = set(email.documents) - self._kinds
        self._warn([f"There is no document of the kind {kind} yet." for kind in sorted(lacking)])
        rule.repeat_days = {"always": None, "once": ONCE}.get(email.repeat, email.repeat)
        pdfs = [self.pdfs[path] for path in email.attachments]
        if [(pdf["file_name"], pdf["sha256"]) for pdf in pdfs] != [(a.file_name, a.sha256) for a in rule.attachments]:
            rule.attachments, rule.updated_at = [Attachment(**pdf) for pdf in pdfs], clock.now()

    def _variants(self, entry: format.TemplateEntry | format.BlockEntry) -> list[Variant]:
        variants: dict[str | int, Variant] = {}
        for given in entry.variants:
            variant = Variant(body=entry.body if given.body is None else given.body)
            if given.store:
                variant["store_id"] = self._id(Store, given.store, "variants")
            elif given.locale:
                variant["locale"] = given.locale
            if isinstance(given, format.TemplateVariant) and given.subject:
                variant["subject"] = given.subject
            key = variant.get("store_id") or variant.get("locale", "")
            with self.at("variants"):
                if bool(given.store) == bool(given.locale) or key in variants:
                    raise UserError("Give each variant either a store or a locale, and no two the same.")
            variants[key] = variant
        texts = [getattr(each, part, None) or "" for each in (entry, *entry.variants) for part in ("subject", "body")]
        names = sorted({name for text in texts for name in unknown_variables(text)})
        self._warn([f"There is no variable {name}, so it will show as nothing." for name in names])
        return list(variants.values())

    def _row(self, model: type[Row], entry: format.Entry, **which: Any) -> Row:
        self.report.entries += 1
        if not (row := self._by_code(model).get(entry.code)):
            db.session.add(row := model(code=entry.code))
            self._by_code(model)[entry.code] = row
            self.report.created += 1
        for name, value in entry.model_dump(**which).items():
            setattr(row, name, (value or entry.code) if name in ("name", "title") else value)
        return row

    def _id(self, model: type[Row], code: str, key: str) -> int:
        with self.at(key):
            if row := self._by_code(model).get(code):
                return row.id
            raise UserError(f"There is no {model.__name__.lower()} {code}. Add it, or correct the code.")

    def _by_code(self, model: type[Row]) -> dict[str, Row]:
        """Read at once, since a query for each of thousands of entries would keep the lock for long."""
        if model not in self._rows:
            self._rows[model] = {row.code: row for row in db.session.scalars(select(model).options(selectinload("*")))}
        return self._rows[model]

    @cached_property
    def _kinds(self) -> set[str]:
        return set(db.session.scalars(select(Document.kind)))

    def _commit_pdf(self, relative: str) -> StoredPdf:
        path = self.folder / relative.replace("\\", "/")
        try:
            with path.open("rb") as file:
                return commit_pdf(path.name, file.read(MAX_PDF_BYTES + 1))
        except OSError as error:
            raise UserError(
                f"Cannot read {relative}: {error.strerror}. Paths are relative to the set-up file."
            ) from None

    def _warn(self, warnings: list[str]) -> None:
        self.report.warnings += [f"{self.entry.rstrip(', ')}: {warning}" for warning in warnings]
