"""Values that a condition's field really has, in the catalogue or in the latest orders, to suggest in a form."""

from collections.abc import Iterable

from sqlalchemy import select

from pm.catalogue.listing import values_of
from pm.catalogue.models import Product
from pm.extensions.database import connection
from pm.matching.attributes import attribute_values
from pm.matching.comparisons import natural_key, paths_to
from pm.matching.fields import ITEM_ATTRIBUTE, ORDER_ATTRIBUTE
from pm.matching.patterns import fold
from pm.orders.models import Order, OrderLine
from pm.orders.skus import suggest

MOST = 8
_LATEST = 5_000  # orders or lines: the form asks while the user types
_OF_ORDERS = {f"order.{each.key}": each for each in (Order.country, Order.region, Order.channel, Order.currency)}
_OF_PRODUCTS = {f"item.{each.key}": each for each in (Product.name, Product.product_id)}


def known_values(field: str, typed: str, personal: bool) -> list[str]:
    """Those that begin with the text come first. For `item.attributes.` and `order.attributes.`, gives the names.

    An attribute's value may be a buyer's own text, so it takes `personal`.
    """
    text = fold(typed).strip("*")
    found = {key: value for value in _values(field, text, personal) if value and text in (key := fold(value))}
    return [found[key] for key in sorted(found, key=lambda key: (not key.startswith(text), natural_key(key)))[:MOST]]


def _values(field: str, text: str, personal: bool) -> Iterable[str | None]:
    if column := _OF_ORDERS.get(field):
        return connection().scalars(select(column).order_by(Order.id.desc()).limit(_LATEST))
    if column := _OF_PRODUCTS.get(field):
        return connection().scalars(select(column).where(column.icontains(text, autoescape=True)).limit(_LATEST))
    if field.startswith((ITEM_ATTRIBUTE, ORDER_ATTRIBUTE)):
        attributes = _latest_attributes(of_items=field.startswith(ITEM_ATTRIBUTE))
        if name := fold(field.split(".", 2)[2]):
            return (value for each in attributes for value in each.get(name, ())) if personal else ()
        return (name for each in attributes for name in each)
    if field == "item.category":
        return (above for path in values_of("categories") for above in paths_to(path))
    if field == "item.sku":
        return (each.sku for each in suggest(text))
    return values_of("brand") if field == "item.brand" else values_of("tags") if field == "item.tag" else ()


def _latest_attributes(of_items: bool) -> Iterable[dict[str, list[str]]]:
    lines = select(OrderLine.attributes, OrderLine.unit_attributes).order_by(OrderLine.order_id.desc())
    query = lines if of_items else select(Order.attributes).order_by(Order.id.desc())
    return [attribute_values(*row) for row in connection().execute(query.limit(_LATEST))]
