"""Keeps our files from the machine's other users, whatever the umask and the folder's mode."""

import os
from contextlib import suppress
from pathlib import Path


def create_private(path: Path) -> None:
    """A file that exists is not opened: closing a database's file would drop this process's locks on it."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    make_private(path)


def make_private(path: Path) -> None:
    """A device, such as /dev/null, and a file that is not ours to change stay as they are."""
    with suppress(OSError):
        if path.is_file() and (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)
