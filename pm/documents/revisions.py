"""Changes to a document's files. A revision is never altered: a changed file is the next one."""

from flask_babel import gettext as _

from pm.documents.models import Document, Revision
from pm.documents.pdfs import StoredPdf
from pm.matching.patterns import fold


def put_file(document: Document, locale: str, pdf: StoredPdf) -> Revision | None:
    """Returns the new revision, or None if the current one has the same bytes."""
    current = document.current_files().get(locale)
    if current and current.sha256 == pdf["sha256"]:
        return None
    retire_file(document, locale)
    number = 1 + max((each.number for each in document.revisions if each.locale == locale), default=0)
    document.revisions.append(revision := Revision(locale=locale, number=number, current=True, **pdf))
    return revision


def locale_by_name(document: Document, pdf: StoredPdf) -> str:
    """Returns the locale of the one current file with this name, so that it is replaced if no language is given."""
    locales = [
        locale for locale, file in document.current_files().items() if fold(file.file_name) == fold(pdf["file_name"])
    ]
    return locales[0] if len(locales) == 1 else ""


def language_warning(document: Document, locale: str) -> str | None:
    """Warns if a new file replaces none of the current ones, since its language may be missing or wrong."""
    files, language = document.current_files(), locale.partition("_")[0]
    kept = ", ".join(sorted(other for other in files if other and language in ("", other.partition("_")[0])))
    if locale in files or not kept:
        return None
    return str(
        _(
            "The files for these languages are still sent: %(languages)s. To replace one, upload the new file"
            " with that language.",
            languages=kept,
        )
    )


def retire_file(document: Document, locale: str) -> None:
    """The file is sent no more. It stays as a revision."""
    if current := document.current_files().get(locale):
        current.current = False
