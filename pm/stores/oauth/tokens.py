"""Access tokens. They are stored encrypted, shared by all workers, and renewed shortly before they run out."""

from collections import defaultdict
from datetime import timedelta
from threading import Lock

import httpx
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import delete, select

from pm import clock
from pm.extensions.database import connection, db, replacing
from pm.extensions.encryption import encrypt, fingerprint, readable
from pm.extensions.reason import ReasonError, coded
from pm.stores.models import OAuthToken
from pm.stores.oauth.apps import SECRETS, OAuthApp
from pm.system.tls import verifying_context

TIMEOUT_SECONDS = 15.0
_RENEWED_BEFORE = timedelta(minutes=5)

PROVIDER_UNREACHABLE = coded("oauth_unreachable", "Microsoft or Google could not be asked for an OAuth token")
APP_REFUSED = coded(
    "oauth_app_refused", "No OAuth token was granted. Check the app's details, and renew its secret if that has expired"
)

_asking: defaultdict[str, Lock] = defaultdict(Lock)  # connections that open together need one token between them


class NoToken(ReasonError):
    pass


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", max_length=16_384)
    expires_in: int = Field(3600, gt=0, lt=10**9)


class _Refusal(BaseModel):
    error: str
    error_description: str = ""


def access_token(app: OAuthApp, mailbox: str, refused: str | None = None) -> str:
    """Commits. In place of a refused token, it takes one that another worker has got, or else a new one."""
    key = fingerprint(f"{mailbox} {app.model_dump_json()}")
    db.session.commit()
    if not _asking[key].acquire(timeout=TIMEOUT_SECONDS):
        raise NoToken(PROVIDER_UNREACHABLE)
    try:
        valid = select(OAuthToken.encrypted_token).filter_by(granted_for=key).where(OAuthToken.renew_at > clock.now())
        stored = readable(db.session.scalar(valid))
        db.session.commit()  # no transaction stays open while we wait for the network
        return stored if stored and stored != refused else _renew(key, app, mailbox)
    finally:
        _asking[key].release()


def xoauth2(mailbox: str, token: str) -> bytes:
    """What SMTP and IMAP both send, in base64, to sign in."""
    return f"user={mailbox}\x01auth=Bearer {token}\x01\x01".encode()


def _renew(key: str, app: OAuthApp, mailbox: str) -> str:
    now = clock.now()
    grant = _ask(app, mailbox)
    renew_at = now + timedelta(seconds=grant.expires_in) - _RENEWED_BEFORE
    row = {"granted_for": key, "encrypted_token": encrypt(grant.access_token), "renew_at": renew_at}
    connection().execute(delete(OAuthToken).where(OAuthToken.renew_at < now))
    connection().execute(replacing(OAuthToken, "granted_for"), row)
    db.session.commit()
    return grant.access_token


def _ask(app: OAuthApp, mailbox: str) -> _Grant:
    if missing := app.missing():
        raise NoToken(APP_REFUSED.with_detail(f"{missing[0]} is not set"))
    url, form = app.token_request(mailbox)
    try:
        reply = httpx.post(url, data=form, timeout=TIMEOUT_SECONDS, verify=verifying_context())
    except httpx.HTTPError as error:
        raise NoToken(PROVIDER_UNREACHABLE.with_detail(error)) from None
    except (ValueError, ImportError, httpx.InvalidURL):  # their messages may quote the proxy's password
        raise NoToken(PROVIDER_UNREACHABLE.with_detail("HTTPS_PROXY")) from None
    try:
        if reply.status_code not in (400, 401, 403):
            return _Grant.model_validate_json(reply.content)
        refusal = _Refusal.model_validate_json(reply.content)
    except ValidationError:
        raise NoToken(PROVIDER_UNREACHABLE.with_detail(f"HTTP {reply.status_code}")) from None
    words = f"{refusal.error} {refusal.error_description}"
    for secret in filter(None, (getattr(app, name) for name in SECRETS)):
        words = words.replace(secret, "…")
    raise NoToken(APP_REFUSED.with_detail(words, limit=300))
