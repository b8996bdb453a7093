"""Erases the buyer from an order that the shop has anonymised. Their other orders stay, as they do in the shop."""

from collections.abc import Sequence

from sqlalchemy import select, tuple_

from pm.orders.batch import OrderBatch
from pm.orders.models import EventType, Order
from pm.orders.schema import OrderSnapshot, PlatformEvent
from pm.outbox import erasure
from pm.outbox.models import Email, Proof


def erase_anonymised(source_id: int, events: Sequence[PlatformEvent]) -> None:
    if not (external_ids := {event.order.id for event in events if event.type == EventType.ERASED}):
        return
    order_batch = OrderBatch(source_id, [OrderSnapshot(id=external_id) for external_id in external_ids])
    for external_id in external_ids:
        order_batch[external_id].erase(order_batch.now)
    order_batch.save()
    orders = (Order.source_id == source_id, Order.external_id.in_(external_ids))
    keys = select(Order.number_key, Order.source_id, Order.external_id).where(*orders)
    erasure.erase_emails(Email.order_id.in_(select(Order.id).where(*orders)))
    erasure.erase_proofs(tuple_(Proof.number_key, Proof.source_id, Proof.external_id).in_(keys))
