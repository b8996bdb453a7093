"""The settings of each database connection, and the oldest supported database versions."""

import sqlite3
import time
from typing import Any

from sqlalchemy import Connection, Engine, event
from sqlalchemy.exc import InvalidatePoolError
from sqlalchemy.pool import ConnectionPoolEntry

from pm.errors import UserError

OLDEST_SQLITE = (3, 35)  # for RETURNING
OLDEST_POSTGRESQL = 11  # for the setting `jit`
TRUSTED_SECONDS = 0.05  # after its last use, a connection needs no ping; no restart is that quick

# A hand-off mark must be durable whatever the server's default, and a frozen process must not keep locks.
_SETTINGS = """SELECT set_config(name, value, {local}) FROM (VALUES
    ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
    ('idle_in_transaction_session_timeout', '60s'), ('TimeZone', 'UTC'), ('jit', 'off')
) AS setting (name, value)"""


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise UserError(
            f"SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer is needed, and this Python has "
            f"{sqlite3.sqlite_version}. Use a Python with a newer one, or set DATABASE_URL to use PostgreSQL."
        )


def prepare_connection(connection: Any, record: ConnectionPoolEntry) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")  # or an erased buyer stays readable in the file's free space
        return
    if (version := connection.info.server_version // 10_000) < OLDEST_POSTGRESQL:
        raise UserError(f"PostgreSQL {OLDEST_POSTGRESQL} or newer is needed, and DATABASE_URL leads to {version}.")
    # A pooler such as PgBouncer greets with a process id of its own. It may give each transaction to another
    # session, which lacks our prepared statements and our settings.
    (serving,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    record.info["pooled"] = serving != connection.info.backend_pid
    if record.info["pooled"]:
        connection.prepare_threshold = None
    else:
        connection.execute(_SETTINGS.format(local=False))
    connection.commit()


def ping_idle_connections(engine: Engine) -> None:
    """Like `pool_pre_ping`, which would cost a busy process a round trip for every transaction."""

    @event.listens_for(engine, "checkin")
    def note_use(_connection: Any, record: ConnectionPoolEntry) -> None:
        record.info["used_at"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def ping(connection: Any, record: ConnectionPoolEntry, _proxy: object) -> None:
        if time.monotonic() - record.info.get("used_at", float("inf")) > TRUSTED_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise InvalidatePoolError from error


def prepare_transaction(_session: object, _transaction: object, connection: Connection) -> None:
    if connection.info.get("pooled"):
        connection.exec_driver_sql(_SETTINGS.format(local=True))
