"""Reads a request's body while no transaction is open, since a client may take minutes to send it."""

from flask import request

from pm.extensions.database import db
from pm.web.http.headers import is_from_program


def receive_body() -> None:
    """Skips the API and the hooks, which read the raw body with `request_body`."""
    if (request.content_length or "Transfer-Encoding" in request.headers) and not is_from_program(request):
        db.session.rollback()
        request.get_data(parse_form_data=True)
