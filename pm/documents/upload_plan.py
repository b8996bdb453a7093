"""Decides where each file of a bulk upload goes, and puts it there."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from pm.documents.file_names import COMMON_LANGUAGES, MAY_BE_PART_OF_THE_SKU, NameReader, name_key
from pm.documents.library import current_library, locales_in_use
from pm.documents.models import Document, Upload
from pm.documents.pdfs import as_stored_pdf
from pm.documents.revisions import language_warning, locales_by_name, put_file, retired_copy
from pm.extensions.database import db
from pm.matching.patterns import fold, write_patterns
from pm.text import code_from

MANY_FILES = 10  # so many names that end in one language are no accident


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
    locale: str
    document: Document | None = None  # the one that exists
    remark: str | None = None  # why it is left out, or what to check
    outdated: bool = False  # it is saved only if the user insists

    @property
    def changes_something(self) -> bool:
        return self.effect not in (Effect.LEFT_OUT, Effect.UNCHANGED)


def plan_uploads(uploads: Sequence[Upload]) -> list[PlannedUpload]:
    """Says what saving would do with each file. Files that are left out or flagged come first."""
    by_file_name = defaultdict(list)
    for document in current_library().documents.values():
        for name in {name_key(file.file_name) for file in document.revisions}:
            by_file_name[document.kind, name].append(document)
    counts = Counter(upload.locale for upload in uploads if upload.locale.partition("_")[0] in COMMON_LANGUAGES)
    plan = [
        _plan_upload(upload, by_file_name[upload.kind, name_key(upload.file_name)], counts[upload.locale] >= MANY_FILES)
        for upload in uploads
    ]
    _leave_out_conflicts([planned for planned in plan if planned.effect != Effect.LEFT_OUT])
    return sorted(plan, key=lambda planned: (planned.effect != Effect.LEFT_OUT, not planned.remark))


def fingerprint(plan: Sequence[PlannedUpload]) -> str:
    """Tells whether what is about to be saved is what the preview showed."""
    facts = [
        (each.upload.id, each.upload.kind, each.upload.sku, each.locale, each.effect, _newest_file(each.document))
        for each in plan
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _newest_file(document: Document | None) -> tuple[int, int] | None:
    return (document.id, max((each.id for each in document.revisions), default=0)) if document else None


def save_uploads(plan: Sequence[PlannedUpload]) -> None:
    existing = {
        each.id: each for each in db.session.scalars(select(Document).options(selectinload(Document.revisions)))
    }
    codes = {document.code.lower() for document in existing.values()}
    new: dict[tuple[str, str], Document] = {}
    for planned in plan:
        if not planned.changes_something:
            continue
        upload, kind = planned.upload, planned.upload.kind
        key = kind, fold(upload.sku)
        if not planned.document and key not in new:
            codes.add(code := code_from(f"{kind}-{upload.sku}", codes, "document"))
            new[key] = Document(code=code, title=upload.sku, kind=kind, skus=write_patterns([upload.sku]))
        put_file(existing[planned.document.id] if planned.document else new[key], planned.locale, as_stored_pdf(upload))
    db.session.add_all(new.values())


def _plan_upload(upload: Upload, with_its_name: Sequence[Document], language_is_sure: bool) -> PlannedUpload:
    if upload.refusal or not upload.sku:
        return _left_out(upload, upload.refusal or _("The file name contains no SKU."))
    library, doubt = current_library(), upload.doubt and f"{upload.doubt.translated()}."
    named = [each for each in library.by_exact_sku.get(fold(upload.sku), ()) if each.kind == upload.kind]
    by_name = [each for each in with_its_name if each in named or not (named or _has_new_sku(upload))]
    match by_name or named:
        case []:
            if language_is_sure and upload.doubt == MAY_BE_PART_OF_THE_SKU:
                doubt = None
            others = ", ".join(each.title for each in library.documents_for([upload.sku], upload.kind))
            overlap = others and _("%(titles)s covers this SKU too, so buyers would get both.", titles=others)
            remark = " ".join(filter(None, (doubt, overlap))) or None
            return PlannedUpload(upload, Effect.NEW_DOCUMENT, upload.locale, remark=remark)
        case [document]:
            locales = (
                {upload.locale} if upload.corrected else locales_by_name(document, upload.file_name, upload.locale)
            )
            if len(locales) > 1:
                return _left_out(upload, _("Several languages have a file of this name. Say which one this is."))
            locale = locales.pop()
            notes = () if by_name else (doubt, _side_effect(document, locale))
            return _plan_revision(upload, document, locale, " ".join(filter(None, notes)) or None)
    return _left_out(upload, _("Several documents fit this file. Open the right document and upload the file there."))


def _has_new_sku(upload: Upload) -> bool:
    """Whether the user gave it a SKU that its name does not hold."""
    return upload.corrected and upload.sku not in NameReader(locales_in_use()).possible_skus(upload.file_name)


def _left_out(upload: Upload, reason: str) -> PlannedUpload:
    return PlannedUpload(upload, Effect.LEFT_OUT, upload.locale, remark=reason)


def _plan_revision(upload: Upload, document: Document, locale: str, remark: str | None) -> PlannedUpload:
    current, outdated = document.current_files().get(locale), None
    if current and current.sha256 == upload.sha256:
        return PlannedUpload(upload, Effect.UNCHANGED, locale, document)
    if retired := retired_copy(document, locale, upload.sha256):
        outdated = _("This is revision %(number)s, which was replaced or withdrawn.", number=retired.number)
    elif current and current.created_at > upload.uploaded_at:
        outdated = _("Revision %(number)s was saved after this file was uploaded.", number=current.number)
    effect = Effect.REVISION if current else Effect.NEW_LANGUAGE
    if outdated and not upload.insisted:
        effect = Effect.LEFT_OUT
    return PlannedUpload(upload, effect, locale, document, outdated or remark, bool(outdated))


def _side_effect(document: Document, locale: str) -> str | None:
    if len(current_library().patterns[document.id]) > 1:
        return _("This document is for other SKUs too, and their buyers would get this file.")
    return language_warning(document, locale)


def _leave_out_conflicts(plan: Sequence[PlannedUpload]) -> None:
    """If different files are for the same document and language, all are left out for the user to choose."""
    by_place = defaultdict(list)
    for planned in plan:
        by_place[planned.document or (planned.upload.kind, fold(planned.upload.sku)), planned.locale].append(planned)
    for first, *others in by_place.values():
        if any(other.upload.sha256 != first.upload.sha256 for other in others):
            for planned in (first, *others):
                planned.effect = Effect.LEFT_OUT
                planned.remark = _("Another file is for the same document and language. Remove or change one.")
        else:
            for copy in others:
                copy.effect, copy.remark = Effect.UNCHANGED, None
