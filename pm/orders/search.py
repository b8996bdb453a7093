"""Finds orders by the start of their number, a SKU, a lot or serial number, or the buyer's address or name."""

import re
from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, CompoundSelect, Select, and_, exists, select, union_all
from sqlalchemy.orm import InstrumentedAttribute, aliased

from pm.addresses import address_key
from pm.matching.patterns import fold
from pm.orders.models import LotKey, NameKey, Order, OrderLine
from pm.text import search_key

Key = InstrumentedAttribute[str] | InstrumentedAttribute[str | None]

_WORD = re.compile(r"[^\s.,/&()\"'\u2019-]+")


def number_keys(number: str) -> list[str]:
    """Returns the number's key without and with a leading #, since shops and people write it both ways."""
    bare = search_key(number).removeprefix("#") or number
    return [bare, f"#{bare}"]


def further_name_keys(first_name: str, last_name: str) -> list[str]:
    """Returns the name from each of its words on, alone and after its first word: `Jan Müller` is Jan van der Müller.

    Leaves out the two keys that the order's own row holds.
    """
    name = search_key(f"{first_name} {last_name}")
    words = list(_WORD.finditer(name))
    endings = [name[word.start() :] for word in words]
    keys = endings + [f"{words[0][0]} {ending}" for ending in endings[2:]]
    return [key for key in keys if key not in (name, search_key(last_name))]


def searches_of_orders(query: Select[int], text: str) -> list[Select[int]]:
    """Narrows a query that includes the orders, once for each index in which the text may be found."""
    own = [
        *((Order.number_key, key) for key in number_keys(text)),
        (Order.email_key, address_key(text)),
        (Order.name_key, text),
        (Order.last_name_key, text),
    ]
    sku = fold(text) or text
    return [
        *(by_prefix(query, key, start) for key, start in own),
        _through(query, NameKey, "key", text),
        _through(query, LotKey, "key", text),
        _through(query, OrderLine, "sku_key", sku),
        _through(query, OrderLine, "parent_sku_key", sku),
    ]


def by_prefix(query: Select[int], key: Key, start: str) -> Select[int]:
    return query.where(starts_with(key, start)).order_by(key)


def _through(query: Select[int], model: type[NameKey | LotKey | OrderLine], column: str, start: str) -> Select[int]:
    """Searches rows of which an order has several. It reads backwards, to meet a best seller's newest orders first."""
    key, earlier = getattr(model, column), aliased(model)
    # An order counts once, or a search could reach its limit with fewer orders, and seem complete.
    is_repeat = exists().where(
        earlier.order_id == model.order_id,
        earlier.position < model.position,
        starts_with(getattr(earlier, column), start).is_(True),
    )
    found = query.join(model, model.order_id == Order.id).where(starts_with(key, start), is_repeat.is_(False))
    return found.order_by(key.desc(), model.order_id.desc())


def first_of_each(
    searches: Iterable[Select[int]], conditions: Sequence[ColumnElement[bool]], most: int
) -> CompoundSelect[int]:
    """Combines the first `most` rows of each search. The limit keeps a short prefix quick."""
    # IS TRUE hides the conditions from the planners, which must start from the prefix and not, say, from a status.
    hidden = [condition.is_(True) for condition in conditions]
    return union_all(*(select(search.where(*hidden).limit(most).subquery()) for search in searches))


def starts_with(key: Key, text: str) -> ColumnElement[bool]:
    """Uses a range instead of LIKE, so that the index applies and no character is a wildcard."""
    start = search_key(text)
    return and_(key >= start, key < start + "\U0010ffff")
