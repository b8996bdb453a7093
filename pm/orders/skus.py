"""The SKUs that stored orders hold, in time that grows with their number and not with their sales."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import InstrumentedAttribute

from pm.extensions.database import connection
from pm.matching.patterns import fold
from pm.orders.models import OrderLine

SkuColumn = InstrumentedAttribute[str | None]
_LAST_CHARACTER = "\U0010ffff"
_SPELLINGS = {"sku_key": OrderLine.sku, "parent_sku_key": OrderLine.parent_sku}


class Product(NamedTuple):
    sku: str
    name: str


def stored_keys(column: SkuColumn, prefix: str = "") -> Sequence[str]:
    return connection().scalars(_walk(column, prefix)).all()


def product_of(key: str, column: SkuColumn = OrderLine.sku_key) -> Product:
    """As its latest order spells it."""
    latest = select(_SPELLINGS[column.key], OrderLine.name).where(column == key).order_by(OrderLine.order_id.desc())
    return Product(*connection().execute(latest.limit(1)).first() or (key, ""))


def suggest(typed: str, most: int = 8) -> list[Product]:
    """The SKUs that begin with the text, and then those that hold it."""
    if not (text := fold(typed)):
        return []
    keys = list(connection().scalars(_walk(OrderLine.sku_key, text).limit(most)))
    if len(keys) < most:
        every = _walk(OrderLine.sku_key, "")
        key = every.selected_columns.key
        holding = every.where(key.contains(text, autoescape=True), key.not_in(keys))
        keys += connection().scalars(holding.limit(most - len(keys)))
    return list(map(product_of, keys))


def _walk(column: SkuColumn, prefix: str) -> Select[str]:
    """Hops along the index from each SKU to the next, where DISTINCT would read every line."""
    end = prefix + _LAST_CHARACTER
    walk = select(func.min(column).label("key")).where(column >= prefix).cte(recursive=True)
    following = select(func.min(column)).where(column > walk.c.key).scalar_subquery()
    walk = walk.union_all(select(following).where(walk.c.key < end))
    return select(walk.c.key).where(walk.c.key < end)
