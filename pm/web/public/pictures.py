"""Serves pictures to previews, public pages and shops' success pages. An email carries its own."""

from flask import Blueprint, Response, abort, request
from sqlalchemy import select

from pm.extensions.database import db
from pm.pictures.library import address_of, with_addresses
from pm.pictures.models import Picture
from pm.web.access import anyone

blueprint = Blueprint("picture", __name__)


@blueprint.get("/picture/<digest>")
@anyone
def show(digest: str) -> Response:
    found = select(Picture.content, Picture.content_type).filter_by(sha256=digest)
    content, content_type = db.session.execute(found).first() or abort(404)
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "X-Robots-Tag": "noindex"}
    return Response(content, headers=headers, content_type=content_type)


@blueprint.app_template_global()
def picture_url(code: str) -> str | None:
    return address_of(code, request.script_root)


@blueprint.app_template_global()
def with_pictures(html: str) -> str:
    return with_addresses(str(html), request.script_root)
