"""How the management API writes a reply or an error."""

from dataclasses import fields
from datetime import date
from typing import Any, NoReturn

from flask import Blueprint, Response, abort, request
from sqlalchemy.exc import IntegrityError
from werkzeug.exceptions import RequestEntityTooLarge

from pm.documents.pdfs import MAX_DOCUMENT_BYTES, MEGABYTE
from pm.errors import UserError
from pm.extensions.database import db
from pm.web.api.problems import api_blueprint, problem

WRONG_COUNT = "If the count is wrong, the reply is 409 and has the right one as `count`."


def management_blueprint(name: str, url_prefix: str) -> Blueprint:
    blueprint = api_blueprint(name, url_prefix)
    blueprint.register_error_handler(UserError, _refused)
    blueprint.register_error_handler(IntegrityError, _collided)
    blueprint.register_error_handler(RequestEntityTooLarge, _too_large)
    blueprint.after_request(_never_cached)
    return blueprint


def require_count(expected: int, count: int) -> None:
    if expected != count:
        conflict(f"Nothing was done, since the count is {count} and not {expected}.", count=count)


def conflict(detail: str, **members: object) -> NoReturn:
    abort(problem(409, detail, **members))


def shaped(shape: Any, row: object, **values: object) -> dict[str, Any]:
    """The fields of a dataclass, from the values or else from the row. Times are written as `pm log` writes them."""
    found = {each.name: values[each.name] if each.name in values else getattr(row, each.name) for each in fields(shape)}
    return {name: value.isoformat() if isinstance(value, date) else value for name, value in found.items()}


def _refused(error: UserError) -> Response:
    db.session.rollback()
    field, message = error.field or "", str(error)
    if request.method == "DELETE" and not field:  # the request is sound, and something stands in its way
        return problem(409, message)
    return problem(422, f"{field}: {message}" if field else message, errors=[{"field": field, "message": message}])


def _collided(_error: IntegrityError) -> Response:
    db.session.rollback()
    return problem(409, "Someone else changed this at the same moment. Read it, and send the request again.")


def _too_large(_error: RequestEntityTooLarge) -> Response:
    limit = min(request.max_content_length or 0, MAX_DOCUMENT_BYTES) // MEGABYTE
    return problem(413, f"The body is larger than the limit of {limit} MB.")


def _never_cached(response: Response) -> Response:
    response.headers["Cache-Control"] = "no-store"
    return response
