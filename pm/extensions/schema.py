"""Brings the database's tables up to this version's, and tells whether they are."""

from contextlib import nullcontext

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from pm.errors import UserError
from pm.extensions.database import connection, db, is_postgresql, lock
from pm.extensions.language import bundled
from pm.extensions.table_rebuilds import safe_table_rebuilds

_NEWER = "The database belongs to a newer release. Upgrade Product Messaging, or restore a backup."


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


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
            command.upgrade(alembic_config(), "head")


def is_empty() -> bool:
    empty = MigrationContext.configure(connection()).get_current_revision() is None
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
    scripts = ScriptDirectory.from_config(alembic_config())
    revision = MigrationContext.configure(connection()).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise UserError(_NEWER)
    return revision == scripts.get_current_head()
