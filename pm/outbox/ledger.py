"""Which rules have covered which orders, and who has received what."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict

from sqlalchemy import Executable, Integer, Text, bindparam, case, false, func, literal, select, true, update

from pm.extensions.bulk import insert_rows
from pm.extensions.database import UtcDateTime, built_once, connection, upsert
from pm.orders.models import Order
from pm.outbox.models import LedgerEntry, Proof

_KEY = ("source_id", "shop_id", "rule_id")
_COLUMNS = (*_KEY, "store_id", "buyer_key", "receipts", "received_at", "inherited")


class Receipt(TypedDict):
    order: int
    rule: int
    buyer: str
    change: int  # 1, or -1 where a late refusal takes a doubt back
    at: datetime


def cover(entries: Sequence[Mapping[str, Any]]) -> set[tuple[str, int]]:
    """Enters one source's orders under their rules. Gives the shop id and the rule of those that are new."""
    new = insert_rows(LedgerEntry, entries, returning=("shop_id", "rule_id"))
    return {(shop_id, rule_id) for shop_id, rule_id in new}


def inherit(source_id: int, replaced: str, heir: str) -> None:
    """What the buyer received for an order counts for the order that replaces it."""
    old = LedgerEntry
    received = select(
        old.source_id, literal(heir), old.rule_id, old.store_id, old.buyer_key, old.receipts, old.received_at, true()
    ).where(old.source_id == source_id, old.shop_id == replaced, old.receipts > 0)
    connection().execute(upsert(LedgerEntry).from_select(_COLUMNS, received).on_conflict_do_nothing())


def rename(source_id: int, old: str, new: str) -> None:
    """Follows a loaded order to the id under which its shop has now reported it."""
    taken = select(LedgerEntry.rule_id).filter_by(source_id=source_id, shop_id=new).correlate(None)
    entries = update(LedgerEntry).filter_by(source_id=source_id, shop_id=old)
    connection().execute(entries.where(LedgerEntry.rule_id.not_in(taken)).values(shop_id=new))
    number = select(Order.number_key).filter_by(source_id=source_id, shop_id=new).scalar_subquery()
    proofs = update(Proof).filter_by(number_key=number, source_id=source_id, shop_id=old)
    connection().execute(proofs.values(shop_id=new))


def count_receipts(receipts: Sequence[Receipt]) -> None:
    if receipts:
        connection().execute(_count_receipt(), receipts)


@built_once
def _count_receipt() -> Executable:
    # An insert, since a mailing's orders enter the ledger only once their email is received.
    values = select(
        Order.source_id,
        Order.shop_id,
        bindparam("rule", type_=Integer),
        Order.store_id,
        bindparam("buyer", type_=Text),
        bindparam("change", type_=Integer),
        bindparam("at", type_=UtcDateTime),
        false(),
    ).where(Order.id == bindparam("order"))
    insert = upsert(LedgerEntry).from_select(_COLUMNS, values)
    new, total = insert.excluded, LedgerEntry.receipts + insert.excluded.receipts
    latest = func.coalesce(case((new.receipts > 0, new.received_at)), LedgerEntry.received_at)
    changes = {"receipts": total, "buyer_key": new.buyer_key, "received_at": case((total > 0, latest))}
    return insert.on_conflict_do_update(index_elements=_KEY, set_=changes)
