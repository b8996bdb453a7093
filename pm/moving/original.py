"""Stops the database that is being left: first its senders, then every writer, and at last for good."""

from collections.abc import Callable, Sequence
from time import monotonic, sleep

from sqlalchemy import Connection, Table, func, select, update

from pm import clock
from pm.extensions.database import connection, database_time, db, is_postgresql, lock
from pm.outbox.models import Email
from pm.outbox.restores.models import DatabaseIdentity
from pm.outbox.restores.pause import COPYING, COPYING_LASTS, MOVED

_REFUSAL = "This database was moved by pm copy-database. Set DATABASE_URL to the new one"


def stop(show: Callable[[str], None]) -> None:
    """Locks out every writer, at a moment when no email is claimed. The copy would hold such an email in doubt."""
    end = monotonic() + COPYING_LASTS.total_seconds()
    _lift_pause()  # of an earlier run that was killed
    _lock_out_writers()
    while monotonic() < end and _claimed():
        _wait_for_senders(show, end)
        _lock_out_writers()


def _wait_for_senders(show: Callable[[str], None], end: float) -> None:
    try:
        pausing = update(DatabaseIdentity).filter_by(paused_at=None)
        connection().execute(pausing.values(paused_at=database_time(), sign=COPYING))
        db.session.commit()
        while monotonic() < end and (count := _claimed()):
            show(f"Waiting for emails that are being sent: {count}")
            db.session.commit()
            sleep(0.2)
    finally:  # from here on a lock stops the senders, which ends at once if this process is killed
        _lift_pause()


def _lift_pause() -> None:
    db.session.rollback()
    connection().execute(update(DatabaseIdentity).filter_by(sign=COPYING).values(paused_at=None, sign=None))
    db.session.commit()


def _lock_out_writers() -> None:
    """Until the transaction ends."""
    if is_postgresql():
        connection().exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        names = ", ".join(f'"{table.name}"' for table in reversed(db.metadata.sorted_tables))
        connection().exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
    else:
        lock(())


def retire(source: Connection, tables: Sequence[Table]) -> None:
    """The database itself refuses changes, so no process that still runs can take an order or lose an opt-out."""
    source.execute(update(DatabaseIdentity).values(paused_at=clock.now(), sign=MOVED))
    run = source.exec_driver_sql
    if source.dialect.name == "postgresql":
        run(f"CREATE FUNCTION moved() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE '{_REFUSAL}'; END$$")
        refuse = "FOR EACH ROW EXECUTE FUNCTION moved()"
    else:
        refuse = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
    # Workers still note that they are alive, or they would be restarted over and over.
    for name in (table.name for table in tables if table.name != "job_runs"):
        for change in ("insert", "update", "delete"):
            run(f'CREATE TRIGGER "moved_{name}_{change}" BEFORE {change} ON "{name}" {refuse}')


def _claimed() -> int:
    return connection().execute(select(func.count()).where(Email.lease_until > database_time())).scalar_one()
