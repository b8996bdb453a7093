"""How the management API reads a request's query and body."""

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from flask import request
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from pm.errors import UserError, blaming
from pm.intake.payloads import as_body, read_json
from pm.stores.schema import Schema
from pm.text import storable
from pm.web.api.callers import request_body

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")


class Query(BaseModel):
    """A misspelt filter is refused, or an action would cover more than was meant."""

    model_config = ConfigDict(extra="forbid")


class Counted(Schema):
    count: Annotated[StrictInt, Field(ge=0, description="How many you expect. If it differs, nothing is done.")]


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


def named(field: str, find: Callable[[str], T], code: str) -> T:
    """Looks up a code, and blames this field if there is none."""
    with blaming(field):
        return find(code)
