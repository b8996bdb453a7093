"""Lists the SKUs in stored orders. The time depends on the number of SKUs, not on the number of orders."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, exists, func, select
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
    return connection().scalars(_distinct_keys(column, prefix)).all()


def product_of(key: str, column: SkuColumn = OrderLine.sku_key) -> Product:
    """Returns the SKU and the name as the latest order spells them."""
    latest = select(_SPELLINGS[column.key], OrderLine.name).where(column == key).order_by(OrderLine.order_id.desc())
    return Product(*connection().execute(latest.limit(1)).first() or (key, ""))


def any_sold_as_part(skus: Sequence[str]) -> bool:
    """Whether an order has one of these SKUs on a line below another: as a variant or a bundle's part."""
    parts = exists().where(OrderLine.sku_key.in_(list(map(fold, skus))), OrderLine.parent_id.is_not(None))
    return bool(connection().scalar(select(parts)))


def suggest(typed: str, most: int = 8) -> list[Product]:
    """The SKUs that begin with the text, and then those that contain it."""
    if not (text := fold(typed)):
        return []
    keys = list(connection().scalars(_distinct_keys(OrderLine.sku_key, text).limit(most)))
    if len(keys) < most:
        every = _distinct_keys(OrderLine.sku_key, "")
        key = every.selected_columns.key
        holding = every.where(key.contains(text, autoescape=True), key.not_in(keys))
        keys += connection().scalars(holding.limit(most - len(keys)))
    return list(map(product_of, keys))


def _distinct_keys(column: SkuColumn, prefix: str) -> Select[str]:
    """Skips along the index from each SKU to the next. DISTINCT would read every order line."""
    end = prefix + _LAST_CHARACTER
    keys = select(func.min(column).label("key")).where(column >= prefix).cte(recursive=True)
    following = select(func.min(column)).where(column > keys.c.key).scalar_subquery()
    keys = keys.union_all(select(following).where(keys.c.key < end))
    return select(keys.c.key).where(keys.c.key < end)
