"""Responses that the browser saves."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain

from flask import Response, abort, send_file, stream_with_context
from flask_babel import get_locale

from pm.documents.pdfs import pdf_content
from pm.extensions.database import db
from pm.extensions.paging import chunks
from pm.spreadsheets.csv_output import csv_lines


def csv_download(file_name: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    """Streams the rows. Give a generator that runs its own queries, since the view's transaction has ended by then."""
    get_locale()  # remembered from here on: the rows may be translated, and the user cannot be read by then
    # Without the byte order mark, Excel does not read the file as UTF-8.
    lines = chain(["\ufeff"], csv_lines(header, rows))
    response = Response(stream_with_context(_between_transactions(lines)), mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=file_name)
    return response


def pdf_download(file_name: str, sha256: str) -> Response:
    content = BytesIO(pdf_content(sha256) or abort(404))
    response = send_file(content, "application/pdf", as_attachment=True, download_name=file_name)
    response.headers["Cache-Control"] = "no-store"
    return response


def _between_transactions(lines: Iterable[str]) -> Iterator[str]:
    """Ends the transaction before each chunk, since the browser may take minutes to receive it."""
    for chunk in chunks(lines):
        db.session.commit()
        yield "".join(chunk)
