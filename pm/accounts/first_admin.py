"""There is no default password. Until a user exists, a link that only the operator sees makes the first admin."""

import hmac

from flask import current_app
from flask_babel import gettext as _
from sqlalchemy import select

from pm.accounts.models import User
from pm.accounts.users import add_user, role_named
from pm.errors import UserError
from pm.extensions.database import db, lock


def has_users() -> bool:
    return db.session.scalar(select(User.id).limit(1)) is not None


def setup_path() -> str | None:
    return None if has_users() else f"/setup/{_token()}"


def is_setup_token(token: str) -> bool:
    return hmac.compare_digest(token.encode(), _token().encode())


def add_first_admin(email: str, password: str) -> User:
    lock(["users"])  # the link works once, even if it is used twice at the same moment
    if has_users():
        raise UserError(_("This link has been used. Sign in instead."))
    return add_user(email, password, role_named("admin"))


def _token() -> str:
    """Derived, so that every process and host knows it."""
    return hmac.digest(current_app.config["SECRET_KEY"].encode(), b"first admin", "sha256")[:20].hex()
