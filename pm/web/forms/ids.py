"""Each form on a page has an id of its own, which is signed and names the user who got the page."""

import secrets

from flask import request
from itsdangerous import BadData

from pm.extensions.signing import signer
from pm.web.access import access_to, visitor

_PURPOSE = "form id"


def new_form_id() -> str:
    user = visitor()
    return signer(_PURPOSE).dumps([user.id, secrets.token_urlsafe()]) if user else ""


def owner_of(form_id: str) -> int | None:
    try:
        return int(signer(_PURPOSE).loads(form_id)[0])
    except BadData:
        return None


def is_admin_post() -> bool:
    access = access_to(request.endpoint or "")
    return request.method == "POST" and access is not None and access.needs_user
