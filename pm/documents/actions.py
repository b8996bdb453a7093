"""What a user can do to the document library. Each function checks, changes and commits."""

from collections.abc import Mapping
from typing import IO, Any

from flask_babel import gettext as _

from pm.documents.definition import DocumentDefinition, save_document
from pm.documents.file_names import NameReader
from pm.documents.library import current_library, locales_in_use
from pm.documents.models import DeletedDocument, Document, Revision, Upload
from pm.documents.pdfs import LARGE_PDF_BYTES, StoredPdf, as_stored_pdf, store_pdf
from pm.documents.revisions import language_warning, locales_by_name, put_file, retire_file, retired_copy
from pm.documents.upload_plan import fingerprint, plan_uploads, save_uploads
from pm.documents.uploads import discard_uploads, uploads_of
from pm.errors import UserError, blaming
from pm.extensions.database import db, lock
from pm.matching.patterns import fold, read_patterns
from pm.text import code_from


class Superseded(UserError):
    """The file is an older revision. `locale` is the language for which it would become current."""

    def __init__(self, revision: Revision, locale: str) -> None:
        super().__init__(_("This is revision %(number)s, which was replaced or withdrawn.", number=revision.number))
        self.revision, self.locale = revision, locale


def create_document(
    values: Mapping[str, Any], locale: str, name: str, content: bytes | IO[bytes], version: str | None = None
) -> tuple[Document, list[str]]:
    """Returns the document with its first file, and warnings."""
    taken = [each.code for each in current_library().documents.values()]
    definition = DocumentDefinition.parse({**values, "code": code_from(values["title"], taken, "document")})
    pdf = _store(name, content)  # first, since it may commit
    warnings = save_document(document := Document(), definition)
    _revision, file_warnings = _add_stored(document, locale, pdf, version)
    return document, warnings + file_warnings


def change_document(document: Document, values: Mapping[str, Any]) -> list[str]:
    """Returns warnings."""
    warnings = save_document(document, DocumentDefinition.parse({**values, "code": document.code}))
    db.session.commit()
    return warnings


def add_file(
    document: Document, locale: str, name: str, content: bytes | IO[bytes], version: str | None = None
) -> tuple[Revision | None, list[str]]:
    """Returns the new revision, or None if this file is the current one; and warnings."""
    return _add_stored(document, locale, _store(name, content), version)


def _store(name: str, content: bytes | IO[bytes]) -> StoredPdf:
    with blaming("file"):
        return store_pdf(name, content)


def _add_stored(
    document: Document, locale: str, pdf: StoredPdf, version: str | None
) -> tuple[Revision | None, list[str]]:
    locale = locale or _locale_by_name(document, pdf["file_name"])
    if retired := retired_copy(document, locale, pdf["sha256"]):
        raise Superseded(retired, locale)
    large = _(
        "The PDF is larger than 7 MB. Where it is too large to attach, buyers get a link, unless the rule forbids that."
    )
    warnings = (large if pdf["size"] > LARGE_PDF_BYTES else None, language_warning(document, locale))
    revision = put_file(document, locale, pdf, version)
    db.session.commit()
    return revision, list(filter(None, warnings)) if revision else []


def restore_file(old: Revision, locale: str) -> Revision | None:
    """Makes an older file the next revision. Returns None if it is the current one."""
    revision = put_file(old.document, locale, as_stored_pdf(old), old.version)
    db.session.commit()
    return revision


def _locale_by_name(document: Document, file_name: str) -> str:
    """Reads the name as a bulk upload does."""
    known = {*map(fold, read_patterns(document.skus).patterns), *current_library().by_exact_sku}
    read_as = NameReader(locales_in_use()).read(file_name, known).locale
    locale, *others = locales_by_name(document, file_name, read_as)
    if others:
        raise UserError(_("Several languages have a file of this name. Say which one this is."), "locale")
    return locale


def withdraw_file(revision: Revision) -> None:
    if revision.current:
        retire_file(revision.document, revision.locale)
    db.session.commit()


def delete_document(document: Document) -> None:
    if numbers := [each.number for each in document.revisions]:
        db.session.merge(DeletedDocument(code=document.code, last_revision=max(numbers)))
    db.session.delete(document)
    db.session.commit()


def file_uploads(user_id: int, previewed: str) -> int | None:
    """Carries out `plan_uploads`, and returns how many files it saved, or None if the user has no uploads.

    `previewed` is the fingerprint of the plan that the user saw. Any other plan is refused.
    """
    lock(["bulk upload"])
    if not (uploads := uploads_of(user_id)):
        return None
    if fingerprint(plan := plan_uploads(uploads)) != previewed:
        raise UserError(_("The files or the library changed meanwhile. Nothing was saved. Check the list again."))
    save_uploads(plan)
    cancel_bulk_upload(user_id)
    return sum(planned.changes_something for planned in plan)


def cancel_bulk_upload(user_id: int) -> None:
    discard_uploads(user_id)
    db.session.commit()


def correct_upload(upload: Upload, kind: str, sku: str, locale: str, insisted: bool) -> None:
    upload.sku, upload.locale, upload.doubt, upload.corrected = sku, locale, None, True
    upload.kind, upload.insisted = kind, insisted
    db.session.commit()


def remove_upload(upload: Upload) -> None:
    db.session.delete(upload)
    db.session.commit()
