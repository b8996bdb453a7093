"""Addresses that get no mail, or none that is optional."""

from collections.abc import Collection

from sqlalchemy import select

from pm.extensions.database import connection, unless_present
from pm.outbox import reasons
from pm.outbox.models import Suppression
from pm.stores.directory import buyer_key
from pm.text import search_key


def suppress(address: str, reason: str, store_id: int | None = None) -> None:
    """Everywhere or, as an opt-out, for one store's optional mail. A second time changes nothing."""
    row = {"buyer_key": buyer_key(address), "address": search_key(address), "store_id": store_id, "reason": reason}
    connection().execute(unless_present(Suppression), row)


class Suppressions:
    """Those of some buyers, read at once."""

    def __init__(self, buyer_keys: Collection[str]) -> None:
        rows = connection().execute(select(Suppression).where(Suppression.buyer_key.in_(buyer_keys)))
        self._reasons = {(row.buyer_key, row.store_id): row.reason for row in rows}

    def objection(self, buyer: str, store_id: int, optional: bool) -> str | None:
        if (buyer, None) in self._reasons:
            return reasons.explained(reasons.SUPPRESSED, self._reasons[buyer, None])
        return reasons.OPTED_OUT if optional and (buyer, store_id) in self._reasons else None
