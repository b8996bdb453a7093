"""Whether an order could be stored now. A database that is full, read-only or a standby still answers reads."""

from tempfile import TemporaryFile

from sqlalchemy import delete
from sqlalchemy.exc import DBAPIError

from pm import clock
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.database import connection, db, is_postgresql, replacing
from pm.health.models import JobRun

ROOM_BYTES = 1_000_000
_READ_ONLY = "25006"  # PostgreSQL's code, on a standby too
# One row fits into a page that the server has already, even on a full disk. A new table needs a new page.
_TAKE_A_PAGE = """DO $$ BEGIN
    IF has_database_privilege(current_database(), 'TEMP') THEN
        CREATE TEMP TABLE probe ON COMMIT DROP AS SELECT 1;
    END IF;
END $$"""


def require_room() -> None:
    """Call this first: on a full disk SQLite may fail to open, and calls that an I/O error."""
    if is_postgresql():
        return
    try:
        # Unlike the disk's free space, this also finds a full quota.
        with TemporaryFile(dir=environment().data_dir) as file:
            file.write(bytes(ROOM_BYTES))
    except OSError as error:
        advice = "Make room on the disk of PM_DATA_DIR, and check that it may be written."
        raise UserError(f"No order can be stored: {error.strerror}. {advice}") from None


def require_writable() -> None:
    """Commits a write that leaves nothing behind."""
    try:
        connection().execute(replacing(JobRun, "name"), {"name": "probe", "at": clock.now()})
        connection().execute(delete(JobRun).filter_by(name="probe"))
        if is_postgresql():
            connection().exec_driver_sql(_TAKE_A_PAGE)
        db.session.commit()
    except DBAPIError as error:
        db.session.rollback()
        cause = str(error.orig).partition("\n")[0]
        if getattr(error.orig, "sqlstate", None) == _READ_ONLY:
            cause = "the database is read-only or a standby. Point DATABASE_URL at the primary, and let it take writes"
        raise UserError(f"No order can be stored: {cause}.") from None
