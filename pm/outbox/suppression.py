"""Addresses that get no mail, or none that is optional."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, delete, exists, select

from pm.addresses import address_key
from pm.extensions.database import connection, insert_if_absent
from pm.extensions.reason import Reason
from pm.orders.models import Erasure
from pm.outbox import reasons
from pm.outbox.models import Suppression
from pm.stores.lookup import buyer_key, buyer_keys


def suppress(address: str, reason: Reason, store_id: int | None = None) -> bool:
    """Suppresses all mail or, with a store, its optional mail. Returns False if it already was."""
    key, keys = buyer_key(address), buyer_keys(address)
    if _is_listed(address, store_id):
        return False
    row = {"buyer_key": key, "address": address_key(address), "store_id": store_id, "reason": reason}
    if connection().scalar(select(exists().where(Erasure.buyer_key.in_(keys)))):
        # An old email's link, or a late refusal, must not bring an erased address back.
        row |= {"address": None, "reason": reason.without_detail()}
    return connection().execute(insert_if_absent(Suppression, returning=("id",)), row).first() is not None


def has_opted_out(address: str, store_id: int) -> bool:
    return _is_listed(address, store_id)


def opt_back_in(address: str, store_id: int) -> None:
    connection().execute(delete(Suppression).where(of_buyer(address)).filter_by(store_id=store_id))


def of_buyer(address: str) -> ColumnElement[bool]:
    return Suppression.buyer_key.in_(buyer_keys(address))


def _is_listed(address: str, store_id: int | None) -> bool:
    return bool(connection().scalar(select(exists().where(of_buyer(address), Suppression.store_id == store_id))))


class Suppressions:
    """The suppressions of several buyers, read in one query."""

    def __init__(self, keys: Collection[str] = (), *, addresses: Collection[str] = ()) -> None:
        """Only an address also finds what was stored under the hash of its other spelling."""
        owners = {key: key for key in keys} | {key: buyer_key(each) for each in addresses for key in buyer_keys(each)}
        rows = connection().execute(select(Suppression).where(Suppression.buyer_key.in_(owners)))
        self._reasons = {(owners[row.buyer_key], row.store_id): row.reason for row in rows}

    def skip_reason(self, buyer: str, store_id: int, optional: bool) -> Reason | None:
        if (buyer, None) in self._reasons:
            return reasons.SUPPRESSED.with_detail(self._reasons[buyer, None])
        return reasons.OPTED_OUT if optional and (buyer, store_id) in self._reasons else None
