"""Decides when two reports are the same order. A shop's own id says so by itself; a number does not."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from pm.addresses import address_key

if TYPE_CHECKING:
    from pm.orders.schema import OrderSnapshot

_STAND_IN = re.compile(r"number:(.*?)(?: \((?:store )?\d+\))?", re.DOTALL)
_DATE_TOLERANCE = timedelta(days=2)  # a file may give only the day, in any time zone


class OrderIdentity(NamedTuple):
    external_id: str
    store_id: int
    email_key: str
    loaded: bool = False
    placed_at: datetime | None = None

    @classmethod
    def of(cls, snapshot: "OrderSnapshot", store_id: int, loaded: bool = False) -> "OrderIdentity":
        return cls(snapshot.id, store_id, address_key(snapshot.customer.email), loaded, snapshot.placed_at)


def bare_number(number: str) -> str:
    """Shopify puts a # before the number, which a spreadsheet of the same orders may lack."""
    return number.removeprefix("#")


def stand_in_id(number: str) -> str:
    """The external id of a loaded order whose id in the shop is not known. Its prefix keeps it apart from real ids."""
    return f"number:{number}"


def stand_in_ids(number: str) -> Iterator[str]:
    """Several orders may share a number, and each takes the first of these that is free."""
    yield stand_in_id(number)
    yield from (f"{stand_in_id(number)} ({place})" for place in count(2))


def number_in(external_id: str) -> str | None:
    """Returns the number in a stand-in id, or None for a shop's own id."""
    return found[1] if (found := _STAND_IN.fullmatch(external_id)) else None


def is_same_order(stored: OrderIdentity, reported: OrderIdentity) -> bool:
    """For two reports that share a number. Two stores, or an old shop and a new one, may each have an order 1001."""
    stand_ins = sum(number_in(each.external_id) is not None for each in (stored, reported))
    same_store = stored.store_id == reported.store_id
    if stored.email_key and stored.email_key == reported.email_key:
        # A file's store may be a guess. But two ids from the shop, in two stores, mean two orders.
        return same_store or stand_ins > 0 or not stored.loaded
    if _have_other_dates(stored, reported):
        return False
    if stand_ins == 2:  # a file is loaded again, perhaps with an address corrected or another store chosen
        return same_store or stored.email_key == reported.email_key
    return same_store and not _have_other_buyers(stored, reported)


def is_another_shops(stored: OrderIdentity, reported: OrderIdentity) -> bool:
    """For a loaded order and another with its id. A corrected address alone does not make it another order."""
    return _have_other_buyers(stored, reported) and _have_other_dates(stored, reported)


def _have_other_buyers(one: OrderIdentity, other: OrderIdentity) -> bool:
    return bool(one.email_key and other.email_key) and one.email_key != other.email_key


def _have_other_dates(one: OrderIdentity, other: OrderIdentity) -> bool:
    return bool(one.placed_at and other.placed_at and abs(one.placed_at - other.placed_at) > _DATE_TOLERANCE)
