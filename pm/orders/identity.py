"""Decides when two reports are the same order. A shop's own id says so by itself; a number does not."""

from typing import NamedTuple

from pm.addresses import address_key
from pm.orders.schema import OrderSnapshot


class OrderIdentity(NamedTuple):
    external_id: str  # the shop's id, or the number if a file gave no id
    store_id: int
    email_key: str
    loaded: bool = False

    @classmethod
    def of(cls, snapshot: OrderSnapshot, store_id: int, loaded: bool = False) -> "OrderIdentity":
        return cls(snapshot.id, store_id, address_key(snapshot.customer.email), loaded)


def bare_number(number: str) -> str:
    """Shopify puts a # before the number, which a spreadsheet of the same orders may lack."""
    return number.removeprefix("#")


def is_same_order(number: str, stored: OrderIdentity, reported: OrderIdentity) -> bool:
    """For two reports that share this number. Two stores may each have an order 1001."""
    if stored.store_id == reported.store_id:
        return True
    if stored.email_key != reported.email_key:
        return False
    if stored.external_id == reported.external_id:
        return True
    # The same buyer in another store: a file's store may be a guess. But two ids from the shop mean two orders.
    two_shop_ids = bare_number(number) not in (bare_number(stored.external_id), bare_number(reported.external_id))
    return stored.email_key != "" and not (stored.loaded and two_shop_ids)
