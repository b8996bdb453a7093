"""Notices that the database was restored or copied, and pauses sending: it does not know what its original has sent."""

import logging
from datetime import datetime, timedelta
from enum import ReprEnum
from typing import Any, NamedTuple

from sqlalchemy import Row, event, select, text, update
from sqlalchemy.orm import Session, SessionTransaction

from pm.environment import environment
from pm.extensions.database import connection, database_time, db, execute_counting_rows, is_postgresql
from pm.extensions.reason import Reason, coded
from pm.outbox.restores.models import DatabaseIdentity
from pm.outbox.restores.send_counter import FileCounter, RedisCounter

logger = logging.getLogger("pm.sending")

_STORED_IDENTITY = select(DatabaseIdentity)
_COUNT = (
    update(DatabaseIdentity)
    .values(sends=DatabaseIdentity.sends + 1)
    .returning(DatabaseIdentity.name, DatabaseIdentity.identity, DatabaseIdentity.sends)
)
# The table's own id is new after `pg_restore --clean`, which keeps the other two.
_IDENTITY = text(
    "SELECT concat_ws('/', system_identifier, oid, CAST(CAST('database_identity' AS regclass) AS oid))"
    " FROM pg_control_system(), pg_database WHERE datname = current_database()"
)


COPYING = coded("copying", "The command pm copy-database was started")
COPYING_LASTS = timedelta(minutes=1)  # this pause ends by itself, since the command may be killed
MOVED = coded("moved", "This database was moved by pm copy-database")


class RestoreEvidence(Reason, ReprEnum):
    NEW_IDENTITY = coded("new_identity", "This is not the PostgreSQL database in which the data was first saved")
    NO_COUNTER = coded("no_counter", "The file that counts sent emails is missing from the data folder")
    COUNTER_AHEAD = coded("counter_ahead", "More emails have been sent than this database has recorded")


class Pause(NamedTuple):
    since: datetime
    sign: Reason


def is_paused() -> bool:
    """Reads the stored pause only, without checking for a new restore."""
    return not _mails_no_buyer() and _has_pause(_stored_identity())


def current_pause() -> Pause | None:
    """Returns the pause, even if no process has stored it yet. Changes nothing."""
    return None if _mails_no_buyer() else pause_of_database()


def pause_of_database() -> Pause | None:
    """Like `current_pause`, but also for a process that the pause does not hold."""
    return _pause_of(_stored_identity())


def notice_restore() -> Pause | None:
    """Pauses sending if the database was restored, and returns the pause. The caller commits."""
    if _mails_no_buyer():
        return None
    stored = _stored_identity()
    if (pause := _pause_of(stored)) and not _has_pause(stored):
        # Not if an admin has ended the pause since the row was read, which moves the count.
        unchanged = update(DatabaseIdentity).filter_by(paused_at=stored.paused_at, sends=stored.sends)
        if execute_counting_rows(unchanged.values(paused_at=pause.since, sign=pause.sign)):
            logger.error("Sending is paused: the database was restored or copied. %s. See `pm resume -h`.", pause.sign)
    return pause


def end_pause() -> None:
    """Makes this database the original. The caller commits."""
    stored, identity = _stored_identity(), _identity()
    counter = _counter(stored.name, identity)
    if isinstance(counter, FileCounter):
        counter.create()
    # The time in microseconds exceeds the count in any backup, even one whose counter is lost.
    sends = max(stored.sends + 1, counter.read() or 0, int(database_time().timestamp() * 1_000_000))
    connection().execute(update(DatabaseIdentity).values(identity=identity, sends=sends, paused_at=None, sign=None))
    db.session().info["send_count"] = (counter, sends)


def count_send() -> None:
    """For a transaction that marks hand-offs."""
    db.session().info["counts_send"] = not _mails_no_buyer()


@event.listens_for(db.session, "before_commit")
def _count_last(session: Session) -> None:
    """Last, since all senders wait for this row until the commit."""
    if session.info.pop("counts_send", False):
        name, identity, sends = connection().execute(_COUNT).one()
        session.info["send_count"] = (_counter(name, identity), sends)


@event.listens_for(db.session, "after_commit")
def _raise_counter(session: Session) -> None:
    if "send_count" in session.info:
        counter, sends = session.info.pop("send_count")
        counter.raise_to(sends)


@event.listens_for(db.session, "after_transaction_end")
def _forget_count(session: Session, transaction: SessionTransaction) -> None:
    if not transaction.parent:
        session.info.pop("counts_send", None)
        session.info.pop("send_count", None)


def _mails_no_buyer() -> bool:
    """Such a process leaves the counter alone too, so a copy is still noticed once the variable is unset."""
    return environment().test_mode_recipient is not None


def _has_pause(stored: Row[Any]) -> bool:
    return stored.paused_at is not None and (
        stored.sign != COPYING or database_time() < stored.paused_at + COPYING_LASTS
    )


def _pause_of(stored: Row[Any]) -> Pause | None:
    if _has_pause(stored):
        return Pause(stored.paused_at, stored.sign)
    sign = _evidence(stored)
    return Pause(database_time(), sign) if sign else None


def _evidence(stored: Row[Any]) -> RestoreEvidence | None:
    if stored.identity != _identity():
        return RestoreEvidence.NEW_IDENTITY
    if (outside := _counter(stored.name, stored.identity).read()) is None:
        return RestoreEvidence.NO_COUNTER
    # Another worker may have sent since the row was read. Only a row that is read after the counter can tell.
    return RestoreEvidence.COUNTER_AHEAD if outside > stored.sends and outside > _stored_identity().sends else None


def _stored_identity() -> Row[Any]:
    return connection().execute(_STORED_IDENTITY).one()


def _identity() -> str:
    return str(connection().scalar(_IDENTITY)) if is_postgresql() else ""


def _counter(name: str, identity: str) -> FileCounter | RedisCounter:
    if is_postgresql():  # a copy in another database may share the Redis
        return RedisCounter(environment().redis_url, f"pm:sends:{name}:{identity.rpartition('/')[0]}")
    return FileCounter(environment().data_dir / f"send-counter-{name}")
