"""OpenID Connect's code flow, with PKCE. Authlib builds the request and checks the ID token."""

import secrets
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from flask_babel import gettext as _
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import AfterValidator, BaseModel, ValidationError

from pm.accounts.models import SignInProvider
from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.encryption import decrypt
from pm.system import http
from pm.system.hosts import is_loopback
from pm.text import storable

TIMEOUT_SECONDS = 10
MAX_REPLY_BYTES = 1_000_000
_LEEWAY_SECONDS = 120
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]  # public keys only

Reply = TypeVar("Reply", bound=BaseModel)


def is_safe_address(address: str) -> bool:
    try:
        url = httpx.URL(address)
        is_private = url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))
        return is_private and bool(url.host) and not url.userinfo and (url.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        return False


def _safe(address: str) -> str:
    if not is_safe_address(address):
        raise ValueError("not HTTPS")
    return address


class Metadata(BaseModel):
    issuer: str
    authorization_endpoint: Annotated[str, AfterValidator(_safe)]
    token_endpoint: Annotated[str, AfterValidator(_safe)]
    jwks_uri: Annotated[str, AfterValidator(_safe)]
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class _Tokens(BaseModel):
    id_token: str
    access_token: str = ""


class _Keys(BaseModel):
    keys: list[dict[str, Any]]


class Attempt(NamedTuple):
    """Kept by the browser that began it, so that the provider's answer is of no use in any other."""

    redirect_uri: str
    state: str
    nonce: str
    verifier: str


def discover(issuer: str) -> Metadata:
    """Commits, so that no transaction stays open while we wait for the network."""
    db.session.commit()
    metadata = _ask(Metadata, "GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration")
    if metadata.issuer.rstrip("/") != issuer.rstrip("/"):
        raise UserError(_("The provider names another issuer: %(issuer)s", issuer=storable(metadata.issuer[:200])))
    return metadata


def begin(provider: SignInProvider, redirect_uri: str) -> tuple[str, Attempt]:
    """Returns where to send the browser."""
    attempt = Attempt(redirect_uri, *(secrets.token_urlsafe(32) for _each in range(3)))
    url = prepare_grant_uri(
        discover(provider.issuer).authorization_endpoint,
        provider.client_id,
        "code",
        redirect_uri,
        "openid",
        attempt.state,
        nonce=attempt.nonce,
        code_challenge=create_s256_code_challenge(attempt.verifier),
        code_challenge_method="S256",
    )
    return url, attempt


def finish(provider: SignInProvider, attempt: Attempt, answer: Mapping[str, str]) -> str:
    """Returns the subject, which is the provider's lasting name for the person."""
    if not secrets.compare_digest(storable(answer.get("state", "")).encode(), attempt.state.encode()):
        raise UserError(_("This sign-in has expired, or began in another browser. Start again."))
    if not answer.get("code"):
        raise UserError(_("The provider did not sign you in."))
    issuer, client_id, secret = provider.issuer, provider.client_id, decrypt(provider.encrypted_secret)
    metadata = discover(issuer)
    form = {
        "grant_type": "authorization_code",
        "code": answer["code"],
        "redirect_uri": attempt.redirect_uri,
        "code_verifier": attempt.verifier,
    }
    if "client_secret_post" in metadata.token_endpoint_auth_methods_supported:
        request: dict[str, Any] = {"data": form | {"client_id": client_id, "client_secret": secret}}
    else:
        request = {"data": form, "auth": (quote(client_id, safe=""), quote(secret, safe=""))}
    tokens = _ask(_Tokens, "POST", metadata.token_endpoint, **request)
    return _subject(tokens, _ask(_Keys, "GET", metadata.jwks_uri), issuer, client_id, attempt.nonce)


def _subject(tokens: _Tokens, keys: _Keys, issuer: str, client_id: str, nonce: str) -> str:
    expected: Any = {"iss": {"essential": True, "value": issuer}, "aud": {"essential": True, "value": client_id}}
    given = {"nonce": nonce, "client_id": client_id, "access_token": tokens.access_token}
    try:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        token = jwt.decode(tokens.id_token, KeySet.import_key_set({"keys": keys.keys}), registry=registry)
        CodeIDToken(token.claims, token.header, expected, given).validate(leeway=_LEEWAY_SECONDS)
        subject = token.claims["sub"]
        if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
            raise ValueError("sub")
    except (JoseError, ValueError, KeyError, TypeError) as error:
        raise UserError(_("The provider's ID token is not valid: %(error)s", error=str(error)[:200])) from None
    return subject


def _ask(shape: type[Reply], method: str, url: str, **request: Any) -> Reply:
    """Authlib's own HTTP clients would read a reply of any size."""
    try:
        with http.request(method, url, TIMEOUT_SECONDS, MAX_REPLY_BYTES, {}, **request) as (reply, read):
            body = read()
    except (http.TooLarge, httpx.ReadTimeout):
        raise UserError(_("The reply of %(url)s is too large or too slow.", url=url)) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise UserError(_("%(url)s cannot be reached: %(error)s", url=url, error=error)) from None
    if method == "POST" and reply.status_code in (400, 401):
        raise UserError(_("The provider refused the sign-in. If it does so again, have the client's secret checked."))
    if reply.status_code != 200:
        status = f"HTTP {reply.status_code}"
        raise UserError(_("%(url)s cannot be reached: %(error)s", url=url, error=status))
    try:
        return shape.model_validate_json(body)
    except ValidationError:
        raise UserError(_("%(url)s does not answer as an OpenID Connect provider on HTTPS does.", url=url)) from None
