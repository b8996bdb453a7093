"""Changes to a source's secrets."""

import json
import secrets
from collections.abc import Mapping
from datetime import timedelta
from urllib.parse import urlsplit

from flask_babel import gettext as _
from sqlalchemy import or_, select

from pm import clock
from pm.errors import Mistake
from pm.extensions.database import db
from pm.extensions.encryption import encrypt, fingerprint
from pm.stores.models import Source, SourceKind

MIN_SECRET_LENGTH = 24


def new_secret() -> str:
    # Letters and digits only: WooCommerce decodes HTML entities in a secret before it signs.
    return secrets.token_hex(24)


def set_secret(source: Source, secret: str, grace: timedelta | None = None) -> None:
    """With a grace period, the old secret works for that long too, so that no event is lost meanwhile."""
    if (given := fingerprint(secret)) == source.secret_fingerprint:
        return
    if not secret or (source.kind == SourceKind.API and len(secret) < MIN_SECRET_LENGTH):
        raise Mistake(_("Use a secret of at least %(count)s characters.", count=MIN_SECRET_LENGTH), "secret")
    owners = select(Source.code).where(
        or_(Source.secret_fingerprint == given, Source.previous_secret_fingerprint == given),
        Source.code != source.code,
    )
    with db.session.no_autoflush:
        if owner := db.session.scalar(owners):
            raise Mistake(_("The source %(code)s has this secret. Use another.", code=owner), "secret")
    source.encrypted_previous_secret = source.encrypted_secret if grace else None
    source.previous_secret_fingerprint = source.secret_fingerprint if grace else None
    source.previous_secret_until = clock.now() + grace if grace else None
    source.encrypted_secret, source.secret_fingerprint = encrypt(secret), given


def set_api_url(source: Source, url: str | None) -> None:
    """Credentials stay with the host that they were given for."""
    if urlsplit(url or "")[:2] != urlsplit(source.api_url or "")[:2]:
        source.encrypted_credentials = None
    source.api_url = url


def set_credentials(source: Source, credentials: Mapping[str, str]) -> None:
    source.encrypted_credentials = encrypt(json.dumps(dict(credentials))) if credentials else None
