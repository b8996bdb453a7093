"""Limits on a request: on its size, on its work, and on the ids in its path."""

from collections.abc import Callable
from typing import TypeVar

from flask import Flask, abort, current_app, request
from werkzeug.routing import IntegerConverter, Map

from pm.documents.pdfs import MEGABYTE

DEFAULT_LIMIT = 5 * MEGABYTE
UPLOAD_LIMIT = 201 * MEGABYTE  # the largest file, and its form
HEAD_START = 1  # seconds that a request spends on counting or queueing before a worker takes over
# The rows of files that are loaded while the caller waits. The commands take any number.
MOST_PRODUCTS, MOST_SERIALS, MOST_OPT_OUTS = 200_000, 20_000, 100_000

View = TypeVar("View")


def accepts(megabytes: int, parts: int = 10_000) -> Callable[[View], View]:
    """Raises a view's limits on the request's size, and on its fields and files: each ticked store is one.

    They must be known before the CSRF check reads the form.
    """

    def declare(view: View) -> View:
        vars(view).update(size_limit=megabytes * MEGABYTE, part_limit=parts)
        return view

    return declare


class _Id(IntegerConverter):
    """A number too large for its column is a missing page, not a database error."""

    bits = 31

    def __init__(self, url_map: Map) -> None:
        super().__init__(url_map, max=2**self.bits - 1)


class _BigId(_Id):
    bits = 63


def init_limits(app: Flask) -> None:
    app.config.update(MAX_CONTENT_LENGTH=DEFAULT_LIMIT, MAX_FORM_MEMORY_SIZE=DEFAULT_LIMIT)
    app.url_map.converters.update(int=_Id, bigint=_BigId)
    app.before_request(_apply_limits)


def _apply_limits() -> None:
    if "\0" in request.path:
        abort(404)
    view = current_app.view_functions.get(request.endpoint or "")
    if view and (limit := vars(view).get("size_limit")):
        request.max_content_length = request.max_form_memory_size = limit
        request.max_form_parts = vars(view)["part_limit"]
        if request.mimetype == "multipart/form-data":
            # Files go to disk. Reading one that is too large lets the form refuse it, and keep what was typed.
            request.max_content_length = max(limit, UPLOAD_LIMIT)
