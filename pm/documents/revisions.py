"""Changes to a document's files. A revision's file is never altered: a changed file is the next one."""

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.documents.file_names import name_key
from pm.documents.models import DeletedDocument, Document, Revision
from pm.documents.pdfs import StoredPdf
from pm.extensions.cache import cached


@cached("documents")
def _last_revisions(session: Session) -> dict[str, int]:
    return {each.code: each.last_revision for each in session.scalars(select(DeletedDocument))}


def put_file(document: Document, locale: str, pdf: StoredPdf, version: str | None = None) -> Revision | None:
    """Returns the new revision, or None if the current one has the same bytes. That one then takes the `version`."""
    current = document.current_files().get(locale)
    if current and current.sha256 == pdf["sha256"]:
        current.version = version or current.version
        return None
    retire_file(document, locale)
    numbers = (each.number for each in document.revisions if each.locale == locale)
    number = 1 + max(numbers, default=_last_revisions().get(document.code, 0))
    document.revisions.append(
        revision := Revision(locale=locale, number=number, current=True, version=version or None, **pdf)
    )
    return revision


def locales_by_name(document: Document, file_name: str, read_as: str) -> set[str]:
    """The locales under which the document has filed this name. A revision follows them, however its name reads."""
    key = name_key(file_name)
    namesakes = [each for each in document.revisions if name_key(each.file_name) == key]
    filed = {each.locale for each in namesakes if each.current} or {each.locale for each in namesakes[-1:]}
    names_another_file = filed == {""} and read_as in document.current_files()
    return {read_as} if not filed or (read_as and read_as in filed) or names_another_file else filed


def retired_copy(document: Document, locale: str, sha256: str) -> Revision | None:
    """The replaced or withdrawn revision that this file would bring back."""
    copies = [each for each in document.revisions if each.sha256 == sha256]
    # A file without a language may be an old copy of any language's.
    rivals = [each for each in copies if each.locale == locale] or ([] if locale else copies)
    return rivals[-1] if rivals and not any(each.current for each in rivals) else None


def language_warning(document: Document, locale: str) -> str | None:
    """Warns if a new file replaces none of the current ones, since its language may be missing or wrong."""
    files, language = document.current_files(), locale.partition("_")[0]
    kept = ", ".join(sorted(other for other in files if other and language in ("", other.partition("_")[0])))
    if locale in files or not kept:
        return None
    return _(
        "The files for these languages are still sent: %(languages)s. To replace one, upload the new file"
        " with that language.",
        languages=kept,
    )


def retire_file(document: Document, locale: str) -> None:
    """The file is sent no more. It stays as a revision."""
    if current := document.current_files().get(locale):
        current.current = False
