"""Lists page by cursor: the last row's place in an index. So the last page is as quick as the first."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar

from flask import request
from itsdangerous import BadData, URLSafeSerializer
from pydantic import BaseModel, Field, create_model
from sqlalchemy import ColumnElement, Select, and_, or_
from werkzeug.datastructures import MultiDict

from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.signing import signer
from pm.rules.ruleset import rule_named
from pm.stores.lookup import store_named
from pm.web.api.management.reading import Query, named
from pm.web.api.operations import Body
from pm.web.forms import FilterForm

F = TypeVar("F", bound=FilterForm)
# The admin's filters name these by id, and the API by code.
_BY_CODE: dict[str, Callable[[str], Any]] = {"store": store_named, "rule": rule_named}


class Paging(Query):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", description="`next` of the page before.")


def page_of(shape: Any) -> Body:
    model = create_model(f"{shape.__name__}Page", items=(list[shape], ...), next=(str | None, ...))
    return Body("A page. `next` is null on the last.", model)


def page(
    query: Select[*tuple[Any, ...]],
    keys: Sequence[Any],
    paging: Paging,
    items: Callable[[Sequence[Any]], list[dict[str, Any]]],
    *conditions: ColumnElement[bool],
    descending: bool = True,
) -> dict[str, Any]:
    """Sorts by the keys, which together must be unique. Of two bounds SQLite seeks to the first, so the cursor's
    comes before the conditions.
    """
    query = query.add_columns(*(key.label(f"key_{place}") for place, key in enumerate(keys)))
    if paging.cursor:
        query = query.where(_after(keys, _read_cursor(paging.cursor), descending))
    order = (key.desc() if descending else key for key in keys)
    rows = db.session.execute(query.where(*conditions).order_by(*order).limit(paging.limit + 1)).all()
    shown = rows[: paging.limit]
    return {"items": items(shown), "next": _cursor(shown[-1][-len(keys) :]) if rows[paging.limit :] else None}


def filters_of(form: type[FilterForm], base: type[Query] = Paging, /, **descriptions: str) -> Any:
    """The query that has the fields of one of the admin's filter forms."""
    names = (name for name in dir(form) if hasattr(getattr(form, name), "field_class"))
    common = {"store": "A store's code.", "rule": "A rule's code.", "since": "A day in UTC.", "until": "A day in UTC."}
    words = common | descriptions
    fields: dict[str, Any] = {name: (str, Field("", description=words.get(name))) for name in names}
    return create_model(f"{form.__name__}{base.__name__}", __base__=base, **fields)


def filled(form: type[F], query: BaseModel, **values: str) -> F:
    """The admin's filter form with the query's values, all of them valid."""
    given = {name: value for name, value in query.model_dump().items() if value and hasattr(form, name)}
    given |= {name: str(named(name, find, given[name]).id) for name, find in _BY_CODE.items() if name in given}
    filters = form(MultiDict(given | values))
    filters.read()
    for field in filters:
        if field.errors:
            # Stores are chosen by id in the form, and by code here.
            words = [each for each in getattr(field, "choices", ()) if each and not each.isdigit()]
            raise UserError(f"Use one of: {', '.join(words)}." if words else str(field.errors[0]), field.name)
    return filters


def _after(keys: Sequence[Any], values: Sequence[Any], descending: bool) -> ColumnElement[bool]:
    key, value = keys[0], values[0]
    beyond: ColumnElement[bool] = key < value if descending else key > value
    if len(keys) == 1:
        return beyond
    return and_(key <= value if descending else key >= value, or_(beyond, _after(keys[1:], values[1:], descending)))


def _cursor(values: Sequence[Any]) -> str:
    return _signer().dumps([{"at": each.isoformat()} if isinstance(each, datetime) else each for each in values])


def _read_cursor(cursor: str) -> list[Any]:
    try:
        values = _signer().loads(cursor)
    except BadData:
        raise UserError("Give the value of next from this list's last page, or none.", "cursor") from None
    return [datetime.fromisoformat(each["at"]) if isinstance(each, dict) else each for each in values]


def _signer() -> URLSafeSerializer:
    """Signed, so that a cursor's values need no check before they reach a query."""
    return signer(f"cursor of {request.endpoint}")
