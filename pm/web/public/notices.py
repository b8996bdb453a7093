"""A published recall notice. It holds no personal data, so anyone may read it, and search engines may list it."""

from flask import Blueprint, Response, request
from sqlalchemy import select

from pm.content.models import Template
from pm.content.notices import Notice
from pm.extensions.database import db
from pm.extensions.language import known_locale
from pm.stores.lookup import find_store
from pm.web.access import anyone, can
from pm.web.public.frame import public_page
from pm.web.public.guard import limit_rate, refuse

blueprint = Blueprint("notice", __name__)

PER_MINUTE = 600  # behind a proxy, all readers may share one address


@blueprint.get("/notice/<store_code>/<code>")
@anyone
def show(store_code: str, code: str) -> Response:
    """Before it is published, only those who may edit it see it, so that they can check and print it."""
    limit_rate(most=PER_MINUTE)
    store, stored = find_store(store_code), db.session.scalar(select(Template.notice).filter_by(code=code))
    if not store or not stored or not (stored["published"] or can("templates")):
        refuse("broken", 404)
    notice = Notice.parse(stored)
    wanted = known_locale(request.args.get("language", "")[:20]) or store.locale
    text = notice.text_for(wanted, store.locale)
    response = public_page("buyer/notice.html", store, text.locale, notice=notice, text=text, listed=notice.published)
    if notice.published:
        del response.headers["X-Robots-Tag"]
    return response
