"""The one way to change a recall's buyers, which keeps its figures in step."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import select

from pm import clock
from pm.extensions.database import connection, db, insert_if_absent, lock, prefer_index_scans
from pm.orders.items import Item, without_attributes
from pm.orders.models import Order
from pm.recalls.figures import Shares, book, shares_of
from pm.recalls.models import Reach, Recall, RecallBuyer, RecallEvent, RecallLine, Step


def units_of(item: Item) -> int:
    """Goods that are sold by measure count as whole units."""
    return math.ceil(item["qty"])


def lock_recall(recall_id: int) -> None:
    lock([f"recall {recall_id}"])


def open_recall(rule_id: int, name: str) -> None:
    connection().execute(insert_if_absent(Recall), {"id": rule_id, "name": name})


@contextmanager
def changing(recall_id: int) -> Iterator["Record"]:
    """Books what has changed of the buyers that the record handed out. The caller commits."""
    lock_recall(recall_id)
    prefer_index_scans()
    record = Record(recall_id)
    yield record
    record.save()


class Record:
    def __init__(self, recall_id: int) -> None:
        self._recall_id = recall_id
        self._before: dict[RecallBuyer, Shares] = {}
        self._events: list[tuple[RecallBuyer, RecallEvent]] = []
        self._addresses: dict[int, tuple[int, str]] = {}  # each order's store and address
        self._known: dict[int | tuple[int, str], RecallBuyer] = {}  # by order, and by store and address

    def buyers(self, ids: Collection[int]) -> list[RecallBuyer]:
        query = select(RecallBuyer).where(RecallBuyer.id.in_(ids), RecallBuyer.recall_id + 0 == self._recall_id)
        buyers = list(db.session.scalars(query.execution_options(populate_existing=True)))
        self._before |= {buyer: shares_of(buyer) for buyer in buyers}
        return buyers

    def look_up(self, order_ids: Collection[int]) -> None:
        """Loads the buyers of these orders, and of other orders with the same address. Call it once, before `find`."""
        orders = select(Order.id, Order.store_id, Order.email_key)
        rows = connection().execute(orders.where(Order.id.in_(order_ids))).all()
        rows = [*rows, *connection().execute(orders.where(Order.email_key.in_({row.email_key for row in rows} - {""})))]
        self._addresses = {row.id: (row.store_id, row.email_key) for row in rows if row.email_key}
        owners = select(RecallLine.buyer_id).where(RecallLine.order_id.in_({*order_ids, *self._addresses}))
        for buyer in self.buyers(connection().scalars(owners).all()):
            self._remember(buyer)

    def find(self, order_ids: Sequence[int]) -> RecallBuyer | None:
        keys = (*order_ids, *(self._addresses[id] for id in order_ids if id in self._addresses))
        return next((self._known[key] for key in keys if key in self._known), None)

    def enter(self, store_id: int, order_id: int, items: Sequence[Item]) -> RecallBuyer:
        """Returns the buyer of these items, after adding the buyer or the lines that are new."""
        if not (buyer := self.find([order_id, *(item["order_id"] for item in items)])):
            blank = {"emails": {}, "reach": Reach.NOT_REACHED, "reminders": [], "lines": []}
            buyer = RecallBuyer(recall_id=self._recall_id, store_id=store_id, order_id=order_id, **blank)
            self._before[buyer] = Shares()
        held = {(line.order_id, line.item["line_id"]) for line in buyer.lines}
        for item in without_attributes(list(items)):
            if (item["order_id"], item["line_id"]) not in held and self._known.get(item["order_id"], buyer) is buyer:
                counts = {"units": units_of(item), "units_corrected": 0, "serial_keys": []}
                buyer.lines.append(RecallLine(order_id=item["order_id"], item=item, **counts))
        self._remember(buyer)
        return buyer

    def note(self, buyer: RecallBuyer, step: Step, value: object = None, staff: str | None = None) -> None:
        self._events.append((buyer, RecallEvent(step=step, value=None if value is None else str(value), staff=staff)))

    def save(self) -> None:
        change, now = Shares(), clock.now()
        for buyer, before in self._before.items():
            buyer.units = sum(line.units for line in buyer.lines)
            buyer.units_corrected = sum(line.units_corrected for line in buyer.lines)
            if (after := shares_of(buyer)) != before:
                buyer.changed_at = now
                change.update(after)
                change.subtract(before)
        db.session.add_all(self._before)
        db.session.flush()
        for buyer, event in self._events:
            event.buyer_id = buyer.id
            db.session.add(event)
        book(self._recall_id, change)

    def _remember(self, buyer: RecallBuyer) -> None:
        for line in buyer.lines:
            self._known[line.order_id] = buyer
            if address := self._addresses.get(line.order_id):
                self._known.setdefault(address, buyer)
