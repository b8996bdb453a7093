"""There is no default password. Until a user exists, a link that only the operator sees makes the first admin."""

import hmac

from sqlalchemy import select

from pm.accounts.models import User
from pm.extensions.database import db
from pm.extensions.signing import keyed_digest


def has_users() -> bool:
    return db.session.scalar(select(User.id).limit(1)) is not None


def setup_path() -> str | None:
    return None if has_users() else f"/setup/{_token()}"


def is_setup_token(token: str) -> bool:
    return hmac.compare_digest(token.encode(), _token().encode())


def _token() -> str:
    """Derived from SECRET_KEY, so that every process and host knows it."""
    return keyed_digest("first admin")[:20].hex()
