"""A document's definition, and the one function that saves it."""

from collections.abc import Callable, Mapping
from typing import Any

from pm.documents.models import Document, PdfFile
from pm.documents.pdfs import StoredPdf
from pm.documents.revisions import put_file, retire_file
from pm.errors import UserError
from pm.stores.fields import check_patterns, pattern_warnings
from pm.stores.schema import Definition, Kind, LocaleName, Name, Schema, Skus, Text, write_row


class FileDefinition(Schema):
    locale: LocaleName | None = None
    path: Text


class DocumentDefinition(Definition):
    title: Name = ""
    kind: Kind
    skus: Skus
    files: list[FileDefinition] = []


def save_document(
    document: Document, definition: DocumentDefinition, pdfs: Mapping[str, StoredPdf] | None = None
) -> list[str]:
    """Returns warnings. `pdfs` has each file that the definition names; without it, the files stay as they are."""
    warnings = pattern_warnings(check_patterns(definition.skus))
    write_row(document, definition.columns(Document))
    return warnings if pdfs is None else warnings + _replace_files(document, definition.files, pdfs)


def describe_document(document: Document, name_file: Callable[[PdfFile], str]) -> dict[str, Any]:
    current = sorted(document.current_files().items())
    files = [{"locale": locale or None, "path": name_file(file)} for locale, file in current]
    return DocumentDefinition.values_of(document) | {"files": files}


def _replace_files(document: Document, files: list[FileDefinition], pdfs: Mapping[str, StoredPdf]) -> list[str]:
    """Warns if a retired file comes back: an outdated set-up file would silently undo a change made in the admin."""
    by_locale, warnings = {file.locale or "": pdfs[file.path] for file in files}, []
    if len(by_locale) < len(files):
        raise UserError("Give one file for each language.", "files")
    for locale in document.current_files().keys() - by_locale.keys():
        retire_file(document, locale)
    for locale, pdf in by_locale.items():
        earlier = [each.number for each in document.revisions if (each.locale, each.sha256) == (locale, pdf["sha256"])]
        if (revision := put_file(document, locale, pdf)) and earlier:
            warnings.append(
                f"{revision.file_name} was retired as revision {max(earlier)}, and is now sent again as revision "
                f"{revision.number}. If that is not meant, correct the set-up file and import it again."
            )
    return warnings
