"""Opt-outs from another tool's export."""

from collections.abc import Collection
from typing import IO

from sqlalchemy import Connection, event, func, insert, literal, select, update

from pm import clock
from pm.addresses import address_key
from pm.extensions.bulk import insert_rows
from pm.extensions.database import connection
from pm.orders.models import Erasure
from pm.outbox import reasons
from pm.outbox.suppression import WHOLE_DOMAIN, Suppression
from pm.spreadsheets import cells
from pm.spreadsheets.cells import Cell
from pm.spreadsheets.columns import Columns
from pm.spreadsheets.findings import FileFindings
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.rows import read_rows
from pm.stores.lookup import buyer_key, buyers_by_hash, stores_by_id
from pm.stores.models import Store
from pm.text import translatable


class OptOutColumns(Columns):
    required = ("email",)

    def wanted(self) -> dict[str, str]:
        return {"email": "email emailaddress emailadresse customeremail subscriberemail recipient"}


def read_addresses(file: IO[bytes], findings: FileFindings, most_rows: int | None) -> list[str]:
    """Returns each address's key once. All problems go into the findings."""
    keys: dict[str, None] = {}
    for row, values in read_rows(file, OptOutColumns, {"email": _one_address}, findings, most_rows):
        if values:
            keys[address_key(values["email"])] = None
        else:
            findings.remark(translatable("The row has nothing in the columns used, so it is left out."), row)
    return list(keys)


def opt_out(keys: Collection[str], store_id: int | None) -> int:
    """Without a store, of every store. Returns how many addresses were new. An erased one is stored as its hash."""
    owners, store_ids = buyers_by_hash(keys), [store_id] if store_id else list(stores_by_id())
    erased = {
        owners[key] for key in connection().scalars(select(Erasure.buyer_key).where(Erasure.buyer_key.in_(owners)))
    }
    entries = select(Suppression.buyer_key, Suppression.store_id).where(Suppression.buyer_key.in_(owners))
    listed = {(owners[key], store_id) for key, store_id in connection().execute(entries)}
    rows = [
        {"buyer_key": buyer, "address": None if buyer in erased else address, "store_id": store_id}
        | {"reason": reasons.IMPORTED, "created_at": clock.now()}
        for address, buyer in zip(keys, map(buyer_key, keys), strict=True)
        for store_id in store_ids
        if (buyer, store_id) not in listed
    ]
    new = set(insert_rows(Suppression, rows, returning=("buyer_key",)).scalars()) if rows else ()
    if not store_id:
        theirs = update(Suppression).where(Suppression.buyer_key.in_(owners), Suppression.store_id.is_not(None))
        connection().execute(theirs.values(for_new_stores=True))
    return len(new)


@event.listens_for(Store, "after_insert")
def _pass_on_opt_outs(_mapper: object, connection: Connection, store: Store) -> None:
    """Runs on every flush, so that no way of making a store can forget it."""
    given = {"store_id": store.id, "reason": reasons.IMPORTED, "created_at": clock.now(), "for_new_stores": True}
    values = (literal(value, getattr(Suppression, name).type) for name, value in given.items())
    buyers = select(Suppression.buyer_key, func.min(Suppression.address), *values).where(Suppression.for_new_stores)
    columns = ["buyer_key", "address", *given]
    connection.execute(insert(Suppression).from_select(columns, buyers.group_by(Suppression.buyer_key)))


def _one_address(cell: Cell) -> str:
    if (address := cells.address(cell)).startswith(WHOLE_DOMAIN):
        raise Unreadable(translatable("A file cannot opt out a whole domain. Add that under Suppressions."))
    return address
