"""The folder that holds the SQLite database and the generated secret key."""

import os
import secrets
import shlex
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from pm.errors import UserError
from pm.system.private_files import create_private, make_private

DATABASE, KEY = "pm.sqlite3", "secret_key"


def prepare(folder: Path) -> None:
    """A folder that exists keeps its mode, since it may be somebody's home."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    create_private(folder / DATABASE)  # SQLite gives the files that it adds the same mode
    for path in (folder / KEY, *folder.glob(f"{DATABASE}?*"), *folder.glob("send-counter-*")):
        make_private(path)


def generated_key(folder: Path) -> str:
    """The key is generated once, with the database. A new key could not decrypt the stored secrets."""
    path = folder / KEY
    if not path.exists() and not _has_tables(folder / DATABASE):
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            # Linking is atomic, so processes that start together agree on one key.
            os.link(draft.name, path)
    if path.exists() and (key := path.read_text().strip()):
        return key
    raise UserError(
        f"The secret key of this installation is missing. Put {path} back, or set SECRET_KEY to the key. "
        f"If it is lost for good, make a new one with “openssl rand -hex 32 > {shlex.quote(str(path))}”, "
        "and enter again the secrets that “pm doctor” then names."
    )


def _has_tables(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database, timeout=15)) as connection:
            return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is not None
    except sqlite3.Error:
        return True  # a damaged database may yet be mended
