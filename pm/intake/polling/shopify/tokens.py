"""Shopify's access token: a permanent one, or one that lasts a day and that all workers share."""

from datetime import timedelta
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import select

from pm import clock
from pm.extensions.database import connection, db, replacing
from pm.extensions.encryption import encrypt, fingerprint, readable
from pm.intake.polling.client import post
from pm.intake.polling.models import ShopToken
from pm.stores.models import Source

_RENEWED_BEFORE = timedelta(minutes=5)


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]{1,4096}$")
    expires_in: int = Field(86_400, gt=0, lt=10**9)


_GRANT = TypeAdapter(_Grant)


def admin_address(source: Source, path: str) -> str:
    """Goes by the host alone, since people paste the address of a page."""
    parts = urlsplit(source.api_url or "")
    return f"{parts.scheme}://{parts.netloc}/admin/{path}"


def access_token(source: Source, refused: str | None = None) -> str:
    """Leaves no transaction open. In place of a refused token, it takes one that another worker has got, if any."""
    if "access_token" in (credentials := source.credentials()):
        return credentials["access_token"]
    key = {"source_id": source.id, "granted_for": fingerprint(source.encrypted_credentials or "")}
    valid = select(ShopToken.encrypted_token).filter_by(**key).where(ShopToken.expires_at > clock.now())
    stored = readable(db.session.scalar(valid))
    db.session.commit()
    if stored and stored != refused:
        return stored
    request = {"grant_type": "client_credentials", **credentials}
    reply = post(admin_address(source, "oauth/access_token"), request, refusals=(400, 401, 403))
    grant = reply.read_as(_GRANT)
    expires_at = reply.asked_at + timedelta(seconds=grant.expires_in) - _RENEWED_BEFORE
    row = key | {"encrypted_token": encrypt(grant.access_token), "expires_at": expires_at}
    connection().execute(replacing(ShopToken, "source_id"), row)
    db.session.commit()
    return grant.access_token
