"""A grid over millions of rows that needs no index for each column it sorts by.

It reads the newest rows from an index in order of time, and sorts and pages only those.
"""

from dataclasses import replace
from typing import Any

from flask import request
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import InstrumentedAttribute

from pm.extensions.database import db
from pm.web.widgets.grid import MAX_ROWS, Page, page_of

Column = InstrumentedAttribute[Any]


def long_page(
    query: Select[*tuple[Any, ...]], which: ColumnElement[bool], key: Column, sorts: dict[str, Column], by_time: str
) -> Page:
    """In three queries. `by_time` names the sort that has the indexes, and `query` gives the rows that are shown."""
    asked, time = request.args.get("sort", ""), sorts[by_time]
    column = sorts.get(asked.removeprefix("-"), time)
    oldest_first = asked in sorts and (column is time or column is key)
    order = (time, key) if oldest_first else (time.desc(), key.desc())
    window = (
        select(key.label("key"), column.label("value")).where(which).order_by(*order).limit(MAX_ROWS + 1).subquery()
    )
    page = page_of(select(window.c.key), window.c.key, dict.fromkeys(sorts, window.c.value), default=f"-{by_time}")
    rows = {row.id: row for row in db.session.execute(query.where(key.in_(page.rows)))}
    return replace(page, rows=[rows[id] for id in page.rows if id in rows])
