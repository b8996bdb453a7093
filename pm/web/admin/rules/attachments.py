"""A rule's PDFs while its form is open. An upload is stored at once, and the form carries a signed ticket for it."""

from typing import Any, cast

from flask import request
from flask_babel import gettext as _
from itsdangerous import BadData
from sqlalchemy import select
from werkzeug.datastructures import FileStorage
from wtforms import Field, ValidationError
from wtforms.widgets import FileInput

from pm.documents.models import Pdf, PdfFile
from pm.documents.pdfs import MAX_PDF_BYTES, StoredPdf, as_stored_pdf
from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.signing import signer
from pm.rules.actions import upload_attachment
from pm.rules.checks import check_pdf_size
from pm.text import one_line

_PURPOSE = "attachment"


class AttachmentsField(Field):
    """Takes tickets and new files under one name."""

    widget = FileInput(multiple=True)
    limit = MAX_PDF_BYTES
    data: list[StoredPdf]
    uploads: tuple[FileStorage, ...] = ()
    refused: tuple[str, ...] = ()  # the names of the files that this request could not store
    has_told = False  # whether a save has named the refused files

    def process_data(self, value: list[PdfFile] | None) -> None:
        self.data = list(map(as_stored_pdf, value or ()))

    def process_formdata(self, valuelist: list[Any]) -> None:
        self.uploads = tuple(each for each in valuelist if isinstance(each, FileStorage) and each.filename)
        pdfs = [read_ticket(each) for each in dict.fromkeys(valuelist) if isinstance(each, str) and each]
        hashes = [pdf["sha256"] for pdf in pdfs if pdf]
        stored = set(db.session.scalars(select(Pdf.sha256).where(Pdf.sha256.in_(hashes))))
        self.data = [pdf for pdf in pdfs if pdf and pdf["sha256"] in stored]
        if len(self.data) < len(pdfs):
            raise ValidationError(_("A PDF is no longer stored. Check the list, and upload it again."))

    def store_uploads(self) -> None:
        """Commits each upload, so that it survives an error in the rest of the form."""
        for upload in self.uploads:
            try:
                self.data = upload_attachment(self.data, upload.filename or "", upload.read(MAX_PDF_BYTES + 1))
            except UserError as error:
                self.process_errors = [*self.process_errors, str(error)]
                self.refused += (upload.filename or "",)

    def stop_for_refused(self) -> None:
        """The page's script uploads at once, and its error is easy to miss. So the next save stops once."""
        self.has_told = "send_test" not in request.form
        if self.has_told and (names := self._missing("refused_pdfs")):
            message = _("Not attached: %(names)s. Upload it, or save again to go without.", names=", ".join(names))
            self.process_errors = [*self.process_errors, message]

    @property
    def left_out(self) -> list[str]:
        """The files that were refused since the form was opened, and have not been uploaded again."""
        return list(dict.fromkeys([*self._missing("left_out_pdfs"), *self._missing("refused_pdfs"), *self.refused]))

    def _missing(self, key: str) -> list[str]:
        attached = {pdf["file_name"] for pdf in self.data}
        return [one_line(name)[:255] for name in request.form.getlist(key)[:20] if name not in attached]

    @property
    def size(self) -> int:
        return sum(pdf["size"] for pdf in self.data)

    @property
    def warnings(self) -> list[str]:
        return check_pdf_size(min(self.size, MAX_PDF_BYTES))

    def tickets(self) -> list[tuple[str, StoredPdf]]:
        return [(signer(_PURPOSE).dumps(pdf), pdf) for pdf in self.data]


def read_ticket(ticket: str) -> StoredPdf | None:
    try:
        return cast(StoredPdf, signer(_PURPOSE).loads(ticket))
    except BadData:
        return None
