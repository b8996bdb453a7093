"""Stores past orders. Nothing is queued, and no order that is held already is touched."""

from collections.abc import Sequence

from pm.extensions.database import insist_on_indexes
from pm.orders.batch import OrderBook
from pm.orders.models import TRIGGERS, EventOutcome, EventType
from pm.orders.schema import OrderView


def load_orders(source_id: int, orders: Sequence[tuple[OrderView, int, EventType | None]]) -> int:
    """Takes each with its store's id and, if it is cancelled or refunded, that event. Gives how many were new."""
    insist_on_indexes()
    book = OrderBook(source_id, [view for view, _, _ in orders])
    loaded = 0
    for view, store_id, closed_by in orders:
        if not book.load(view, store_id):
            continue
        loaded += 1
        record = book[view.id]
        if closed_by:
            record.note(closed_by, book.now)
        for event in list(record.events.values()):
            if not event.applied_at and event.type not in TRIGGERS:
                event.outcome, event.applied_at = EventOutcome.COUNTED, book.now
                record.put(event)
    book.save()
    return loaded
