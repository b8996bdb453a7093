"""Hands each route's `Operation` to spectree, which makes the OpenAPI description. The routes check their own input."""

import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from importlib.metadata import version
from typing import Any

from flask import current_app
from pydantic import BaseModel, Field, RootModel, create_model
from spectree import Response, SpecTree
from spectree.plugins.flask_plugin import FlaskPlugin
from werkzeug.routing import Rule

from pm.web.api.callers import any_source, api_source, package_source
from pm.web.api.operations import JSON, Body, Operation
from pm.web.api.problems import Problem

_INTRODUCTION = (
    "With its secret, a shop reports what happens to its orders, and asks what its success page should show. There, "
    "unknown fields are ignored, null counts as left out, and a number given for a text is read as that text.\n\n"
    "With a token, another program does what a user of the token's role can do in the admin."
)
_PROBLEMS = {
    400: "The body is not JSON or is nested deeper than 64, or a required header is missing.",
    401: "The secret, signature or token is missing or wrong.",
    403: "The token's role lacks a permission.",
    404: "There is nothing of that name.",
    409: "Things are not as the request assumes. `detail` says how.",
    412: "The entry has changed since it was read.",
    413: "The request is past a limit, which `detail` names.",
    422: "`errors` names each bad field.",
    503: "The database cannot be reached. Send the request again after `Retry-After` seconds.",
}
_TOKEN_PROBLEMS = (400, 401, 403, 404, 413, 422, 503)
_SCHEMES = {"bearer": "The secret of a source, or of its package.", "token": "A token from `pm token add`."}


def describe() -> dict[str, Any]:
    """Made once for an application, since it takes a moment and anyone may ask."""
    if "openapi" not in current_app.extensions:
        current_app.extensions["openapi"] = _generate()
    return dict(current_app.extensions["openapi"])


def _generate() -> dict[str, Any]:
    spec = SpecTree(
        backend=_DeclaredRoutes,
        annotations=False,
        naming_strategy=lambda model: model.__name__,
        nested_naming_strategy=lambda _parent, child: child,
        title="Product Messaging",
        version=version("product-messaging"),
        description=_INTRODUCTION,
        security_schemes=[
            {"name": name, "data": {"type": "http", "scheme": "bearer", "description": words}}
            for name, words in _SCHEMES.items()
        ],
    )
    described: dict[str, Any] = spec.spec
    operations = {each["operationId"]: each for path in described["paths"].values() for each in path.values()}
    for view in current_app.view_functions.values():
        if hasattr(view, "operation"):
            _complete(operations[view.__name__], view)
    # spectree also lists each query and each set of headers as a schema, to which nothing refers.
    schemas, text = described["components"]["schemas"], json.dumps(described)
    described["components"]["schemas"] = {name: each for name, each in schemas.items() if f'/schemas/{name}"' in text}
    return described


class _DeclaredRoutes(FlaskPlugin):
    def find_routes(self) -> Iterator[Rule]:
        views = current_app.view_functions
        return (rule for rule in current_app.url_map.iter_rules() if hasattr(views[rule.endpoint], "operation"))

    def parse_func(self, route: Rule) -> Iterator[tuple[str, Any]]:
        view: Any = current_app.view_functions[route.endpoint]
        operation: Operation = view.operation
        (method,) = (route.methods or set()) - {"HEAD", "OPTIONS"}
        replies = {
            f"HTTP_{status}": (_model(body, f"{view.__name__}_{status}"), body.description)
            for status, body in _replies(view).items()
        }
        declare = self.spectree.validate(
            query=operation.query,
            headers=_headers(view, route),
            json=_model(operation.takes, f"{view.__name__}_body") if operation.takes else None,
            resp=Response(**replies),
            validation_error_status=min(operation.replies),  # taken already, so spectree adds no reply of its own
            tags=[route.endpoint.partition(".")[0].removesuffix("_api").replace("_", " ")],
            security=_security(view),
            path_parameter_descriptions=operation.parameters,
            operation_id=view.__name__,
        )
        yield method, declare(view)

    def parse_path(self, route: Any, path_parameter_descriptions: Any) -> tuple[str, list[Any]]:
        path, parameters = super().parse_path(route, path_parameter_descriptions)
        # spectree does not know our converter `bigint`.
        return path, [each | {"schema": each["schema"] or {"type": "integer"}} for each in parameters]


def _replies(view: Any) -> dict[int, Body]:
    statuses = sorted({*view.operation.problems, *(_TOKEN_PROBLEMS if view.access.permissions else ())})
    problems = {status: Body(_PROBLEMS[status], Problem, "application/problem+json") for status in statuses}
    return {**view.operation.replies, **problems}


def _model(body: Body, name: str) -> Any:
    """spectree describes only classes, so a list or a union becomes one."""
    shape = body.shape
    if shape is None or _is_class(shape):
        return shape
    return type(name.title().replace("_", ""), (RootModel[shape],), {})  # type: ignore[valid-type]


def _is_class(shape: Any) -> bool:
    return isinstance(shape, type) and (is_dataclass(shape) or issubclass(shape, BaseModel))


def _headers(view: Any, route: Rule) -> type[BaseModel] | None:
    fields: dict[str, Any] = {
        name: (str, Field(... if name == "Idempotency-Key" else "", description=words))
        for name, words in view.operation.parameters.items()
        if name not in route.arguments
    }
    return create_model(f"{view.__name__.title().replace('_', '')}Headers", **fields) if fields else None


def _security(view: Any) -> dict[str, list[str]] | None:
    if view.access.permissions:
        return {"token": list(view.access.permissions)}
    return {"bearer": []} if view.access in (any_source, api_source, package_source) else None


def _complete(described: dict[str, Any], view: Any) -> None:
    """spectree takes every body for JSON, and every request's for required."""
    bodies = [(described["responses"][str(status)], body) for status, body in _replies(view).items()]
    if takes := view.operation.takes:
        described["requestBody"] |= {"description": takes.description, "required": takes.required}
        bodies.append((described["requestBody"], takes))
    for part, body in bodies:
        part["content"] = {body.media_type: part["content"][JSON]} if body.shape else {}
    if needed := view.access.permissions:
        described["description"] = f"{described['description']}\n\nNeeds `{'` and `'.join(needed)}`.".strip()
