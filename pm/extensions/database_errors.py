"""Tells temporary database errors, which are worth a retry, from permanent ones."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from pm.extensions.database import connection

logger = logging.getLogger("pm.database")

# Classes of SQLSTATE: the connection, a read-only standby, the login, a deadlock, resources, a lock, a shutdown, I/O.
_PASSING_CLASSES = ("08", "25", "28", "40", "53", "55", "57", "58")


def is_passing(error: DBAPIError) -> bool:
    if state := getattr(error.orig, "sqlstate", None):
        return error.connection_invalidated or state[:2] in _PASSING_CLASSES
    is_bad_sql = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    return isinstance(error, OperationalError | InterfaceError) and not is_bad_sql


def cause_of(error: DBAPIError) -> str:
    """Returns only the error's first line, since the next may quote the row."""
    return str(error.orig).partition("\n")[0]


@contextmanager
def unless_refused(what: str) -> Iterator[None]:
    """Within a transaction that has written: if the database refuses this part, the rest goes on without it."""
    try:
        with connection().begin_nested():
            yield
    except DBAPIError as error:
        if is_passing(error):
            raise
        logger.error("The database refused %s: %s", what, cause_of(error))
