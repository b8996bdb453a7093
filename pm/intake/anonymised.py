"""Erases the buyer from an order that the shop has anonymised. Their other orders stay, as they do in the shop."""

from collections.abc import Sequence

from pm.orders.models import EventType
from pm.orders.schema import PlatformEvent
from pm.outbox import erasure


def erase_anonymised(source_id: int, events: Sequence[PlatformEvent]) -> None:
    if external_ids := {event.order.id for event in events if event.type == EventType.ERASED}:
        erasure.erase_orders(source_id, external_ids)
