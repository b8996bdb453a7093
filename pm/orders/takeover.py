"""Gives a source the orders that it reported before it was deleted and made again, so that none is mailed twice."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Row, column, exists, table, update

from pm.addresses import address_key
from pm.extensions.database import connection
from pm.orders.identity import bare_number, number_in
from pm.orders.models import Order
from pm.orders.schema import OrderSnapshot
from pm.stores.lookup import deleted_source_codes, sources_by_code


def take_over(source_id: int, rows: Sequence[Row[Any]], snapshots: Iterable[OrderSnapshot]) -> bool:
    """`rows` are the orders of all sources with these snapshots' ids or numbers. Returns whether any was moved."""
    if all(row.source_id == source_id for row in rows):
        return False
    codes = {source.id: code for code, source in sources_by_code().items()}
    held = {row.external_id for row in rows if row.source_id == source_id}
    candidates: dict[str, list[OrderSnapshot]] = {}
    for snapshot in snapshots:
        if snapshot.id not in held:
            for name in {snapshot.id, bare_number(snapshot.number or snapshot.id)}:
                candidates.setdefault(name, []).append(snapshot)
    moved = False
    for row in sorted(rows, key=lambda row: row.id):
        if row.source_id in codes or row.source_id == source_id or row.external_id in held:
            continue
        same_code = deleted_source_codes().get(row.source_id, "") == codes.get(source_id)
        reports = (*candidates.get(row.external_id, ()), *candidates.get(bare_number(row.number), ()))
        if any(_is_reported_again(row, snapshot, same_code) for snapshot in reports):
            _move(row, source_id)
            held.add(row.external_id)
            moved = True
    return moved


def _is_reported_again(row: Row[Any], snapshot: OrderSnapshot, same_code: bool) -> bool:
    same_id = row.external_id == snapshot.id
    if snapshot.lines is None:  # only an id, such as in a cancellation
        return bool(same_id and same_code)
    if bare_number(row.number) != bare_number(snapshot.number or snapshot.id):
        return False
    if row.email_key and row.email_key == address_key(snapshot.customer.email):
        return same_id or number_in(row.external_id) is not None or number_in(snapshot.id) is not None
    # The buyer was erased, or the shop has corrected the address.
    return bool(same_id and same_code and (not row.email_key or row.placed_at == snapshot.placed_at))


def _move(row: Row[Any], source_id: int) -> None:
    connection().execute(update(Order).filter_by(id=row.id).values(source_id=source_id))
    # By name, since the ledger and the proof belong to a package above this one.
    keys = {"order_events": ("type", "ref"), "ledger": ("rule_id",), "proofs": ("id",), "downloads": ("sha256",)}
    for name, key in keys.items():
        rows = table(name, *map(column, ("source_id", "external_id", "number_key", *key)))
        new = rows.alias()
        taken = exists().where(new.c.source_id == source_id, *(new.c[k] == rows.c[k] for k in ("external_id", *key)))
        old = update(rows).filter_by(source_id=row.source_id, external_id=row.external_id).where(~taken)
        if name == "proofs":
            old = old.filter_by(number_key=row.number_key)  # its index
        connection().execute(old.values(source_id=source_id))
