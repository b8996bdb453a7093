import os

import click

from pm.app import create_app
from pm.cli._output import progress, tell, warn
from pm.environment import check_url, environment
from pm.extensions.database import db
from pm.moving import actions


@click.command("copy-database")
@click.argument("url")
def copy_database(url: str) -> None:
    """Move everything to an empty PostgreSQL database, and stop this one for good."""
    check_url({"URL": url.strip()}, "URL", "postgresql", "postgres")
    target = create_app({**os.environ, "DATABASE_URL": url, "SECRET_KEY": environment().secret_key}, routes=False)
    try:
        with progress("Copying the database") as show:
            copied = actions.copy_database(target, show)
    finally:
        with target.app_context():
            db.engine.dispose()
    tell(f"Copied and checked {copied.rows:,} rows in {copied.tables} tables. The old database is stopped.")
    key = "as it is" if os.environ.get("SECRET_KEY") else f"to the text in {environment().data_dir / 'secret_key'}"
    tell(f"Now set DATABASE_URL to the new database, set SECRET_KEY {key}, and restart every process.")
    if copied.is_paused:
        warn("Sending was paused after a restore, and so it is in the new database. See: pm resume -h")
