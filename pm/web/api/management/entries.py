"""Rules, templates, blocks, documents and stores, and the files that they name."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from flask import Response, abort, jsonify, request
from flask.typing import ResponseReturnValue
from pydantic import Field, create_model
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from pm.accounts.models import Permission
from pm.documents.pdfs import MEGABYTE
from pm.setup import entries
from pm.setup.entries import Section, merge_patch, patched, put_entry, version_of
from pm.stores.schema import Codes
from pm.text import shortened, storable
from pm.web.api.management.lists import Paging, page, page_of
from pm.web.api.management.reading import Query, read_object, read_query
from pm.web.api.management.replies import management_blueprint
from pm.web.api.management.tokens import requires_token
from pm.web.api.management.uploads import UPLOAD, UploadQuery, uploaded
from pm.web.api.operations import Body, Operation
from pm.web.http.limits import UPLOAD_LIMIT, accepts

blueprint = management_blueprint("set_up_api", "/api/v1")

_CODE = {"code": "The entry's code."}
_CONDITIONAL = _CODE | {"If-Match": "The `ETag` that you read. Nothing is changed if the entry has another by now."}
_MOST_WARNINGS = 10  # proxies refuse long headers


class RuleQuery(Query):
    cancel_waiting: bool = Field(False, description="If the rule or its email is off, cancel its waiting emails.")


@dataclass(frozen=True)
class StoredFile:
    sha256: str
    file_name: str
    size: int


@blueprint.post("/files")
@requires_token(Permission.MANAGE)
@accepts(UPLOAD_LIMIT // MEGABYTE)
@Operation(takes=UPLOAD, query=UploadQuery, replies={201: Body("It is kept for a day, or while in use.", StoredFile)})
def upload_file() -> ResponseReturnValue:
    """Upload a PDF, which a rule or a document can then name by its SHA-256."""
    with uploaded(read_query(UploadQuery).name) as (name, content):
        return jsonify(entries.upload_file(name, content)), 201


def _add_routes(section: Section, permission: Permission, *to_delete: Permission) -> None:
    many, one, model = section.model.__tablename__, section.model.__name__.lower(), section.model
    query = RuleQuery if section is entries.RULES else None
    stored = Body("The entry, with its `ETag`. The header `PM-Warnings` may hold a JSON array.", section.definition)
    given = create_model(f"{model.__name__}Entry", __base__=section.definition, code=(str, ""))

    def route(method: str, name: str, summary: str, operation: Operation, *more: Permission) -> Callable[[Any], None]:
        def add(view: Any) -> None:
            view.__name__, view.__doc__ = name, summary
            path = f"/{many}/<code>" if operation.parameters else f"/{many}"
            blueprint.add_url_rule(path, name, requires_token(permission, *more)(operation(view)), methods=[method])

        return add

    def save(row: Any, code: str, entry: dict[str, Any]) -> Response:
        cancel_waiting = getattr(read_query(query or Query), "cancel_waiting", False)
        warnings = put_entry(section, row, code, entry, cancel_waiting)
        return _with_warnings(_reply(section, code), warnings)

    listing = Operation(query=Paging, replies={200: page_of(section.definition)})

    @route("GET", f"list_{many}", f"List the {many}, oldest first.", listing)
    def index() -> dict[str, Any]:
        codes, everything = Codes(), select(model).options(selectinload("*"))
        paging = read_query(Paging)
        return page(
            everything,
            [model.id],
            paging,
            lambda rows: [section.entry(row[0], codes) for row in rows],
            descending=False,
        )

    @route(
        "GET",
        f"get_{one}",
        f"Read a {one}.",
        Operation(parameters=_CODE, replies={200: stored, 304: Body("It still has the `ETag` in `If-None-Match`.")}),
    )
    def get(code: str) -> ResponseReturnValue:
        return _reply(section, storable(code)).make_conditional(request)

    changing: dict[str, Any] = {"parameters": _CONDITIONAL, "problems": (409, 412)}
    whole = Body("As in the set-up file. What is left out has its default.", given)
    putting = Operation(takes=whole, query=query, replies={200: stored, 201: stored}, **changing)

    @route("PUT", f"put_{one}", f"Make or replace a {one}.", putting)
    def put(code: str) -> ResponseReturnValue:
        entry, row = merge_patch({}, read_object()), _as_expected(section, code := storable(code))
        return save(row, code, entry), 200 if row else 201

    changes = Body(
        "RFC 7396: null removes a key, and a list is replaced whole.", dict[str, Any], "application/merge-patch+json"
    )

    @route(
        "PATCH",
        f"patch_{one}",
        f"Change part of a {one}.",
        Operation(takes=changes, query=query, replies={200: stored}, **changing),
    )
    def patch(code: str) -> Response:
        given, row = read_object(), _as_expected(section, code := storable(code)) or _missing(section)
        return save(row, code, patched(section, row, given))

    deleting = Operation(replies={204: Body("It is deleted. `PM-Warnings` says what that has affected.")}, **changing)

    @route("DELETE", f"delete_{one}", f"Delete a {one}.", deleting, *to_delete)
    def delete(code: str) -> Response:
        row = _as_expected(section, storable(code)) or _missing(section)
        return _with_warnings(Response(status=204), section.delete(row))


def _reply(section: Section, code: str) -> Response:
    response = jsonify(entry := section.entry(section.find(code) or _missing(section)))
    response.set_etag(version_of(entry))
    return response


def _as_expected(section: Section, code: str) -> Any:
    """Locks the entry, and checks the request's conditions. A proxy that compresses makes an ETag weak."""
    row = section.locked(code)
    version = version_of(section.entry(row)) if row else None
    if "If-Match" in request.headers and not (version and request.if_match.contains_weak(version)):
        abort(412, "The entry has changed since you read it. Read it again.")
    if version and request.if_none_match.contains_weak(version):
        abort(412, "The entry exists already.")
    return row


def _missing(section: Section) -> NoReturn:
    abort(404, f"There is no {section.model.__name__.lower()} with this code.")


def _with_warnings(response: Response, warnings: list[str]) -> Response:
    if warnings:
        response.headers["PM-Warnings"] = json.dumps([shortened(each, 250) for each in warnings[:_MOST_WARNINGS]])
    return response


_add_routes(entries.RULES, Permission.MANAGE, Permission.MANAGE_DELETE)
_add_routes(entries.TEMPLATES, Permission.TEMPLATES)
_add_routes(entries.BLOCKS, Permission.TEMPLATES)
_add_routes(entries.DOCUMENTS, Permission.MANAGE)
_add_routes(entries.STORES, Permission.CONFIG)
