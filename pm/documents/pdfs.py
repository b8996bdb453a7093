"""PDFs live in the database, each once, under their SHA-256."""

import hashlib
import time
from collections.abc import Collection
from datetime import timedelta
from io import SEEK_END, BytesIO
from typing import IO, TypedDict

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, and_, delete, exists, select, update

from pm import clock
from pm.documents.models import REFERS_TO_PDF, Pdf, PdfFile, PdfPiece, Upload
from pm.documents.pieces import write_pieces
from pm.errors import UserError
from pm.extensions.database import Model, connection, db, execute_counting_rows, insert_if_absent
from pm.extensions.paging import give_way
from pm.text import one_line, storable

MEGABYTE = 1024 * 1024
MAX_DOCUMENT_BYTES = 200 * MEGABYTE  # of a file in the library
MAX_PDF_BYTES = 20 * MEGABYTE  # of the files that one email attaches
LARGE_PDF_BYTES = 7 * MEGABYTE  # some relays refuse more
MAX_NAME_BYTES = 240  # so that an export can write it to any file system
UPLOADS_KEPT_FOR = timedelta(days=1)  # a form that is not saved yet may still refer to them


class StoredPdf(TypedDict):
    file_name: str
    size: int
    sha256: str


def as_stored_pdf(file: PdfFile | Upload) -> StoredPdf:
    return StoredPdf(file_name=file.file_name, size=file.size, sha256=file.sha256)


def plain_name(file_name: str) -> str:
    return one_line(storable(file_name)).replace("\\", "/").rpartition("/")[2].strip(". ") or "document.pdf"


def checked_pdf(file_name: str, file: IO[bytes], most: int = MAX_DOCUMENT_BYTES) -> StoredPdf:
    """Says what would be stored, and stores nothing."""
    name = plain_name(file_name)
    if len(name.encode()) > MAX_NAME_BYTES:
        raise UserError(_("Shorten the name of the file %(name)s…", name=name[:40]))
    if (size := file.seek(0, SEEK_END)) > most:
        facts = {"name": name, "limit": most // MEGABYTE}
        raise UserError(_("%(name)s is larger than the limit of %(limit)s MB. Use a smaller file.", **facts))
    file.seek(0)
    sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    if not connection().scalar(select(exists().where(Pdf.sha256 == sha256))):  # each file is judged once
        from pm.documents.pdf_check import check_pdf  # only now, since pypdf is slow to import

        check_pdf(name, file)
    return StoredPdf(file_name=name, size=size, sha256=sha256)


def store_pdf(file_name: str, content: bytes | IO[bytes], most: int = MAX_DOCUMENT_BYTES) -> StoredPdf:
    """Commits as it goes if the file is too large to attach, so that orders need not wait for it."""
    file = BytesIO(content) if isinstance(content, bytes) else content
    pdf = checked_pdf(file_name, file, most)
    sha256, size = pdf["sha256"], pdf["size"]
    connection().execute(insert_if_absent(Pdf), {"sha256": sha256, "size": size})
    about_to_go = update(Pdf).where(Pdf.sha256 == sha256, Pdf.stored_at < clock.now() - UPLOADS_KEPT_FOR / 2)
    connection().execute(about_to_go.values(stored_at=clock.now()))
    write_pieces(sha256, file, size, committing=size > MAX_PDF_BYTES)
    return pdf


def commit_pdf(file_name: str, content: bytes | IO[bytes]) -> StoredPdf:
    """Commits each of many PDFs by itself, so that orders need not wait. It is unseen until a row refers to it."""
    started = time.monotonic()
    pdf = store_pdf(file_name, content)
    db.session.commit()
    if pdf["size"] <= MAX_PDF_BYTES:  # a larger one has given way between its pieces
        give_way(started)
    return pdf


def pdf_content(sha256: str) -> bytes | None:
    """For a file that is small enough to attach. `Pieces` reads any."""
    pieces = select(PdfPiece.content).filter_by(sha256=sha256).order_by(PdfPiece.position)
    return b"".join(connection().scalars(pieces)) or None


def discard_pdfs(hashes: Collection[str]) -> None:
    """Deletes those of these PDFs that nothing refers to."""
    connection().execute(delete(Pdf).where(Pdf.sha256.in_(hashes), _is_unused()))


def prune_pdfs() -> int:
    connection().execute(delete(Upload).where(Upload.uploaded_at < clock.now() - UPLOADS_KEPT_FOR))
    return sweep_pdfs(Pdf.stored_at < clock.now() - UPLOADS_KEPT_FOR)


def sweep_pdfs(which: ColumnElement[bool]) -> int:
    """Deletes those that nothing refers to. It commits after each, since they may be gigabytes together."""
    db.session.commit()
    unused, count = and_(which, _is_unused()), 0
    for sha256 in connection().scalars(select(Pdf.sha256).where(unused)).all():
        started = time.monotonic()
        count += execute_counting_rows(delete(Pdf).where(Pdf.sha256 == sha256, unused))
        db.session.commit()
        give_way(started)
    return count


def _is_unused() -> ColumnElement[bool]:
    columns = (column for table in Model.metadata.tables.values() for column in table.c if column.info == REFERS_TO_PDF)
    return and_(*(~exists().where(column == Pdf.sha256) for column in columns))
