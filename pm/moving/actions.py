"""The move. Its commits are so ordered that, wherever it is interrupted, at most one of the databases can send."""

from collections.abc import Callable
from typing import NamedTuple

import psycopg
from flask import Flask
from sqlalchemy import Table, inspect
from sqlalchemy.exc import DBAPIError

from pm.accounts import audit
from pm.errors import UserError
from pm.extensions.database import connection, db
from pm.extensions.schema import upgrade
from pm.moving import original
from pm.moving.tables import copy_tables, tables_of
from pm.outbox.restores.pause import MOVED, end_pause, pause_of_database
from pm.text import translatable


class Copied(NamedTuple):
    tables: int
    rows: int
    is_paused: bool  # the original was, after a restore, and a move does not settle that


def copy_database(target: Flask, show: Callable[[str], None]) -> Copied:
    """Copies the current application's database into that of `target`, and retires it."""
    if (pause := pause_of_database()) and pause.sign == MOVED:
        raise UserError("This database has been moved already. Set DATABASE_URL to the new one.")
    try:
        with target.app_context(), db.engine.connect() as probe:
            if inspect(probe).get_table_names():
                raise UserError("The new database has tables. Give an empty one: pm migrate is not needed.")
        original.stop(show)
        pause = pause_of_database()
        tables, rows = _fill(target, show)
        db.session.commit()
    except (UserError, DBAPIError, psycopg.Error) as error:
        db.session.rollback()
        cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")  # the next line may quote a row
        raise UserError(f"Nothing was moved, and the old database goes on. {cause}.") from None
    with target.app_context():
        if not pause:
            end_pause()
        audit.record_for("command line", translatable("moved"), "database", count=rows)
        db.session.commit()
    return Copied(len(tables), rows, pause is not None)


def _fill(target: Flask, show: Callable[[str], None]) -> tuple[list[Table], int]:
    """In one transaction, so a failure leaves the target empty. The copy bears the old identity, and so is paused."""
    source = connection()
    with target.app_context():
        connection().exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection().exec_driver_sql("SET LOCAL statement_timeout = 0")
        upgrade()
        tables = tables_of(connection())
        rows = copy_tables(source, connection(), tables, show)
        original.retire(source, tables)  # it may fail too, and so only its commit comes after ours
        db.session.commit()
    return tables, rows
