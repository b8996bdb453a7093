"""Errors as RFC 9457 problem documents."""

import logging
from dataclasses import dataclass, field
from http import HTTPStatus

from flask import Blueprint, Response, jsonify, request
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from pm.extensions.encryption import UnreadableSecret
from pm.intake.payloads import BrokenJson, field_errors

logger = logging.getLogger("pm.intake")
RETRY_AFTER_SECONDS = 5


@dataclass(frozen=True)
class Problem:
    type: str
    title: str
    status: int
    detail: str
    errors: list[dict[str, str]] = field(default_factory=list)  # with 422: each has `field` and `message`


def problem(status: int, detail: str, **members: object) -> Response:
    response = jsonify(type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail, **members)
    response.status_code, response.content_type = status, "application/problem+json"
    return response


def problem_for(error: HTTPException) -> Response:
    detail = error.description or ""
    if detail == RequestEntityTooLarge.description:
        detail = "The body is larger than the limit of 5 MB."
    response = problem(error.code or 500, detail)
    response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    return response


def api_blueprint(name: str, url_prefix: str | None = None) -> Blueprint:
    """Its errors are problem documents."""
    blueprint = Blueprint(name, __name__, url_prefix=url_prefix)
    blueprint.register_error_handler(HTTPException, problem_for)
    blueprint.register_error_handler(BrokenJson, lambda error: problem(400, str(error)))
    blueprint.register_error_handler(ValidationError, _invalid)
    blueprint.register_error_handler(SQLAlchemyError, unavailable)
    blueprint.register_error_handler(UnreadableSecret, unavailable)
    return blueprint


def _invalid(error: ValidationError) -> Response:
    errors = field_errors(error)
    detail = "; ".join(f"{each['field'] or 'the body'}: {each['message']}" for each in errors[:5])
    return problem(422, detail if request.method == "GET" else f"Nothing was stored. {detail}", errors=errors)


def unavailable(error: Exception, status: int = 503) -> Response:
    logger.error("A request was answered with %s: %s", status, str(error).partition("\n")[0])
    response = problem(status, "The request could not be completed. Send it again: a repeat does no harm.")
    response.headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return response
