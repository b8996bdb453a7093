"""There is no default password. Until a user exists, a link that only the operator sees makes the first admin."""

import hmac

from flask import current_app
from sqlalchemy import select

from pm.accounts.models import User
from pm.extensions.database import db


def has_users() -> bool:
    return db.session.scalar(select(User.id).limit(1)) is not None


def setup_path() -> str | None:
    return None if has_users() else f"/setup/{_token()}"


def is_setup_token(token: str) -> bool:
    return hmac.compare_digest(token.encode(), _token().encode())


def _token() -> str:
    """Derived from SECRET_KEY, so that every process and host knows it."""
    return hmac.digest(current_app.config["SECRET_KEY"].encode(), b"first admin", "sha256")[:20].hex()
