"""Locks, reads and writes a source's orders, in the same few statements however many there are."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import bindparam, delete, or_, select, update

from pm import clock
from pm.catalogue.lookup import ProductRef, ProductRows
from pm.catalogue.saving import learn_from_lines
from pm.extensions.bulk import Insertion, insert_rows, insert_together, one_of, read_together
from pm.extensions.database import connection, lock, table_of
from pm.orders.erasures import buyer_erased_at
from pm.orders.identity import (
    OrderIdentity,
    bare_number,
    is_another_shops,
    is_same_order,
    number_in,
    stand_in_id,
    stand_in_ids,
)
from pm.orders.lines import lines_of
from pm.orders.models import LotKey, NameKey, Order, OrderEvent, OrderLine, of_source
from pm.orders.record import EventRecord, OrderRecord
from pm.orders.rows import line_rows, order_columns, snapshot_of
from pm.orders.schema import Line, OrderSnapshot
from pm.orders.search import further_name_keys, number_keys
from pm.orders.takeover import take_over
from pm.orders.units import lot_keys

_among = partial(one_of, one_plan=True)
_EVENT_FIELDS = [each.name for each in fields(EventRecord)]
_READ_ORDERS_AND_EVENTS = read_together(  # an event's row has no `id`
    # Of all sources, since a deleted one may have left the order behind.
    select(table_of(Order)).where(or_(_among(Order.external_id, "external_ids"), _among(Order.number_key, "numbers"))),
    select(*table_of(OrderEvent).c["external_id", *_EVENT_FIELDS]).where(
        of_source(OrderEvent, bindparam("source")), _among(OrderEvent.external_id, "external_ids")
    ),
)


def lock_orders(source_id: int, names: Iterable[str]) -> None:
    """Locks by id or number, whether or not the order exists: an invoice may arrive together with its order."""
    lock((f"order {source_id} {bare_number(number_in(name) or name)}" for name in names), prefer_indexes=True)


class OrderBatch:
    """The orders that these snapshots refer to, locked against other writers until the transaction ends."""

    def __init__(self, source_id: int, snapshots: Sequence[OrderSnapshot]) -> None:
        self.source_id = source_id
        self.now = clock.now()
        self.renamed: dict[str, str] = {}  # loaded orders that have another external id now
        external_ids = [
            external_id for snapshot in snapshots for external_id in (snapshot.id, snapshot.replaces) if external_id
        ]
        whole = [snapshot for snapshot in snapshots if snapshot.lines is not None]
        numbers = {bare_number(snapshot.number or snapshot.id) for snapshot in whole}
        lock_orders(source_id, {*external_ids, *numbers})
        only_named = set(external_ids) - numbers - {snapshot.id for snapshot in whole}
        self._stand_ins = {external_id: stand_in_id(external_id) for external_id in only_named}
        self._records = {each: OrderRecord(source_id, each) for each in (*external_ids, *self._stand_ins.values())}
        self._by_number: dict[str, list[OrderRecord]] = {}
        self._undated: set[int] = set()  # orders that came without a date, and have the time of storing instead
        self._keys: dict[type, dict[int, list[str]]] = {NameKey: {}, LotKey: {}}  # as they are stored, by order
        if snapshots:  # else nothing was locked, and PostgreSQL might keep a plan that uses no index
            self._read(numbers, snapshots)
        known = [*whole, *(record.snapshot for record in self._records.values() if record.snapshot)]
        self._products = ProductRows({ProductRef.of(source_id, line) for each in known for line in each.lines or ()})

    def __getitem__(self, external_id: str) -> OrderRecord:
        return self._records[external_id]

    def by_id_or_number(self, external_id: str) -> OrderRecord:
        """Falls back to an order that was loaded with this number and no id, unless the shop's ids are no numbers."""
        record, loaded = self[external_id], self[self._stand_ins.get(external_id, external_id)]
        return loaded if loaded.snapshot and not record.snapshot and self._ids_may_be_numbers() else record

    def report(self, snapshot: OrderSnapshot, at: datetime | None, store_id: int) -> bool:
        """Applies a snapshot that the shop reported. Returns False if we already have a newer one."""
        record = self[snapshot.id]
        if record.loaded and self._is_another_shops(record, snapshot, store_id):
            self._set_aside(record)
        if not record.snapshot and (existing := self._same_order_by_number(snapshot, store_id, only_loaded=True)):
            self._adopt(existing, record)
        return self._apply(record, snapshot, at, store_id)

    def load(self, snapshot: OrderSnapshot, store_id: int) -> OrderRecord | None:
        """Adds a past order. Returns None if we already have it, by its id or its number."""
        record, number = self[snapshot.id], snapshot.number or snapshot.id
        if record.snapshot and not number_in(snapshot.id) and not self._is_another_shops(record, snapshot, store_id):
            return None
        if self._same_order_by_number(snapshot, store_id):
            return None
        if record.snapshot:
            record = self._free_record(number)
            snapshot = snapshot.model_copy(update={"id": record.external_id, "number": number})
        self._apply(record, snapshot, None, store_id)
        if not snapshot.placed_at and buyer_erased_at(snapshot):
            record.erase(self.now)
        record.loaded = True
        self._by_number.setdefault(bare_number(number), []).append(record)
        return record

    def save(self) -> list[OrderRecord]:
        """Returns the orders that have changed."""
        insert_together(*self.save_all_but_parts())
        return [record for record in self._records.values() if record.unsaved]

    def save_all_but_parts(self) -> list[Insertion]:
        """Returns the lines, keys and events, for a caller that inserts them along with rows of its own."""
        changed = [record for record in self._records.values() if record.unsaved]
        parts = self._save_orders(changed) if changed else []
        events = [
            vars(record.events[key]) | {"source_id": self.source_id, "external_id": record.external_id}
            for record in self._records.values()
            for key in record.events
            if key in record.unsaved_events
        ]
        # Not before the rules have run, or a fact that an update brings would seem to have been there all along.
        learn_from_lines(self.source_id, (line for record in changed for line in record.lines), self._products)
        return [*parts, Insertion(OrderEvent, events, replacing=("source_id", "external_id", "type", "ref"))]

    def _apply(self, record: OrderRecord, snapshot: OrderSnapshot, at: datetime | None, store_id: int) -> bool:
        if not record.update(snapshot, at, store_id):
            return False
        erased_at = buyer_erased_at(snapshot)
        # A purchase made after the erasure is kept. If the order has no date, its events show how old it is.
        dates = (snapshot.placed_at, snapshot.updated_at, *(event.received_at for event in record.events.values()))
        if erased_at and any(date and date <= erased_at for date in dates):
            record.erase(self.now)
        return True

    def _ids_may_be_numbers(self) -> bool:
        """Goes by the last order that the shop reported, and by those in this batch."""
        last = select(Order.external_id, Order.number).filter_by(source_id=self.source_id, loaded=False)
        last = last.order_by(Order.id.desc()).limit(1)
        held = (each.snapshot for each in self._records.values() if each.snapshot and not each.loaded)
        names = [(each.id, each.number or each.id) for each in held]
        names += [(row.external_id, row.number) for row in connection().execute(last)]
        return all(bare_number(external_id) == bare_number(number) for external_id, number in names)

    def _identity(self, record: OrderRecord) -> OrderIdentity:
        assert record.snapshot
        identity = OrderIdentity.of(record.snapshot, record.store_id, record.loaded)
        return identity._replace(placed_at=None) if record.id in self._undated else identity

    def _is_another_shops(self, record: OrderRecord, snapshot: OrderSnapshot, store_id: int) -> bool:
        return is_another_shops(self._identity(record), OrderIdentity.of(snapshot, store_id))

    def _same_order_by_number(
        self, snapshot: OrderSnapshot, store_id: int, only_loaded: bool = False
    ) -> OrderRecord | None:
        """Finds the same order under another id. Of several, it prefers the one with this buyer and this store."""
        if not (sharing := self._by_number.get(bare_number(snapshot.number or snapshot.id))):
            return None
        reported = OrderIdentity.of(snapshot, store_id)
        same = [
            ((stored.email_key == reported.email_key, stored.store_id == store_id), record)
            for record in sharing
            if record.snapshot and (record.loaded or not only_loaded)
            if is_same_order(stored := self._identity(record), reported)
        ]
        return max(same, key=lambda each: each[0])[1] if same else None

    def _free_record(self, number: str) -> OrderRecord:
        records = (self._records.setdefault(each, OrderRecord(self.source_id, each)) for each in stand_in_ids(number))
        return next(record for record in records if not record.snapshot)

    def _adopt(self, existing: OrderRecord, record: OrderRecord) -> None:
        """The shop has reported a loaded order under its own id."""
        if number_in(existing.external_id) == record.external_id:
            for key, event in existing.events.items():
                if key not in record.events:
                    record.put(event)
        erased = existing.erased
        self._rename(existing, record)
        if erased:
            record.erase(self.now)

    def _set_aside(self, record: OrderRecord) -> None:
        """Gives a loaded order a stand-in id, since the shop uses its id for another order."""
        assert record.snapshot
        number = record.snapshot.number or record.external_id
        self._read({bare_number(number)}, [])  # those that share its number may hold stand-in ids
        aside = self._free_record(number)
        aside.store_id, aside.loaded = record.store_id, True
        for event in record.events.values():
            if event.applied_at:
                aside.put(event)
        self._rename(record, aside)
        self._by_number.setdefault(bare_number(number), []).append(aside)

    def _rename(self, old: OrderRecord, new: OrderRecord) -> None:
        """Moves the stored order. Only the events that still wait stay with the old id."""
        assert old.snapshot
        connection().execute(update(Order).filter_by(id=old.id).values(external_id=new.external_id))
        events = delete(OrderEvent).filter_by(source_id=self.source_id, external_id=old.external_id)
        connection().execute(events.where(OrderEvent.applied_at.is_not(None)))
        self.renamed[old.external_id] = new.external_id
        new.id, new.snapshot = old.id, old.snapshot.model_copy(update={"id": new.external_id})
        new.imported_units, old.imported_units = old.imported_units, {}
        old.id, old.snapshot, old.loaded, old.unsaved = 0, None, False, False
        old.events = {key: event for key, event in old.events.items() if not event.applied_at}

    def _read(self, numbers: set[str], snapshots: Sequence[OrderSnapshot]) -> None:
        """Reads the orders that the batch does not hold yet, by their ids and these numbers."""
        keys = [key for number in numbers for key in number_keys(number)]
        wanted = {"source": self.source_id, "external_ids": list(self._records), "numbers": keys}
        found = connection().execute(_READ_ORDERS_AND_EVENTS, wanted).all()
        if take_over(self.source_id, [row for row in found if row.id], snapshots):
            found = connection().execute(_READ_ORDERS_AND_EVENTS, wanted).all()
        held = {record.id for record in self._records.values()}
        rows = [row for row in found if row.source_id == self.source_id and row.id not in held]
        if by_number := [row.external_id for row in rows if row.external_id not in self._records]:
            wanted |= {"external_ids": by_number, "numbers": []}  # for their events
            found = [*found, *connection().execute(_READ_ORDERS_AND_EVENTS, wanted)]
        self._undated |= {row.id for row in rows if row.placed_at == row.stored_at}
        self._keys[NameKey] |= {row.id: further_name_keys(row.first_name, row.last_name) for row in rows}
        lines = lines_of([row.id for row in rows])
        self._keys[LotKey] |= {id: lot_keys(each) for id, each in lines.items()}
        for row in rows:
            snapshot = snapshot_of(row._mapping, [Line.model_construct(**line._mapping) for line in lines[row.id]])
            record = OrderRecord(
                row.source_id, row.external_id, row.id, snapshot, row.snapshot_at, row.store_id, row.loaded
            )
            record.imported_units = row.imported_units or {}
            self._records[row.external_id] = record
            self._by_number.setdefault(bare_number(row.number), []).append(record)
        for row in (row for row in found if not row.id):
            event = EventRecord(*(getattr(row, name) for name in _EVENT_FIELDS))
            self[row.external_id].events.setdefault((event.type, event.ref), event)

    def _save_orders(self, records: list[OrderRecord]) -> list[Insertion]:
        """Returns their lines and keys, which are still to be inserted."""
        if stored := [record.id for record in records if record.id]:
            connection().execute(delete(OrderLine).where(OrderLine.order_id.in_(stored)))
        rows, key = list(map(self._order_row, records)), ("source_id", "external_id")
        for external_id, order_id in insert_rows(
            Order, rows, key, keep=("stored_at",), returning=("external_id", "id")
        ).all():
            self[external_id].id = order_id
        buyers = {record.id: record.snapshot.customer for record in records if record.snapshot}
        names = {id: further_name_keys(each.first_name, each.last_name) for id, each in buyers.items()}
        return [
            Insertion(OrderLine, [row for record in records for row in line_rows(record)]),
            self._new_keys(NameKey, names),
            self._new_keys(LotKey, {record.id: lot_keys(record.lines) for record in records}),
        ]

    def _new_keys(self, model: type[NameKey | LotKey], wanted: dict[int, list[str]]) -> Insertion:
        """Deletes the keys of the orders whose keys have changed, and returns their new ones."""
        stored = self._keys[model]
        changed = {id: keys for id, keys in wanted.items() if keys != stored.get(id, [])}
        if outdated := [id for id in changed if stored.get(id)]:
            connection().execute(delete(model).where(model.order_id.in_(outdated)))
        rows = [
            {"order_id": id, "position": position, "key": key}
            for id, keys in changed.items()
            for position, key in enumerate(keys)
        ]
        stored |= changed
        return Insertion(model, rows)

    def _order_row(self, record: OrderRecord) -> dict[str, Any]:
        assert record.snapshot
        return order_columns(record.snapshot, self.now) | {
            "source_id": self.source_id,
            "external_id": record.external_id,
            "store_id": record.store_id,
            "state": record.state,
            "loaded": record.loaded,
            "imported_units": record.imported_units or None,
            "snapshot_at": record.snapshot_at,
            "stored_at": self.now,
        }
