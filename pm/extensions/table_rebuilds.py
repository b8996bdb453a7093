"""SQLite alters a table by copying it and dropping the original. This keeps what the drop would take along."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Table, event, text

from pm.errors import UserError
from pm.extensions.database import connection, db

_COPY_PREFIX = "_alembic_tmp_"


@contextmanager
def safe_table_rebuilds() -> Iterator[None]:
    """Runs the block in one write transaction, and commits it if every reference still holds."""
    db.session.rollback()
    try:
        # With foreign keys on, dropping a table deletes its child rows. Inside a transaction the pragma does nothing.
        connection().exec_driver_sql("PRAGMA foreign_keys=OFF")
        connection().exec_driver_sql("BEGIN IMMEDIATE")
        broken_before = _broken_references()
        with _keeping_autoincrement():
            yield
        if tables := sorted({table for table, _row in _broken_references() - broken_before}):
            raise UserError(f"Nothing was changed, since the upgrade would break references in: {', '.join(tables)}.")
        db.session.commit()
    finally:
        db.session.rollback()
        db.engine.dispose()  # new connections enforce foreign keys again


def _broken_references() -> set[tuple[str, int]]:
    return {(table, row) for table, row, *_ in connection().exec_driver_sql("PRAGMA foreign_key_check")}


@contextmanager
def _keeping_autoincrement() -> Iterator[None]:
    """Emails and the ledger name deleted rules and stores by id, so no id may ever be given out again."""

    def declare(copy: Table, *_: Any, **__: Any) -> None:
        if copy.name.startswith(_COPY_PREFIX) and copy.name.removeprefix(_COPY_PREFIX) in _autoincrementing_tables():
            copy.dialect_options["sqlite"]["autoincrement"] = True

    def carry_over_last_id(copy: Table, *_: Any, **__: Any) -> None:
        if copy.name.startswith(_COPY_PREFIX) and copy.dialect_options["sqlite"]["autoincrement"]:
            last_id = text("INSERT INTO sqlite_sequence SELECT :copy, seq FROM sqlite_sequence WHERE name = :original")
            connection().execute(last_id, {"copy": copy.name, "original": copy.name.removeprefix(_COPY_PREFIX)})

    listeners = {"before_create": declare, "after_create": carry_over_last_id}
    for name, listener in listeners.items():
        event.listen(Table, name, listener)
    try:
        yield
    finally:
        for name, listener in listeners.items():
            event.remove(Table, name, listener)


def _autoincrementing_tables() -> set[str]:
    return set(connection().scalars(text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")))
