"""Copies every table into PostgreSQL, in flat memory, and reads each back. Nothing here commits."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import psycopg
from psycopg import sql
from sqlalchemy import JSON, Connection, DateTime, LargeBinary, MetaData, Select, Table, Text, column, select, text

from pm.errors import UserError
from pm.extensions.database import UtcDateTime

_FOREIGN_KEYS = text(
    "SELECT CAST(CAST(conrelid AS regclass) AS text), quote_ident(conname), pg_get_constraintdef(oid)"
    " FROM pg_constraint WHERE contype = 'f' AND connamespace = CAST(quote_ident(current_schema()) AS regnamespace)"
)
_SEQUENCE = "CAST(pg_get_serial_sequence(quote_ident(:table), :column) AS regclass)"


def tables_of(target: Connection) -> list[Table]:
    """Those that the migrations have made, so a table that is added later needs no change here."""
    (found := MetaData()).reflect(target)
    return [table for name, table in sorted(found.tables.items()) if name != "alembic_version"]


def copy_tables(source: Connection, target: Connection, tables: list[Table], show: Callable[[str], None]) -> int:
    """Returns the number of rows."""
    total = 0
    with _without_foreign_keys(target):
        for position, table in enumerate(tables, 1):
            target.execute(table.delete())  # the rows of a new installation
            state = f"table {position} of {len(tables)}, {table.name}"
            written, found = _Checksum(show, f"Copying {state}"), _Checksum(show, f"Checking {state}")
            _copy_rows(source, target, table, written)
            with _rows(target, table) as rows:
                for row in rows:
                    found.add(row)
            if (found.count, found.sum) != (written.count, written.sum):
                raise UserError(f"The copy of the table {table.name} differs from the original.")
            _continue_ids(source, target, table)
            target.execute(text(f'ANALYZE "{table.name}"'))
            total += written.count
    return total


class _Checksum:
    """Of rows in any order, since the databases sort text differently."""

    def __init__(self, show: Callable[[str], None], state: str) -> None:
        self.count = self.sum = 0
        self._show, self._state = show, state

    def add(self, row: Any) -> None:
        if self.count % 200 == 0:
            self._show(f"{self._state}: {self.count:,} rows")
        self.count += 1
        self.sum += int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest())


def _copy_rows(source: Connection, target: Connection, table: Table, written: _Checksum) -> None:
    names = sql.SQL(", ").join(map(sql.Identifier, table.c.keys()))
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table.name), names)
    driver = cast(psycopg.Connection[Any], target.connection.driver_connection)
    with _rows(source, table) as rows, driver.cursor() as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(row)
            written.add(row)


def _rows(database: Connection, table: Table) -> closing[Any]:
    holds_files = any(isinstance(each.type, LargeBinary) for each in table.c)
    return closing(database.execute(_as_stored(table), execution_options={"yield_per": 4 if holds_files else 200}))


def _as_stored(table: Table) -> Select[*tuple[Any, ...]]:
    """JSON is read as text, which keeps its null apart from SQL's."""
    columns = (
        column(each.name).cast(Text)
        if isinstance(each.type, JSON)
        else column(each.name, UtcDateTime if isinstance(each.type, DateTime) else each.type.as_generic())
        for each in table.c
    )
    return select(*columns).select_from(table)


def _continue_ids(source: Connection, target: Connection, table: Table) -> None:
    """After the last id ever given out. A new rule with a deleted one's id would inherit its ledger."""
    if (id := table.autoincrement_column) is None:
        return
    names = {"table": table.name, "column": id.name}
    given_out = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    if source.dialect.name == "postgresql":
        given_out = f"SELECT pg_sequence_last_value({_SEQUENCE})"
    highest = target.scalar(select(id).order_by(id.desc()).limit(1))
    last = max(source.scalar(text(given_out), names) or 0, highest or 0)
    target.execute(text(f"SELECT setval({_SEQUENCE}, :next, false)"), names | {"next": last + 1})


@contextmanager
def _without_foreign_keys(target: Connection) -> Iterator[None]:
    """Rows may then come in any order. Adding the keys again checks every reference."""
    keys = target.execute(_FOREIGN_KEYS).all()
    for table, name, _ in keys:
        target.exec_driver_sql(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in keys:
        target.exec_driver_sql(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")
