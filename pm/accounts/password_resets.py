"""Links that reset a forgotten password. A job mails them, so the page cannot tell who has an account."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select, update

from pm import clock
from pm.accounts import audit
from pm.accounts.models import PasswordReset, Permission, Role, User
from pm.accounts.sign_in import find_user
from pm.extensions.database import db, execute_counting_rows, lock
from pm.extensions.encryption import fingerprint
from pm.text import translatable

LIFETIME = timedelta(hours=1)
PAUSE_MINUTES = 15  # between two links for one user, so that a stranger cannot flood their mailbox
RETRY_AFTER = timedelta(minutes=5)
_REFUSED = translatable("got no password link, for lack of a second factor")


def links_need_two_factor() -> bool:
    """`config` can divert a link, by the mail server or the public address. Only `users` may take over an account."""
    roles = db.session.scalars(select(Role)).all()
    return any(role.allows(Permission.CONFIG) and not role.allows(Permission.USERS) for role in roles)


def ask_for_link(email: str, client: str) -> None:
    lock(["password resets"])
    now, user = clock.now(), find_user(email)
    earlier = db.session.get(PasswordReset, user.id, populate_existing=True) if user else None
    if user and user.active and not (earlier and earlier.asked_at > now - timedelta(minutes=PAUSE_MINUTES)):
        is_allowed = _may_use_link(user)
        db.session.merge(PasswordReset(user_id=user.id, asked_at=now, send_at=now if is_allowed else None))
        action = translatable("asked for a password link") if is_allowed else _REFUSED
        audit.record(action, "users", user.email, client=client)
    db.session.commit()


def take_for_sending(user_id: int) -> str | None:
    """Commits, and gives the new token to one caller only. Only its hash is stored, and an earlier link ends."""
    token, now = secrets.token_urlsafe(), clock.now()
    waiting = update(PasswordReset).filter_by(user_id=user_id).where(PasswordReset.send_at <= now)
    taken = execute_counting_rows(waiting.values(send_at=None, token_hash=fingerprint(token), ends_at=now + LIFETIME))
    db.session.commit()
    return token if taken else None


def send_again_later(token: str) -> None:
    unsent = update(PasswordReset).filter_by(token_hash=fingerprint(token))
    db.session.execute(unsent.values(send_at=clock.now() + RETRY_AFTER))


def owner_of_link(token: str) -> User | None:
    valid = (PasswordReset.token_hash == fingerprint(token), PasswordReset.ends_at > clock.now())
    user = db.session.scalar(select(User).join(PasswordReset).where(User.active, *valid))
    return user if user and _may_use_link(user) else None


def cancel_link(user: User) -> None:
    db.session.execute(delete(PasswordReset).filter_by(user_id=user.id))


def _may_use_link(user: User) -> bool:
    return user.has_two_factor or not links_need_two_factor()
