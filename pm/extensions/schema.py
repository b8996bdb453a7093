"""Brings the database's tables up to this version's, and tells whether they are."""

from contextlib import nullcontext

from sqlalchemy import Text, column, inspect, select, table

from pm.errors import UserError
from pm.extensions.database import connection, db, is_postgresql, lock
from pm.extensions.language import bundled
from pm.extensions.table_rebuilds import safe_table_rebuilds


def migrate() -> None:
    upgrade()
    db.session.commit()


def upgrade() -> None:
    """On PostgreSQL, it leaves the commit to the caller."""
    if is_postgresql() and (encoding := connection().exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        advice = "Make one with: createdb --encoding=UTF8 --template=template0 NAME"
        raise UserError(f"A database in {encoding} cannot hold every buyer's name. {advice}")
    if not _is_current():
        with nullcontext() if is_postgresql() else safe_table_rebuilds():
            lock(["migrations"])  # hosts that start together migrate one after the other
            run_migrations()


def run_migrations(until: str = "head") -> None:
    from alembic import command, config  # slow to import, and few processes migrate

    settings = config.Config()
    settings.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    command.upgrade(settings, until)


def is_empty() -> bool:
    empty = _stored_revision() is None
    db.session.rollback()
    return empty


def database_location() -> str:
    url = db.engine.url
    return f"the PostgreSQL database {url.database}" if is_postgresql() else str(url.database)


def require_current_schema() -> None:
    if not _is_current():
        raise UserError(f"The database is missing or out of date. Run: pm migrate (for {database_location()})")
    db.session.rollback()


def _is_current() -> bool:
    """Goes by the numbers in the files' names, since Alembic would load every migration to tell."""
    known = {path.name.partition("_")[0] for path in bundled("migrations").glob("versions/[0-9]*.py")}
    if (revision := _stored_revision()) and revision not in known:
        raise UserError("The database belongs to a newer release. Upgrade Product Messaging, or restore a backup.")
    return revision == max(known)


def _stored_revision() -> str | None:
    if not inspect(connection()).has_table("alembic_version"):
        return None
    return connection().scalar(select(column("version_num", Text)).select_from(table("alembic_version")))
