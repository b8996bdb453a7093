"""The API's description, for programs and for people."""

from typing import Any

from flask import Blueprint, Response, make_response, render_template, request

from pm.web.access import anyone
from pm.web.api.operations import Body, Operation
from pm.web.http.headers import CONTENT_SECURITY_POLICY

blueprint = Blueprint("openapi", __name__)


@blueprint.get("/api/v1/openapi.json")
@anyone
@Operation(replies={200: Body("OpenAPI 3.1.", dict[str, Any])})
def get_description() -> dict[str, Any]:
    """This description."""
    from pm.web.api.description import describe  # only now, since few processes ever need spectree

    return describe() | {"servers": [{"url": request.script_root or "/"}]}


@blueprint.get("/api/v1/docs")
@anyone
@Operation(replies={200: Body("The page.", str, "text/html")})
def get_page() -> Response:
    """This description as a page for people."""
    response = make_response(render_template("api/description.html", api=get_description()))
    response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    return response
