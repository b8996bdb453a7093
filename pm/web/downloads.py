"""Responses that the browser saves."""

from collections.abc import Iterable, Sequence
from itertools import chain

from flask import Response, stream_with_context

from pm.spreadsheets import csv_lines


def csv_download(file_name: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    """Streams the rows. Give a generator that runs its own queries, since the view's transaction has ended by then."""
    # Without the byte order mark, Excel does not read the file as UTF-8.
    lines = chain(["\ufeff"], csv_lines(header, rows))
    response = Response(stream_with_context(line for line in lines), mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=file_name)
    return response
