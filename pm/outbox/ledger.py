"""Which rules have covered which orders, and who has received what."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam, case, false, func, literal, select, true, update

from pm.extensions.bulk import Insertion, insert_rows, rows_parameter, run_with_rows
from pm.extensions.database import cached_statement, connection, table_of, upsert
from pm.extensions.paging import grouped
from pm.orders.models import Order, same_order
from pm.outbox.history.models import Download, LedgerEntry, Proof
from pm.stores.lookup import buyer_key

_KEY = ("source_id", "external_id", "rule_id")
_COLUMNS = (*_KEY, "store_id", "buyer_key", "receipts", "received_at", "inherited")
_TAKE_BACK = (
    update(LedgerEntry)
    .where(Order.id == bindparam("order"), same_order(LedgerEntry), LedgerEntry.rule_id == bindparam("rule"))
    .where(LedgerEntry.receipts > 0)
    .values(receipts=LedgerEntry.receipts - 1, received_at=case((LedgerEntry.receipts > 1, LedgerEntry.received_at)))
)


class Receipt(NamedTuple):
    id: int  # the order's
    rule_id: int
    buyer_key: str
    receipts: int  # 1, or -1 where a late refusal takes a doubt back
    received_at: datetime


def receipts_for(
    email: Any, at: datetime, change: int = 1, *, buyer: str | None = None, order_ids: Collection[int] = ()
) -> list[Receipt]:
    """One for each order that the message covered. By default those of its items, and for its recipient."""
    orders = order_ids or {item["order_id"] for item in email.items}
    return [Receipt(id, email.rule_id, buyer or buyer_key(email.recipient), change, at) for id in sorted(orders)]


def cover(entries: Sequence[Mapping[str, Any]], along: Sequence[Insertion]) -> set[tuple[str, int]]:
    """Adds entries for one source's orders. Returns the external id and the rule id of those that are new."""
    new = insert_rows(LedgerEntry, entries, returning=("external_id", "rule_id"), along=along)
    return {(external_id, rule_id) for external_id, rule_id in new}


def inherit(source_id: int, replaced: str, replacement: str) -> None:
    """What the buyer received for an order counts for the order that replaces it."""
    changed = {"external_id": literal(replacement), "inherited": true()}
    copies = select(*(changed.get(name, getattr(LedgerEntry, name)) for name in _COLUMNS))
    received = copies.filter_by(source_id=source_id, external_id=replaced).where(LedgerEntry.receipts > 0)
    connection().execute(upsert(LedgerEntry).from_select(_COLUMNS, received).on_conflict_do_nothing())


def rename(source_id: int, old: str, new: str) -> None:
    """Moves a loaded order's entries, downloads and proof to the id under which its shop has now reported it."""
    for key in (LedgerEntry.rule_id, Download.sha256):
        taken = select(key).filter_by(source_id=source_id, external_id=new).correlate(None)
        rows = update(key.class_).filter_by(source_id=source_id, external_id=old)
        connection().execute(rows.where(key.not_in(taken)).values(external_id=new))
    number = select(Order.number_key).filter_by(source_id=source_id, external_id=new).scalar_subquery()
    proofs = update(Proof).filter_by(number_key=number, source_id=source_id, external_id=old)
    connection().execute(proofs.values(external_id=new))


def count_receipts(receipts: Sequence[Receipt]) -> None:
    by_entry = grouped(((each.id, each.rule_id), each._asdict()) for each in receipts)
    for turn in zip_longest(*by_entry.values()):  # PostgreSQL lets a statement change each entry only once
        run_with_rows(_count_receipts(), list(filter(None, turn)))


def take_back(receipts: Sequence[Receipt]) -> None:
    """After a bounce. The entry keeps its buyer, since the email may have gone to a corrected address since."""
    for receipt in receipts:
        connection().execute(_TAKE_BACK, {"order": receipt.id, "rule": receipt.rule_id})


@cached_statement
def _count_receipts() -> Executable:
    # An insert, since a mailing's orders enter the ledger only once their email is received.
    given = rows_parameter(Order.id, *table_of(LedgerEntry).c[Receipt._fields[1:]]).c
    key = (Order.source_id, Order.external_id, given.rule_id)
    values = select(*key, Order.store_id, given.buyer_key, given.receipts, given.received_at, false())
    values = values.where(Order.id == given.id)
    insert = upsert(LedgerEntry).from_select(_COLUMNS, values)
    new, total = insert.excluded, LedgerEntry.receipts + insert.excluded.receipts
    latest = func.coalesce(case((new.receipts > 0, new.received_at)), LedgerEntry.received_at)
    changes = {"receipts": total, "buyer_key": new.buyer_key, "received_at": case((total > 0, latest))}
    return insert.on_conflict_do_update(index_elements=_KEY, set_=changes)
