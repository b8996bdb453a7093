"""What commands are given: files and times."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO

import click
from pydantic import TypeAdapter

from pm.orders.schema import Moment


@contextmanager
def rereadable(file: Path) -> Iterator[IO[bytes]]:
    """A copy on disk, since the file may be a pipe."""
    with TemporaryFile() as copy:
        with file.open("rb") as original:
            copyfileobj(original, copy)
        yield copy


def moment(text: str) -> datetime:
    try:
        given = datetime.fromisoformat(text.strip())
        return TypeAdapter[datetime](Moment).validate_python(given if given.tzinfo else given.astimezone())
    except (ValueError, OverflowError):
        raise click.BadParameter("Write it as 2026-03-01T14:30:00Z, or as 2026-03-01 14:30 in local time.") from None
