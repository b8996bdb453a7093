"""Backup and restore, by the steps of the manual."""

import sqlite3
import subprocess
from contextlib import closing

from tests.support.servers import program


def back_up(variables, path):
    if url := variables.get("DATABASE_URL"):
        path.write_bytes(subprocess.check_output([program("pg_dump"), "-Fc", url]))
    else:
        _copy_sqlite(f"{variables['PM_DATA_DIR']}/pm.sqlite3", path)


def restore(path, variables):
    """Into an empty database, or over a filled one."""
    if url := variables.get("DATABASE_URL"):
        subprocess.run([program("pg_restore"), "--no-owner", "--clean", "--if-exists", "-d", url, path], check=True)
    else:
        _copy_sqlite(path, f"{variables['PM_DATA_DIR']}/pm.sqlite3")


def _copy_sqlite(source, target):
    """What `.backup` and `.restore` of the sqlite3 program do."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
