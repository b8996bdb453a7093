"""Checks who is signing in, and limits the tries."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock

from flask_babel import gettext as _
from sqlalchemy import delete, func, select

from pm import clock
from pm.accounts import audit
from pm.accounts.models import SignInFailure, User
from pm.accounts.passwords import is_password
from pm.addresses import address_key
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.extensions.encryption import fingerprint
from pm.text import storable, translatable

WINDOW_MINUTES = 15
# The tight limit is for one account from one client, so that a stranger's few guesses do not lock its owner out.
TRIES_FOR_PAIR = 5
TRIES_FOR_ACCOUNT = 50
# A client is slowed and never locked out: behind a proxy or in an office, everybody has the same address.
TRIES_BEFORE_SLOWING = 50
_slow_lane = Lock()


def find_user(email: str) -> User | None:
    return db.session.scalar(select(User).filter_by(email=address_key(storable(email))))


def authenticate(email: str, password: str, client: str) -> User | None:
    """Commits, since a try must count whatever becomes of the request."""
    with _turn_of(fingerprint(client)):
        key = _spend_try(_account_key(email), fingerprint(client))
        user = find_user(email)
        right = is_password(password, user.password_hash if user else None)
    if right and user and user.active:
        db.session.execute(delete(SignInFailure).filter_by(key=key))
        return user
    if user:  # what was typed for an unknown account may be a password, so it is not recorded
        record_failure(user, translatable("failed to sign in"), client)
    return None


def confirm_password(user: User, password: str, client: str) -> None:
    """Before a change to how the user signs in, which an unattended browser must not be enough for."""
    if not authenticate(user.email, password, client):
        raise UserError(_("Enter your current password."), "current")
    db.session.commit()  # a right password is no failed try, even if the change is refused


def record_failure(user: User, action: str, client: str) -> None:
    audit.act_as(user.email)
    audit.record(action, "users", user.email, client=client)
    db.session.commit()


def spend_code_try(user: User) -> None:
    """The tight limit holds for all clients together, since only who knows the password gets this far."""
    _spend_try(_code_key(user), "")


def forget_code_tries(user: User) -> None:
    db.session.execute(delete(SignInFailure).filter_by(key=_code_key(user)))


def forget_tries(email: str) -> None:
    db.session.execute(delete(SignInFailure).where(SignInFailure.key.startswith(_account_key(email))))


def _code_key(user: User) -> str:
    return f"codes of {user.id}."


def _account_key(email: str) -> str:
    return fingerprint(address_key(email))


@contextmanager
def _turn_of(client: str) -> Iterator[None]:
    """A hash is costly, so clients that keep failing share one thread. The others stay free for orders."""
    recent = SignInFailure.at >= clock.now() - timedelta(minutes=WINDOW_MINUTES)
    failures = db.session.execute(select(func.count()).where(recent, SignInFailure.key.endswith(client))).scalar_one()
    db.session.commit()
    slowed = failures >= TRIES_BEFORE_SLOWING
    if slowed and not _slow_lane.acquire(blocking=False):
        raise UserError(_("Too many sign-ins at once. Try again in a moment."))
    try:
        yield
    finally:
        if slowed:
            _slow_lane.release()


def _spend_try(account: str, client: str) -> str:
    """A try is a failure until it succeeds, so guesses that arrive together cannot pass the limit."""
    lock(["sign-in"])
    db.session.execute(delete(SignInFailure).where(SignInFailure.at < clock.now() - timedelta(minutes=WINDOW_MINUTES)))
    key = SignInFailure.key
    counts = select(func.count().filter(key == account + client), func.count()).where(key.startswith(account))
    for_pair, for_account = db.session.execute(counts).one()
    if for_pair >= TRIES_FOR_PAIR or for_account >= TRIES_FOR_ACCOUNT:
        raise UserError(_("Too many tries. Wait %(minutes)s minutes, then try again.", minutes=WINDOW_MINUTES))
    db.session.add(SignInFailure(key=account + client))
    db.session.commit()
    return account + client
