"""Decides where each file of a bulk upload goes, and puts it there."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from pm.documents.library import current_library
from pm.documents.models import Document, Upload
from pm.documents.pdfs import as_stored_pdf
from pm.documents.revisions import language_warning, put_file
from pm.extensions.database import db
from pm.matching.patterns import fold, write_patterns
from pm.text import code_from


class Effect(StrEnum):
    LEFT_OUT = "left-out"
    REVISION = "revision"
    NEW_LANGUAGE = "language"
    NEW_DOCUMENT = "document"
    UNCHANGED = "unchanged"


@dataclass
class PlannedUpload:
    upload: Upload
    effect: Effect
    document: Document | None = None  # the one that exists
    remark: str | None = None  # why it is left out, or what to check

    @property
    def changes_something(self) -> bool:
        return self.effect not in (Effect.LEFT_OUT, Effect.UNCHANGED)


def plan_uploads(uploads: Sequence[Upload], kind: str) -> list[PlannedUpload]:
    """Says what saving would do with each file. Files that are left out or flagged come first."""
    by_file_name = defaultdict(list)
    for document in current_library().documents.values():
        for name in {fold(file.file_name) for file in document.current_files().values() if document.kind == kind}:
            by_file_name[name].append(document)
    plan = [_plan_upload(upload, kind, by_file_name[fold(upload.file_name)]) for upload in uploads]
    _leave_out_conflicts([planned for planned in plan if planned.effect != Effect.LEFT_OUT])
    return sorted(plan, key=lambda planned: (planned.effect != Effect.LEFT_OUT, not planned.remark))


def fingerprint(plan: Sequence[PlannedUpload]) -> str:
    """Tells whether what is about to be saved is what the preview showed."""
    facts = [(f.upload.id, f.upload.sku, f.upload.locale, f.effect, f.document and f.document.id) for f in plan]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def save_uploads(plan: Sequence[PlannedUpload], kind: str) -> None:
    existing = {
        each.id: each for each in db.session.scalars(select(Document).options(selectinload(Document.revisions)))
    }
    codes = {document.code.lower() for document in existing.values()}
    new: dict[str, Document] = {}
    for planned in plan:
        if not planned.changes_something:
            continue
        upload, key = planned.upload, fold(planned.upload.sku)
        if not planned.document and key not in new:
            codes.add(code := code_from(f"{kind}-{upload.sku}", codes, "document"))
            new[key] = Document(code=code, title=upload.sku, kind=kind, skus=write_patterns([upload.sku]))
        put_file(existing[planned.document.id] if planned.document else new[key], upload.locale, as_stored_pdf(upload))
    db.session.add_all(new.values())


def _plan_upload(upload: Upload, kind: str, with_its_name: Sequence[Document]) -> PlannedUpload:
    if upload.refusal or not upload.sku:
        return PlannedUpload(upload, Effect.LEFT_OUT, remark=upload.refusal or _("The file name contains no SKU."))
    library, doubt = current_library(), upload.doubt and f"{upload.doubt.translated()}."
    named = [each for each in library.by_exact_sku.get(fold(upload.sku), ()) if each.kind == kind]
    by_name = [each for each in with_its_name if each in named or not (named or upload.corrected)]
    match by_name or named:
        case []:
            others = ", ".join(each.title for each in library.documents_for([upload.sku], kind))
            overlap = others and _("%(titles)s covers this SKU too, so buyers would get both.", titles=others)
            return PlannedUpload(upload, Effect.NEW_DOCUMENT, remark=" ".join(filter(None, (doubt, overlap))) or None)
        case [document]:
            current = document.current_files().get(upload.locale)
            if current and current.sha256 == upload.sha256:
                return PlannedUpload(upload, Effect.UNCHANGED, document)
            remark = None if by_name else doubt or _side_effect(document, upload.locale)
            return PlannedUpload(upload, Effect.REVISION if current else Effect.NEW_LANGUAGE, document, remark)
    return PlannedUpload(
        upload,
        Effect.LEFT_OUT,
        remark=_("Several documents fit this file. Open the right document and upload the file there."),
    )


def _side_effect(document: Document, locale: str) -> str | None:
    if len(current_library().patterns[document.id]) > 1:
        return str(_("This document is for other SKUs too, and their buyers would get this file."))
    return language_warning(document, locale)


def _leave_out_conflicts(plan: Sequence[PlannedUpload]) -> None:
    """If different files are for the same document and language, all are left out for the user to choose."""
    by_place = defaultdict(list)
    for planned in plan:
        by_place[planned.document or fold(planned.upload.sku), planned.upload.locale].append(planned)
    for first, *others in by_place.values():
        if any(other.upload.sha256 != first.upload.sha256 for other in others):
            for planned in (first, *others):
                planned.effect = Effect.LEFT_OUT
                planned.remark = _("Another file is for the same document and language. Remove or change one.")
        else:
            for copy in others:
                copy.effect, copy.remark = Effect.UNCHANGED, None
