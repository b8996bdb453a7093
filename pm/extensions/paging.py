"""Reads a long result in bounded memory."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Row, Select
from sqlalchemy.orm import InstrumentedAttribute

from pm.extensions.database import connection, db

CHUNK = 1_000


def in_chunks(
    query: Select[*tuple[Any, ...]], id: InstrumentedAttribute[int]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """By an `id` that the query selects. It commits after each read, so the reader may take its time."""
    query, last_id = query.order_by(id).limit(CHUNK), 0
    while rows := connection().execute(query.where(id > last_id)).all():
        db.session.commit()
        yield rows
        last_id = rows[-1].id
