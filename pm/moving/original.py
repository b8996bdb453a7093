"""Stops the database that is being left: first its senders, then every writer, and at last for good."""

from collections.abc import Callable, Sequence
from time import monotonic, sleep

from sqlalchemy import Table, func, select, update

from pm.extensions.database import connection, database_time, db, is_postgresql, lock
from pm.outbox.models import Email
from pm.outbox.restores.models import DatabaseIdentity
from pm.outbox.restores.pause import COPYING, MOVED

SENDERS_SECONDS = 60
_REFUSAL = "This database was moved by pm copy-database. Set DATABASE_URL to the new one"


def wait_for_senders(show: Callable[[str], None]) -> None:
    """Pauses sending until the claimed emails have an outcome. Without one, the copy would hold them in doubt."""
    end = monotonic() + SENDERS_SECONDS
    try:
        pausing = update(DatabaseIdentity).filter_by(paused_at=None)
        connection().execute(pausing.values(paused_at=database_time(), sign=COPYING))
        db.session.commit()
        while monotonic() < end and (count := _claimed()):
            show(f"Waiting for emails that are being sent: {count}")
            db.session.commit()
            sleep(0.2)
    finally:  # from here on a lock stops the senders, which unlike a pause ends if this process is killed
        db.session.rollback()
        connection().execute(update(DatabaseIdentity).filter_by(sign=COPYING).values(paused_at=None, sign=None))
        db.session.commit()


def lock_out_writers() -> None:
    """Until the transaction ends."""
    if is_postgresql():
        connection().exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        names = ", ".join(f'"{table.name}"' for table in reversed(db.metadata.sorted_tables))
        connection().exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
    else:
        lock(())


def retire(tables: Sequence[Table]) -> None:
    """The database itself refuses changes, so no process that still runs can take an order or lose an opt-out."""
    connection().execute(update(DatabaseIdentity).values(paused_at=database_time(), sign=MOVED))
    run = connection().exec_driver_sql
    if is_postgresql():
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
