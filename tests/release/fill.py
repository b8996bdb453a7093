"""`python -m tests.release.fill VERSION` saves a database with a row in every table, for each kind of database."""

import gzip
import hashlib
import re
import sqlite3
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release.filling import fill
from tests.support import mail
from tests.support.application import ReusableApplication
from tests.support.servers import PostgreSQL

SECRET_KEY = "the key of the saved databases"
VARIABLES = {"SECRET_KEY": SECRET_KEY, "PM_BASE_URL": "http://localhost", "PM_ALLOW_PRIVATE_WEBHOOKS": "1"}
MIGRATIONS = Path(__file__).parents[2] / "migrations" / "versions"


def dump_of_filled(postgresql):
    with TemporaryDirectory() as folder, mail.MailServer() as server:
        url = postgresql.new_database() if postgresql else ""
        app = ReusableApplication(VARIABLES | {"PM_DATA_DIR": folder, "DATABASE_URL": url}).app
        with app.app_context():
            fill(app, server, folder)
        if not postgresql:
            return "\n".join(sqlite3.connect(Path(folder, "pm.sqlite3")).iterdump())
        dump = subprocess.check_output([postgresql.bin / "pg_dump", "--inserts", "--no-owner", url], text=True)
        return re.sub(r"(?m)^(--|\\).*\n", "", dump)  # comments, and commands that only psql knows


def migration_hashes():
    return [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in sorted(MIGRATIONS.glob("*.py"))]


if __name__ == "__main__":
    with PostgreSQL() as postgresql:
        dumps = {"sqlite": dump_of_filled(None), "postgresql": dump_of_filled(postgresql)}
    (release := Path(__file__).with_name(sys.argv[1])).mkdir()
    (release / "migrations.sha256").write_text("\n".join(migration_hashes()) + "\n")
    for name, dump in dumps.items():
        (release / f"{name}.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
