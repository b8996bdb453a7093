"""A document's definition, and the one function that saves it."""

from collections.abc import Callable, Mapping
from typing import Any

from pm.documents.models import Document, PdfFile
from pm.documents.pdfs import StoredPdf
from pm.documents.revisions import put_file, retire_file, retired_copy
from pm.errors import UserError
from pm.stores.fields import pattern_warnings
from pm.stores.schema import Definition, Kind, LocaleName, Name, Schema, Skus, Text, write_row
from pm.stores.when import check_products, check_when


class FileDefinition(Schema):
    locale: LocaleName | None = None
    path: Text
    version: Name | None = None


class DocumentDefinition(Definition):
    title: Name = ""
    kind: Kind
    skus: Skus = ""
    when: Any = []  # `save_document` checks it, since an error names a place inside it
    files: list[FileDefinition] = []
    version: Name | None = None  # of each file that names none


def save_document(
    document: Document, definition: DocumentDefinition, pdfs: Mapping[str, StoredPdf] | None = None
) -> list[str]:
    """Returns warnings. `pdfs` has each file that the definition names; without it, the files stay as they are."""
    when = check_when(definition.when, items_only=True)
    warnings = pattern_warnings(check_products(definition.skus, when))
    write_row(document, definition.columns(Document) | {"when": when})
    return warnings if pdfs is None else warnings + _replace_files(document, definition, pdfs)


def describe_document(document: Document, name_file: Callable[[PdfFile], str]) -> dict[str, Any]:
    current = sorted(document.current_files().items())
    files = [{"locale": locale or None, "path": name_file(file), "version": file.version} for locale, file in current]
    chosen_by = {"skus": document.skus or None, "when": document.when or None}
    return DocumentDefinition.values_of(document) | chosen_by | {"files": files}


def _replace_files(document: Document, definition: DocumentDefinition, pdfs: Mapping[str, StoredPdf]) -> list[str]:
    """Leaves out a file that was retired in the admin: an outdated set-up file must not undo that."""
    files = definition.files
    versions = {file.locale or "": file.version or definition.version for file in files}
    by_locale, warnings = {file.locale or "": pdfs[file.path] for file in files}, []
    if len(by_locale) < len(files):
        raise UserError("Give one file for each language.", "files")
    before = document.current_files()
    for locale in before.keys() - by_locale.keys():
        retire_file(document, locale)
        warnings.append(f"{before[locale].file_name} is not listed under files, and is sent no more.")
    for locale, pdf in by_locale.items():
        retired = retired_copy(document, locale, pdf["sha256"])
        if retired and retired.locale == locale and not retired.retired_by_import:
            warnings.append(
                f"{pdf['file_name']} is left out: it is revision {retired.number}, which was replaced or withdrawn in "
                "the admin. Correct the set-up file, or upload it on the document's page to send it again."
            )
        elif (revision := put_file(document, locale, pdf, versions[locale])) and retired and retired.locale == locale:
            warnings.append(
                f"{revision.file_name} was retired as revision {retired.number}, and is now sent again as revision "
                f"{revision.number}. If that is not meant, correct the set-up file and import it again."
            )
    for revision in before.values():
        if not revision.current:
            revision.retired_by_import = True
    return warnings
