"""Who is signed in, and where. The cookie holds a token and the row its hash, so deleting the row ends the session."""

import secrets
from datetime import timedelta

from sqlalchemy import Select, delete, select

from pm import clock
from pm.accounts import audit
from pm.accounts.models import User, UserSession
from pm.extensions.database import db, execute_counting_rows
from pm.extensions.encryption import fingerprint
from pm.text import one_line, storable, translatable

LIFETIME = timedelta(days=14)
TIME_FOR_CODE = timedelta(minutes=10)


def open_session(user: User, client: str = "", user_agent: str = "", *, awaits_code: bool = False) -> str:
    """Commits, and returns the token. A session that awaits a code opens nothing but the page that asks for it."""
    token = secrets.token_urlsafe()
    db.session.execute(delete(UserSession).where(UserSession.ends_at <= clock.now()))
    db.session.add(
        UserSession(
            user=user,
            token_hash=fingerprint(token),
            awaits_code=awaits_code,
            ends_at=clock.now() + (TIME_FOR_CODE if awaits_code else LIFETIME),
            client=storable(client)[:64],
            user_agent=one_line(storable(user_agent))[:300],
        )
    )
    db.session.commit()
    return token


def find_session(token: str, *, awaits_code: bool = False) -> UserSession | None:
    found = db.session.scalar(_running(awaits_code).filter_by(token_hash=fingerprint(token)))
    return found if found and found.user.active else None


def sessions_of(user: User) -> list[UserSession]:
    return list(db.session.scalars(_running().filter_by(user_id=user.id).order_by(UserSession.id.desc())))


def close_session(token: str) -> None:
    db.session.execute(delete(UserSession).filter_by(token_hash=fingerprint(token)))


def end_sessions(user: User, *, but: UserSession | None = None, only: int | None = None) -> int:
    ending = delete(UserSession).filter_by(user_id=user.id)
    if but:
        ending = ending.where(UserSession.id != but.id)
    return execute_counting_rows(ending if only is None else ending.filter_by(id=only))


def revoke_sessions(user: User, own: UserSession, only: int | None = None) -> None:
    """Ends one or all of the user's sessions, but never that of whoever asks."""
    if count := end_sessions(user, but=own, only=only):
        audit.record(translatable("ended sessions"), "users", user.email, count=count)
    db.session.commit()


def _running(awaits_code: bool = False) -> Select[UserSession]:
    return select(UserSession).filter_by(awaits_code=awaits_code).where(UserSession.ends_at > clock.now())
