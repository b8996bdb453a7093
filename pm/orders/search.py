"""Finds orders by the first characters of their number, or of the buyer's address or name."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, CompoundSelect, Select, and_, select, union_all
from sqlalchemy.orm import InstrumentedAttribute

from pm.addresses import address_key
from pm.orders.models import Order
from pm.text import search_key

Key = InstrumentedAttribute[str]


def number_keys(number: str) -> list[str]:
    """Returns the number's key without and with a leading #, since shops and people write it both ways."""
    bare = search_key(number).removeprefix("#") or number
    return [bare, f"#{bare}"]


def order_prefixes(text: str) -> list[tuple[Key, str]]:
    """Returns the columns to search, each with the prefix to look for."""
    buyer = [(Order.email_key, address_key(text)), (Order.name_key, text), (Order.last_name_key, text)]
    return [*((Order.number_key, key) for key in number_keys(text)), *buyer]


def orders_found_by(text: str, *conditions: ColumnElement[bool], most: int) -> ColumnElement[bool]:
    query = select(Order.id)
    return Order.id.in_(first_of_each([(query, *prefix) for prefix in order_prefixes(text)], conditions, most))


def first_of_each(
    places: Iterable[tuple[Select[int], Key, str]], conditions: Sequence[ColumnElement[bool]], most: int
) -> CompoundSelect[int]:
    """Combines the first `most` rows of each prefix search. The limit keeps a short prefix quick."""
    # IS TRUE hides the conditions from the planners, which must start from the prefix and not, say, from a status.
    hidden = [condition.is_(True) for condition in conditions]
    found = (query.where(starts_with(key, start), *hidden).order_by(key).limit(most) for query, key, start in places)
    return union_all(*(select(each.subquery()) for each in found))


def starts_with(key: Key | InstrumentedAttribute[str | None], text: str) -> ColumnElement[bool]:
    """Uses a range instead of LIKE, so that the index applies and no character is a wildcard."""
    start = search_key(text)
    return and_(key >= start, key < start + "\U0010ffff")
