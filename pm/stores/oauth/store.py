"""Access tokens, of mailboxes and of shops. They are stored encrypted, shared by all workers, and renewed in time."""

from collections.abc import Callable
from datetime import timedelta

from pydantic import BaseModel, Field
from sqlalchemy import delete, select

from pm import clock
from pm.extensions.database import connection, db, replacing
from pm.extensions.encryption import encrypt, fingerprint, readable
from pm.stores.models import OAuthToken

_RENEWED_BEFORE = timedelta(minutes=5)


class Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", max_length=16_384)
    expires_in: int = Field(3600, gt=0, lt=10**9)


def shared_token(credentials: str, ask: Callable[[], Grant], refused: str | None) -> str:
    """Commits. In place of a refused token, it takes one that another worker has got, or else a new one."""
    key, now = fingerprint(credentials), clock.now()
    valid = select(OAuthToken.encrypted_token).filter_by(granted_for=key).where(OAuthToken.renew_at > now)
    stored = readable(db.session.scalar(valid))
    db.session.commit()  # no transaction stays open while we wait for the network
    if stored and stored != refused:
        return stored
    grant = ask()
    renew_at = now + timedelta(seconds=grant.expires_in) - _RENEWED_BEFORE
    row = {"granted_for": key, "encrypted_token": encrypt(grant.access_token), "renew_at": renew_at}
    connection().execute(delete(OAuthToken).where(OAuthToken.renew_at < now))
    connection().execute(replacing(OAuthToken, "granted_for"), row)
    db.session.commit()
    return grant.access_token
