"""Who is calling, and what they have sent."""

from typing import NoReturn

from flask import request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import RequestEntityTooLarge, Unauthorized

from pm.accounts import audit
from pm.extensions.encryption import fingerprint
from pm.intake.actions import note_wrong_secret
from pm.intake.payloads import MAX_BODY_BYTES
from pm.stores.lookup import source_with_secret, sources_by_code
from pm.stores.models import Source, SourceKind
from pm.web.access import requires_secret


def bearer_token() -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def refuse_token(message: str) -> NoReturn:
    raise Unauthorized(message, www_authenticate=WWWAuthenticate("bearer"))


def _bearer_source(kind: SourceKind | None = None) -> Source:
    request_body()
    source = source_with_secret(token) if (token := bearer_token()) else None
    if not source or (kind and source.kind != kind):
        if token and kind and not source and (meant := _source_meant(token, kind)):
            note_wrong_secret(meant)
        whose = f"a source of kind {kind}" if kind else "a source"
        refuse_token(f"Send the secret of {whose} in the header Authorization: Bearer SECRET.")
    return source


def _source_meant(token: str, kind: SourceKind) -> Source | None:
    """A wrong secret tells its source if it is that source's old one, or if only one source can use the route."""
    sources = [source for source in sources_by_code().values() if source.kind == kind]
    if len(sources) > 1:
        sources = [source for source in sources if source.previous_secret_fingerprint == fingerprint(token)]
    return next(iter(sources), None)


def _package_source() -> Source:
    request_body()
    given = fingerprint(bearer_token())
    if not (source := next((each for each in sources_by_code().values() if each.package_fingerprint == given), None)):
        refuse_token("This connection code does not work any more. Copy it again from the source's page.")
    audit.act_as(f"package of {source.code}")
    return source


package_source = requires_secret(_package_source)
any_source = requires_secret(_bearer_source)
api_source = requires_secret(lambda: _bearer_source(SourceKind.API))


def request_body() -> bytes:
    """Call it before anything reads the database, so that a slow sender holds no connection."""
    # One byte more, since a body without a stated length is cut off at the limit and not refused.
    request.max_content_length = MAX_BODY_BYTES + 1
    if len(body := request.get_data()) > MAX_BODY_BYTES:
        raise RequestEntityTooLarge
    return body
