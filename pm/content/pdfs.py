"""PDFs live in the database, each once, under their SHA-256."""

import hashlib
from collections.abc import Collection
from datetime import timedelta
from typing import TypedDict

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, delete, exists, select, update

from pm import clock
from pm.content.models import REFERS_TO_PDF, Pdf, Upload
from pm.errors import Mistake
from pm.extensions.database import Model, changed_rows, connection, unless_present
from pm.text import one_line, storable

MEGABYTE = 1024 * 1024
MAX_PDF_BYTES = 20 * MEGABYTE  # of one file, and of one email's files together
LARGE_PDF_BYTES = 7 * MEGABYTE  # some relays refuse more
MAX_NAME_BYTES = 240  # so that an export can write it to any file system
UPLOADS_KEPT_FOR = timedelta(days=1)  # a form that is not saved yet may still refer to them


class StoredPdf(TypedDict):
    file_name: str
    size: int
    sha256: str


def plain_name(file_name: str) -> str:
    return one_line(storable(file_name)).replace("\\", "/").rpartition("/")[2].strip(". ") or "document.pdf"


def store_pdf(file_name: str, content: bytes) -> StoredPdf:
    name = plain_name(file_name)
    if len(name.encode()) > MAX_NAME_BYTES:
        raise Mistake(_("Shorten the name of the file %(name)s…", name=name[:40]))
    if len(content) > MAX_PDF_BYTES:
        raise Mistake(_("%(name)s is larger than the limit of 20 MB. Use a smaller file.", name=name))
    if not content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-"):
        raise Mistake(_("%(name)s is not a PDF. Save or export it as a PDF first.", name=name))
    sha256 = hashlib.sha256(content).hexdigest()
    connection().execute(unless_present(Pdf), {"sha256": sha256, "size": len(content), "content": content})
    about_to_go = update(Pdf).where(Pdf.sha256 == sha256, Pdf.stored_at < clock.now() - UPLOADS_KEPT_FOR / 2)
    connection().execute(about_to_go.values(stored_at=clock.now()))
    return StoredPdf(file_name=name, size=len(content), sha256=sha256)


def pdf_content(sha256: str) -> bytes | None:
    return connection().scalar(select(Pdf.content).filter_by(sha256=sha256))


def discard_pdfs(hashes: Collection[str]) -> None:
    """Deletes those of these PDFs that nothing refers to."""
    _delete_unused(Pdf.sha256.in_(hashes))


def prune_pdfs() -> int:
    connection().execute(delete(Upload).where(Upload.uploaded_at < clock.now() - UPLOADS_KEPT_FOR))
    return _delete_unused(Pdf.stored_at < clock.now() - UPLOADS_KEPT_FOR)


def _delete_unused(condition: ColumnElement[bool]) -> int:
    columns = (column for table in Model.metadata.tables.values() for column in table.c if column.info == REFERS_TO_PDF)
    return changed_rows(delete(Pdf).where(condition, *(~exists().where(column == Pdf.sha256) for column in columns)))
