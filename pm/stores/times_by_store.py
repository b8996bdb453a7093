"""Builds an SQL expression for a time that differs by store, such as a retention cut-off."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime

from sqlalchemy import ColumnElement, SQLColumnExpression, case, literal

from pm.extensions.database import UtcDateTime
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store


def moment_by_store(
    store_id: SQLColumnExpression[int], moment_of: Callable[[Store | None], datetime | None]
) -> ColumnElement[datetime]:
    """`moment_of(None)` is for deleted stores. Stores with one moment share a branch, so many cost no more than few."""
    usual = moment_of(None)
    others = defaultdict(list)
    for store in stores_by_id().values():
        if (moment := moment_of(store)) != usual:
            others[moment].append(store.id)
    branches = [(store_id.in_(ids), literal(moment, UtcDateTime)) for moment, ids in others.items()]
    return case(*branches, else_=literal(usual, UtcDateTime)) if branches else literal(usual, UtcDateTime)
