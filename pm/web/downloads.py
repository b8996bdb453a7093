"""Responses that the browser saves."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain

from flask import Response, abort, request, send_file, stream_with_context
from flask_babel import get_locale

from pm.documents.models import Pdf
from pm.documents.pieces import Pieces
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
    """Streams the file, or the range of it that was asked for."""
    size = (db.session.get(Pdf, sha256) or abort(404)).size
    # `send_file` knows how to name any file, but would read a stream in small blocks.
    response = send_file(
        BytesIO(), "application/pdf", as_attachment=True, download_name=file_name, conditional=False, etag=sha256
    )
    response.response, response.content_length = Pieces(sha256, size), size
    response.direct_passthrough = False
    response.headers.update({"Cache-Control": "no-store", "Accept-Ranges": "bytes"})
    has_one_range = request.range and len(request.range.ranges) == 1  # for several, the whole file is a right answer
    response.make_conditional(request, accept_ranges=True, complete_length=size if has_one_range else None)
    return response


def _between_transactions(lines: Iterable[str]) -> Iterator[str]:
    """Ends the transaction before each chunk, since the browser may take minutes to receive it."""
    for chunk in chunks(lines):
        db.session.commit()
        yield "".join(chunk)
