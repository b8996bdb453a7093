"""How the management API reads a request, and writes a reply or an error."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from datetime import date
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Annotated, Any, NoReturn, TypeVar

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from sqlalchemy.exc import IntegrityError
from werkzeug.exceptions import RequestEntityTooLarge

from pm.documents.pdfs import MAX_DOCUMENT_BYTES, MEGABYTE
from pm.errors import UserError
from pm.extensions.database import db
from pm.intake.payloads import as_body, read_json
from pm.spreadsheets.findings import FileFindings
from pm.stores.schema import Schema
from pm.text import storable
from pm.web.api.callers import request_body
from pm.web.api.operations import Body
from pm.web.api.problems import answer_with_problems, problem

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")


class Query(BaseModel):
    """A misspelt filter is refused, or an action would cover more than was meant."""

    model_config = ConfigDict(extra="forbid")


class Counted(Schema):
    count: Annotated[StrictInt, Field(ge=0, description="How many you expect. If it differs, nothing is done.")]


class Upload(BaseModel):
    file: Annotated[bytes, Field(json_schema_extra={"format": "binary"})]


class UploadQuery(Query):
    name: str = Field("", description="The file's name, if the file is the whole body.")


UPLOAD = Body("The file as the part `file`, or as the whole body.", Upload, "multipart/form-data")


def answer_for_management(blueprint: Blueprint) -> None:
    answer_with_problems(blueprint)
    blueprint.register_error_handler(UserError, _refused)
    blueprint.register_error_handler(IntegrityError, _collided)
    blueprint.register_error_handler(RequestEntityTooLarge, _too_large)
    blueprint.after_request(_never_cached)


def is_action() -> bool:
    return request.method not in ("GET", "HEAD")


def read_object() -> dict[str, Any]:
    """With its nulls. As in a set-up file, a fraction is text: the SKU 1.10 is not 1.1."""
    body = json.loads(as_body(read_json(request_body(), keep_nulls=True)))
    if not isinstance(body, dict):
        raise UserError("Send a JSON object.")
    return body


def read_body(shape: type[M]) -> M:
    given = read_object() if request_body().strip() else {}
    return shape.model_validate({name: value for name, value in given.items() if value is not None})


def read_query(shape: type[M]) -> M:
    if repeated := next((name for name, values in request.args.lists() if len(values) > 1), None):
        raise UserError("Give this only once.", storable(repeated))
    given = {storable(name): storable(value).strip() for name, value in request.args.items()}
    # A caller's empty variable must not turn an action for one buyer into one for all.
    if is_action() and (empty := next((name for name, value in given.items() if not value), None)):
        raise UserError("Give this a value, or leave it out.", empty)
    return shape.model_validate({name: value for name, value in given.items() if value})


@contextmanager
def uploaded(name: str) -> Iterator[tuple[str, IO[bytes]]]:
    """The file's name and content. Call it before anything reads the database."""
    if request.mimetype != "multipart/form-data":
        with TemporaryFile() as copy:
            copyfileobj(request.stream, copy)
            copy.seek(0)
            yield name, copy
    elif (part := request.files.get("file")) is not None:
        yield name or part.filename or "", part.stream
    else:
        raise UserError("Send the file as the part named file.", "file")


def named(field: str, find: Callable[[str], T], code: str) -> T:
    """Looks up a code, and blames this field if there is none."""
    try:
        return find(code)
    except UserError as error:
        raise UserError(str(error), field) from None


def require_count(expected: int, count: int) -> None:
    if expected != count:
        conflict(f"Nothing was done, since the count is {count} and not {expected}.", count=count)


def conflict(detail: str, **members: object) -> NoReturn:
    abort(problem(409, detail, **members))


def require_loaded(findings: FileFindings) -> None:
    if findings.problems:
        errors = [
            {"field": "file", "row": str(each.row or ""), "column": each.column, "message": each.words}
            for each in findings.problems
        ]
        abort(problem(422, f"Nothing was stored. Problems in the file: {findings.problem_count}.", errors=errors))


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
