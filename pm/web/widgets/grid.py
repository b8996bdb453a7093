"""One page of a query, sorted and paged as the URL says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import request
from sqlalchemy import Integer, Select, SQLColumnExpression, false, func, literal_column, select

from pm.extensions.database import db

PAGE_SIZE = 50
# Counting and skipping both cost a step for each row, so both stop here. Filters and sorting reach the rest.
MAX_ROWS = 10_000

_FIND_NOTHING = "pm.find_nothing"

Sorts = Mapping[str, SQLColumnExpression[Any]]


@dataclass(frozen=True)
class Page:
    rows: Sequence[Any]
    number: int
    size: int
    total: int
    capped: bool  # there are more rows than `total`
    sort: str  # a key of the sorts, after a minus if descending

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1

    @property
    def has_next(self) -> bool:
        return self.number * self.size < self.total


def find_nothing() -> None:
    """Empties this request's grids. A filter is not valid, and to leave it out would show more than was asked for."""
    request.environ[_FIND_NOTHING] = True


def page_of(
    query: Select[*tuple[Any, ...]], key: SQLColumnExpression[Any], sorts: Sorts, default: str, size: int = PAGE_SIZE
) -> Page:
    """Takes two queries. `key` is unique, and breaks ties. For a query of one entity, the rows are its objects."""
    if _FIND_NOTHING in request.environ:
        query = query.where(false())
    counted = count_up_to(query, MAX_ROWS + 1)
    total = min(counted, MAX_ROWS)
    number = max(1, min(request.args.get("page", 1, type=int), -(-total // size)))
    sort = asked if (asked := request.args.get("sort", "")).removeprefix("-") in sorts else default
    column = sorts[sort.removeprefix("-")]
    order = [
        each.desc() if sort.startswith("-") else each.asc() for each in ([key] if column is key else [column, key])
    ]
    result = db.session.execute(query.order_by(None).order_by(*order).limit(size).offset((number - 1) * size))
    rows = result.scalars().all() if len(query.column_descriptions) == 1 else result.all()
    return Page(rows, number, size, total, counted > total, sort)


def page_of_list(rows: Sequence[Any]) -> Page:
    """Pages a list, in the order that it has."""
    if _FIND_NOTHING in request.environ:
        rows = []
    number = max(1, min(request.args.get("page", 1, type=int), -(-len(rows) // PAGE_SIZE)))
    return Page(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, PAGE_SIZE, len(rows), False, sort="")


def count_up_to(query: Select[*tuple[Any, ...]], limit: int) -> int:
    ones = query.with_only_columns(literal_column("1", Integer), maintain_column_froms=True).order_by(None).limit(limit)
    return db.session.scalar(select(func.count()).select_from(ones.subquery())) or 0


def selected_ids(bits: int = 31) -> list[int]:
    """The ticked rows. Pass 63 for a table with big ids."""
    return sorted({each for each in request.form.getlist("ids", type=int) if 0 < each < 2**bits})


def url_with(path: str | None = None, /, **changes: object) -> str:
    """This page's address, or another path, with the same filters but for the changes. None removes a filter."""
    kept = [(name, value) for name, value in request.args.items(multi=True) if value and name not in changes]
    query = urlencode([*kept, *((name, value) for name, value in changes.items() if value is not None)])
    return (path or request.script_root + request.path) + (query and f"?{query}")
