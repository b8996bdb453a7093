"""Links that reset a forgotten password. A job mails them, so the page cannot tell who has an account."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select, update

from pm import clock
from pm.accounts import audit
from pm.accounts.models import PasswordReset, User
from pm.accounts.sign_in import find_user
from pm.extensions.database import db, execute_counting_rows, lock
from pm.extensions.encryption import fingerprint
from pm.text import translatable

LIFETIME = timedelta(hours=1)
PAUSE_MINUTES = 15  # between two links for one user, so that a stranger cannot flood their mailbox
RETRY_AFTER = timedelta(minutes=5)


def ask_for_link(email: str, client: str) -> None:
    lock(["password resets"])
    now, user = clock.now(), find_user(email)
    earlier = db.session.get(PasswordReset, user.id, populate_existing=True) if user else None
    if user and user.active and not (earlier and earlier.asked_at > now - timedelta(minutes=PAUSE_MINUTES)):
        db.session.merge(PasswordReset(user_id=user.id, asked_at=now, send_at=now))
        audit.record(translatable("asked for a password link"), "users", user.email, client=client)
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
    return db.session.scalar(select(User).join(PasswordReset).where(User.active, *valid))


def cancel_link(user: User) -> None:
    db.session.execute(delete(PasswordReset).filter_by(user_id=user.id))
