"""Asks Microsoft or Google for a mailbox's access token."""

from collections import defaultdict
from threading import Lock

import httpx
from pydantic import BaseModel, ValidationError

from pm.extensions.database import db
from pm.extensions.reason import ReasonError, coded
from pm.stores.oauth.apps import SECRETS, OAuthApp
from pm.stores.oauth.store import Grant, shared_token
from pm.system import http

TIMEOUT_SECONDS = 15.0
MAX_REPLY_BYTES = 100_000

PROVIDER_UNREACHABLE = coded("oauth_unreachable", "Microsoft or Google could not be asked for an OAuth token")
APP_REFUSED = coded(
    "oauth_app_refused", "No OAuth token was granted. Check the app's details, and renew its secret if that has expired"
)

_asking: defaultdict[str, Lock] = defaultdict(Lock)  # connections that open together need one token between them


class NoToken(ReasonError):
    pass


class _Refusal(BaseModel):
    error: str
    error_description: str = ""


def access_token(app: OAuthApp, mailbox: str, refused: str | None = None) -> str:
    """Commits."""
    key = f"{mailbox} {app.model_dump_json()}"
    db.session.commit()
    if not _asking[key].acquire(timeout=TIMEOUT_SECONDS):
        raise NoToken(PROVIDER_UNREACHABLE)
    try:
        return shared_token(key, lambda: _ask(app, mailbox), refused)
    finally:
        _asking[key].release()


def xoauth2(mailbox: str, token: str) -> bytes:
    """What SMTP and IMAP both send, in base64, to sign in."""
    return f"user={mailbox}\x01auth=Bearer {token}\x01\x01".encode()


def _ask(app: OAuthApp, mailbox: str) -> Grant:
    if missing := app.missing():
        raise NoToken(APP_REFUSED.with_detail(f"{missing[0]} is not set"))
    url, form = app.token_request(mailbox)
    try:
        with http.request("POST", url, TIMEOUT_SECONDS, MAX_REPLY_BYTES, {}, data=form) as (reply, read):
            body = read()
    except httpx.HTTPError as error:
        raise NoToken(PROVIDER_UNREACHABLE.with_detail(error)) from None
    try:
        if reply.status_code not in (400, 401, 403):
            return Grant.model_validate_json(body)
        refusal = _Refusal.model_validate_json(body)
    except ValidationError:
        raise NoToken(PROVIDER_UNREACHABLE.with_detail(f"HTTP {reply.status_code}")) from None
    words = f"{refusal.error} {refusal.error_description}"
    for secret in filter(None, (getattr(app, name) for name in SECRETS)):
        words = words.replace(secret, "…")
    raise NoToken(APP_REFUSED.with_detail(words, limit=300))
