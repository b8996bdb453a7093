"""Works through many rows in bounded memory and short transactions."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Row, Select
from sqlalchemy.orm import InstrumentedAttribute

from pm.extensions.database import connection, db, is_postgresql

CHUNK = 1_000
T = TypeVar("T")


def chunks(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    remaining = iter(values)
    return iter(lambda: list(islice(remaining, size)), [])


def in_chunks(
    query: Select[*tuple[Any, ...]], id: InstrumentedAttribute[int]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """Pages by the `id` that the query selects. It commits after each read, so the caller may take its time."""
    query, last_id = query.order_by(id).limit(CHUNK), 0
    while rows := connection().execute(query.where(id > last_id)).all():
        db.session.commit()
        yield rows
        last_id = rows[-1].id


def ids_to_change(chunks: Iterable[Sequence[Row[*tuple[Any, ...]]]]) -> Iterator[list[int]]:
    """Commits the change after each chunk, so that intake is never held up for long."""
    for rows in chunks:
        started = time.monotonic()
        yield [row.id for row in rows]
        db.session.commit()
        if len(rows) == CHUNK:
            give_way(started)


def give_way(started: float) -> None:
    """Rests for as long as the committed write took: SQLite's waiting writers poll, and need a gap to get in."""
    if not is_postgresql():
        time.sleep(time.monotonic() - started)


def grouped(pairs: Iterable[Sequence[Any]]) -> defaultdict[Any, list[Any]]:
    """Each key's values, in their order. An unknown key has none."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
