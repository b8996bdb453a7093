"""Locks, reads and writes a source's orders, in the same few statements however many there are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import and_, bindparam, delete, or_, select, update
from sqlalchemy.orm import Session

from pm import clock
from pm.addresses import address_key
from pm.extensions.bulk import insert_rows, one_of
from pm.extensions.cache import cached
from pm.extensions.database import connection, lock
from pm.matching.candidates import live_line_ids
from pm.matching.patterns import fold
from pm.orders.identity import OrderIdentity, bare_number, is_same_order
from pm.orders.lines import lines_of
from pm.orders.models import Erasure, Order, OrderEvent, OrderLine, of_source
from pm.orders.record import EventRecord, OrderRecord
from pm.orders.schema import Customer, Line, OrderSnapshot
from pm.orders.search import number_keys
from pm.stores.lookup import buyer_key
from pm.text import search_key

_READ_ORDERS = select(Order).where(
    or_(
        and_(Order.source_id == bindparam("source"), one_of(Order.external_id, "external_ids")),
        one_of(Order.number_key, "numbers"),
    )
)
_READ_EVENTS = select(OrderEvent.external_id, *(getattr(OrderEvent, each.name) for each in fields(EventRecord))).where(
    of_source(OrderEvent, bindparam("source")), one_of(OrderEvent.external_id, "external_ids")
)


def lock_orders(source_id: int, names: Iterable[str]) -> None:
    """Locks by id or number, whether or not the order exists: an invoice may arrive together with its order."""
    lock(f"order {source_id} {name}" for name in names)


class OrderBatch:
    """The orders that these snapshots refer to, locked against other writers until the transaction ends."""

    def __init__(self, source_id: int, snapshots: Sequence[OrderSnapshot]) -> None:
        self.source_id = source_id
        self.now = clock.now()
        self.renamed: dict[str, str] = {}  # loaded orders that the shop has now reported under its own id
        external_ids = [
            external_id for snapshot in snapshots for external_id in (snapshot.id, snapshot.replaces) if external_id
        ]
        numbers = {bare_number(snapshot.number or snapshot.id) for snapshot in snapshots if snapshot.lines is not None}
        lock_orders(source_id, {*external_ids, *numbers})
        self._records = {external_id: OrderRecord(external_id) for external_id in external_ids}
        self._by_number: dict[str, list[OrderRecord]] = {}
        self._read(numbers)

    def __getitem__(self, external_id: str) -> OrderRecord:
        return self._records[external_id]

    def report(self, snapshot: OrderSnapshot, at: datetime | None, store_id: int) -> bool:
        """Applies a snapshot that the shop reported. Returns False if we already have a newer one."""
        record = self[snapshot.id]
        if not record.snapshot and (existing := self._same_order_by_number(snapshot, store_id)) and existing.loaded:
            self._adopt(existing, record)
        return self._apply(record, snapshot, at, store_id)

    def load(self, snapshot: OrderSnapshot, store_id: int) -> bool:
        """Adds a past order. Returns False if we already have it, by its id or its number."""
        record = self[snapshot.id]
        if record.snapshot or self._same_order_by_number(snapshot, store_id):
            return False
        self._apply(record, snapshot, None, store_id)
        if not snapshot.placed_at and _erased_at(snapshot):
            record.erase(self.now)
        record.loaded = True
        self._by_number.setdefault(bare_number(snapshot.number or snapshot.id), []).append(record)
        return True

    def save(self) -> list[OrderRecord]:
        """Returns the orders that have changed."""
        changed = [record for record in self._records.values() if record.unsaved]
        if changed:
            self._save_orders(changed)
        events = [
            vars(record.events[key]) | {"source_id": self.source_id, "external_id": record.external_id}
            for record in self._records.values()
            for key in record.events
            if key in record.unsaved_events
        ]
        if events:
            insert_rows(OrderEvent, events, replacing=("source_id", "external_id", "type", "ref"))
        return changed

    def _apply(self, record: OrderRecord, snapshot: OrderSnapshot, at: datetime | None, store_id: int) -> bool:
        if not record.update(snapshot, at, store_id):
            return False
        erased_at = _erased_at(snapshot)
        # A purchase made after the erasure is kept. If the order has no date, its events show how old it is.
        dates = (snapshot.placed_at, snapshot.updated_at, *(event.received_at for event in record.events.values()))
        if erased_at and any(date and date <= erased_at for date in dates):
            record.erase(self.now)
        return True

    def _same_order_by_number(self, snapshot: OrderSnapshot, store_id: int) -> OrderRecord | None:
        """Finds the same order under another id."""
        number, reported = snapshot.number or snapshot.id, OrderIdentity.of(snapshot, store_id)
        for record in self._by_number.get(bare_number(number), ()):
            stored = record.snapshot and OrderIdentity.of(record.snapshot, record.store_id, record.loaded)
            if stored and is_same_order(number, stored, reported):
                return record
        return None

    def _adopt(self, existing: OrderRecord, record: OrderRecord) -> None:
        connection().execute(update(Order).filter_by(id=existing.id).values(external_id=record.external_id))
        self.renamed[existing.external_id] = record.external_id
        record.id, record.snapshot = existing.id, existing.snapshot
        existing.id, existing.snapshot, existing.unsaved = 0, None, False
        if existing.erased:
            record.erase(self.now)

    def _read(self, numbers: set[str]) -> None:
        source = {"source": self.source_id}
        keys = [key for number in numbers for key in number_keys(number)]
        wanted = source | {"external_ids": list(self._records), "numbers": keys}
        rows = [row for row in connection().execute(_READ_ORDERS, wanted) if row.source_id == self.source_id]
        lines = lines_of([row.id for row in rows])
        for row in rows:
            snapshot = _snapshot_of(row._mapping, [Line.model_construct(**line._mapping) for line in lines[row.id]])
            record = OrderRecord(row.external_id, row.id, snapshot, row.snapshot_at, row.store_id, row.loaded)
            self._records[row.external_id] = record
            self._by_number.setdefault(bare_number(row.number), []).append(record)
        for external_id, *values in connection().execute(_READ_EVENTS, source | {"external_ids": list(self._records)}):
            event = EventRecord(*values)
            self[external_id].events[event.type, event.ref] = event

    def _save_orders(self, records: list[OrderRecord]) -> None:
        if stored := [record.id for record in records if record.id]:
            connection().execute(delete(OrderLine).where(OrderLine.order_id.in_(stored)))
        rows, key = list(map(self._order_row, records)), ("source_id", "external_id")
        for external_id, order_id in insert_rows(
            Order, rows, key, keep=("stored_at",), returning=("external_id", "id")
        ).all():
            self[external_id].id = order_id
        if lines := [row for record in records for row in _line_rows(record)]:
            insert_rows(OrderLine, lines)

    def _order_row(self, record: OrderRecord) -> dict[str, Any]:
        assert record.snapshot
        return order_columns(record.snapshot, self.now) | {
            "source_id": self.source_id,
            "external_id": record.external_id,
            "store_id": record.store_id,
            "state": record.state,
            "loaded": record.loaded,
            "snapshot_at": record.snapshot_at,
            "stored_at": self.now,
        }


def order_columns(snapshot: OrderSnapshot, now: datetime) -> dict[str, Any]:
    customer, number = snapshot.customer, snapshot.number or snapshot.id
    return {
        "number": number,
        "replaces": snapshot.replaces if snapshot.replaces != snapshot.id else None,
        "customer_group": snapshot.customer_group,
        "locale": snapshot.locale,
        "currency": snapshot.currency,
        "total": snapshot.total,
        "email": customer.email.strip(),
        "first_name": customer.first_name,
        "last_name": customer.last_name,
        "attributes": snapshot.attributes,
        "placed_at": snapshot.placed_at or now,
        "number_key": search_key(number),
        "email_key": address_key(customer.email),
        "name_key": search_key(f"{customer.first_name} {customer.last_name}"),
        "last_name_key": search_key(customer.last_name),
    }


def _line_rows(record: OrderRecord) -> Iterable[dict[str, Any]]:
    lines = record.lines
    live = live_line_ids(lines)
    for position, line in enumerate(lines):
        yield vars(line) | {
            "order_id": record.id,
            "position": position,
            "live": line.id in live,
            "sku_key": fold(line.sku) or None,
            "parent_sku_key": fold(line.parent_sku) or None,
        }


def _snapshot_of(row: Mapping[Any, Any], lines: list[Line]) -> OrderSnapshot:
    customer = Customer.model_construct(**row)
    return OrderSnapshot.model_construct(**{**row, "id": row["external_id"], "customer": customer, "lines": lines})


def _erased_at(snapshot: OrderSnapshot) -> datetime | None:
    return _erasures().get(buyer_key(snapshot.customer.email)) if _erasures() else None


@cached("erasures")
def _erasures(session: Session) -> Mapping[str, datetime]:
    return dict(session.execute(select(Erasure.buyer_key, Erasure.erased_at)).all())
