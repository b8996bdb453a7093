"""Files that a command reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO


@contextmanager
def rereadable(file: Path) -> Iterator[IO[bytes]]:
    """A copy on disk, since the file may be a pipe."""
    with TemporaryFile() as copy:
        with file.open("rb") as original:
            copyfileobj(original, copy)
        yield copy
