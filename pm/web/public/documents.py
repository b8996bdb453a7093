"""The buyer's page, with the documents of one order."""

from flask import Blueprint, Response, g

from pm.rendering.links import PATH
from pm.web.public.frame import public_page
from pm.web.public.guard import requires_link

blueprint = Blueprint("buyer_documents", __name__, url_prefix=f"{PATH}<token>")


@blueprint.get("")
@requires_link()
def show(token: str) -> Response:
    return public_page("buyer/documents.html", g.caller.store, g.caller.link.locale)
