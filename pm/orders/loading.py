"""Stores past orders. Nothing is queued, and orders that we already have are left unchanged."""

from collections.abc import Sequence

from pm.orders.batch import OrderBatch
from pm.orders.models import TRIGGERS, EventOutcome, EventType
from pm.orders.schema import OrderSnapshot


def load_orders(source_id: int, orders: Sequence[tuple[OrderSnapshot, int, EventType | None]]) -> list[bool]:
    """Each order comes with its store's id and the event that closed it, if any. Returns whether each was new."""
    order_batch = OrderBatch(source_id, [snapshot for snapshot, _, _ in orders])
    loaded = []
    for snapshot, store_id, closed_by in orders:
        record = order_batch.load(snapshot, store_id)
        loaded.append(record is not None)
        if not record:
            continue
        if closed_by:
            record.note(closed_by, order_batch.now)
        for event in list(record.events.values()):
            if not event.applied_at and event.type not in TRIGGERS:
                event.outcome, event.applied_at = EventOutcome.COUNTED, order_batch.now
                record.put(event)
    order_batch.save()
    return loaded
