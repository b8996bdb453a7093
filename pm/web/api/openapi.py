"""The API's description, made from the routes and from the types that check their input."""

import inspect
import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from flask import Blueprint, current_app, request
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from werkzeug.routing import AnyConverter, Rule

from pm.web.access import anyone
from pm.web.api.callers import any_source, api_source, package_source
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import Problem

blueprint = Blueprint("openapi", __name__, url_prefix="/api/v1")

_INTRODUCTION = (
    "A shop reports what happens to its orders, and asks what its success page should show. "
    "Unknown fields are ignored, null counts as left out, and a number given for a text is read as that text."
)
_PROBLEMS = {
    400: "The body is not JSON, or is nested deeper than 64.",
    401: "The secret, signature or token is missing or wrong.",
    404: "There is nothing of that name.",
    413: "The request is past a limit, which `detail` names.",
    422: "`errors` names each bad field.",
    503: "The database cannot be reached. Send the request again after `Retry-After` seconds.",
}


@blueprint.get("/openapi.json")
@anyone
@Operation(replies={200: Body("OpenAPI 3.1.", dict[str, Any])})
def get_description() -> dict[str, Any]:
    """This description."""
    schemas, paths = _Schemas(), dict[str, dict[str, Any]]()
    for rule in current_app.url_map.iter_rules():
        view = current_app.view_functions[rule.endpoint]
        if operation := getattr(view, "operation", None):
            (method,) = (rule.methods or set()) - {"HEAD", "OPTIONS"}
            path = re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule)
            paths.setdefault(path, {})[method.lower()] = _describe(rule, view, operation, schemas)
    bearer = {"type": "http", "scheme": "bearer", "description": "The secret of a source, or of its package."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Product Messaging", "version": version("product-messaging"), "description": _INTRODUCTION},
        "servers": [{"url": request.script_root or "/"}],
        "paths": paths,
        "components": {"schemas": schemas.named, "securitySchemes": {"bearer": bearer}},
    }


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _Schemas:
    def __init__(self) -> None:
        self.named: dict[str, Any] = {}

    def describe(self, body: Body) -> dict[str, Any]:
        if body.shape is None:
            return {"description": body.description}
        # As a list's item, a named type becomes a reference.
        schema = TypeAdapter(list[body.shape]).json_schema(  # type: ignore[name-defined]
            ref_template="#/components/schemas/{model}", schema_generator=_WithoutFieldTitles
        )
        self.named |= schema.get("$defs", {})
        return {"description": body.description, "content": {body.media_type: {"schema": schema["items"]}}}


def _describe(rule: Rule, view: Any, operation: Operation, schemas: _Schemas) -> dict[str, Any]:
    summary, _, details = (inspect.getdoc(view) or "").partition("\n\n")
    problems = {status: Body(_PROBLEMS[status], Problem, "application/problem+json") for status in operation.problems}
    described = {
        "operationId": view.__name__,
        "summary": summary,
        "description": details,
        "security": view.access in (any_source, api_source, package_source) and [{"bearer": []}],
        "parameters": list(_parameters(rule, operation)),
        "requestBody": operation.takes and schemas.describe(operation.takes) | {"required": True},
        "responses": {
            str(status): schemas.describe(body) for status, body in {**operation.replies, **problems}.items()
        },
    }
    return {key: value for key, value in described.items() if value}


def _parameters(rule: Rule, operation: Operation) -> Iterator[dict[str, Any]]:
    for name, description in operation.parameters.items():
        converter = rule._converters.get(name)
        choices = {"enum": sorted(converter.items)} if isinstance(converter, AnyConverter) else {}
        place = {"in": "path", "required": True} if converter else {"in": "header"}
        yield {"name": name, "description": description, "schema": {"type": "string"} | choices} | place
