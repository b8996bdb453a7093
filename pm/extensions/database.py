"""The database, and the few things that SQLite and PostgreSQL do differently."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any, ParamSpec, cast

from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from pydantic_core import from_json
from sqlalchemy import (
    JSON,
    BigInteger,
    Connection,
    DateTime,
    Dialect,
    Executable,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    event,
    func,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase

from pm import clock
from pm.extensions.connections import (
    ping_idle_connections,
    prepare_connection,
    prepare_transaction,
    require_recent_sqlite,
)
from pm.extensions.reason import Reason, ReasonText

P = ParamSpec("P")


class UtcDateTime(TypeDecorator[datetime]):
    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


# SQLite numbers a primary key only if its type is INTEGER, which has 64 bits there anyway.
BigId = BigInteger().with_variant(Integer, "sqlite")
# Sorts by code point, so that a search by prefix is a range of the index.
KeyText = Text().with_variant(Text(collation="C"), "postgresql")
IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


class Model(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {
        str: Text,
        Reason: ReasonText,
        datetime: UtcDateTime,
        list[str]: JSON,
        list[int]: JSON,
        dict[str, str]: JSON,
        dict[str, int]: JSON,
        dict[str, Any]: JSON(none_as_null=True),
    }


db = SQLAlchemy(metadata=Model.metadata)
event.listen(db.session, "after_begin", prepare_transaction)


def init_database(app: Flask, url: str) -> None:
    options: dict[str, Any] = {"hide_parameters": True}  # parameters hold buyers' data and secrets
    options["query_cache_size"] = 2000  # the product has more statements than the 500 that are kept by default
    options["json_deserializer"] = _read_json
    if url.startswith("sqlite"):
        require_recent_sqlite()
        # Reads take no snapshot and the first write takes the lock, which acts as READ COMMITTED does.
        options["connect_args"] = {"timeout": 15, "isolation_level": "IMMEDIATE"}
    else:
        options["connect_args"] = {"connect_timeout": 10, "client_encoding": "utf8"}
        options["connect_args"]["cursor_factory"] = import_module("pm.extensions.cursor").Cursor
    app.config.update(SQLALCHEMY_DATABASE_URI=url, SQLALCHEMY_ENGINE_OPTIONS=options)
    db.init_app(app)
    with app.app_context():
        event.listen(db.engine, "connect", prepare_connection)
        if is_postgresql():
            ping_idle_connections(db.engine)


def _read_json(stored: str | bytes) -> Any:
    """An order has dozens of small JSON values, which pydantic reads several times as fast."""
    try:
        return from_json(stored)
    except (ValueError, TypeError):  # half of a surrogate pair, or deep nesting
        return json.loads(stored)


def connection() -> Connection:
    """The session's own connection, for statements over many rows that have no use for the ORM."""
    return db.session.connection()


def is_postgresql() -> bool:
    return db.engine.name == "postgresql"


def table_of(model: type[Model]) -> Table:
    return cast(Table, model.__table__)


def upsert(model: type[Model]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can take an ON CONFLICT clause."""
    return postgresql.insert(table_of(model)) if is_postgresql() else sqlite.insert(table_of(model))


def cached_statement(build: Callable[P, Executable]) -> Callable[P, Executable]:
    """Keeps a statement for each database, since building one takes longer than running it."""

    @cache
    def for_database(_name: str, *args: Any, **kwargs: Any) -> Executable:
        return build(*args, **kwargs)

    return lambda *args, **kwargs: for_database(db.engine.name, *args, **kwargs)


@cached_statement
def replacing(model: type[Model], *key: str, keep: tuple[str, ...] = ()) -> Executable:
    """An INSERT that overwrites the row which has the same key, but for the columns to keep."""
    insert, columns = upsert(model), table_of(model).c
    names = [column.name for column in columns if not column.primary_key and column.name not in key + keep]
    return insert.on_conflict_do_update(index_elements=key, set_={name: insert.excluded[name] for name in names})


@cached_statement
def insert_if_absent(model: type[Model], returning: tuple[str, ...] = ()) -> Executable:
    """An INSERT that leaves out each row whose key is taken."""
    statement = upsert(model).on_conflict_do_nothing()
    return statement.returning(*table_of(model).c[returning]) if returning else statement


def execute_counting_rows(statement: Executable) -> int:
    return connection().execute(statement).rowcount


def prefer_index_scans() -> None:
    """For this transaction. Until a table that is filling up is analysed, the planner would read all of it."""
    if is_postgresql():
        connection().exec_driver_sql("SET LOCAL enable_seqscan = off")


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


_LOCKS = "count(pg_advisory_xact_lock(key)) FROM unnest(CAST(:keys AS bigint[])) AS key"
_TAKE_LOCKS = text(f"SELECT {_LOCKS}")
_TAKE_LOCKS_AND_PREFER_INDEXES = text(f"SELECT set_config('enable_seqscan', 'off', true), {_LOCKS}")


def lock(names: Iterable[str], *, prefer_indexes: bool = False) -> None:
    """Holds these names until the transaction ends, whether or not any row bears them yet.

    `prefer_indexes` does what `prefer_index_scans` does, without a further statement.
    """
    if is_postgresql():
        digests = (hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
        # Always in one order, so that two transactions cannot wait for each other.
        if keys := sorted({int.from_bytes(digest, "big", signed=True) for digest in digests}):
            connection().execute(_TAKE_LOCKS_AND_PREFER_INDEXES if prefer_indexes else _TAKE_LOCKS, {"keys": keys})
    elif not cast(sqlite3.Connection, connection().connection.dbapi_connection).in_transaction:
        connection().exec_driver_sql("BEGIN IMMEDIATE")


def database_time() -> datetime:
    """Returns the database's time, which leases and the rate limit use. For SQLite it is this host's."""
    if is_postgresql():
        return cast(datetime, connection().scalar(select(func.clock_timestamp(type_=UtcDateTime))))
    return clock.now()
