"""Enters an event in its order's record, once however often the shop reports it."""

from datetime import UTC, datetime
from typing import Any

from pm.intake.shipments import add_attributes, correct_tracking
from pm.orders.models import EVENTS_WAIT_FOR, EventOutcome, EventType
from pm.orders.record import EventRecord, OrderRecord
from pm.orders.schema import Event, PlatformEvent

IMPORTED = {"imported": True}  # the details of an imported order's Order Placed


def enter_event(record: OrderRecord, event: Event, now: datetime) -> EventRecord:
    """Returns the event's new record, or the record of the event that it repeats."""
    subject = event.subject
    details, ref = (subject.model_dump(), subject.id) if subject else (None, "")
    if isinstance(event, PlatformEvent) and event.imported:
        details = dict(IMPORTED)
    if event.type == EventType.UPDATED.value:
        ref = (event.order.updated_at or now).astimezone(UTC).isoformat()
    known = record.events.get((event.type, ref))
    if not known or (not known.applied_at and is_overdue(known, now)):
        if details and event.type == EventType.SHIPPED.value and (changed_at := _changed_at(event)):
            details["changed_at"] = changed_at.isoformat()
        record.put(known := EventRecord(event.type, ref, now, details=details, occurred_at=_date_of(event)))
    elif known.type == EventType.CANCELLED and known.outcome == EventOutcome.WITHDRAWN:
        record.put(known := EventRecord(event.type, ref, now))
    elif details and known.type == EventType.SHIPPED:
        _correct_shipment(record, known, event, details)
    if isinstance(event, PlatformEvent) and event.withdrawn:
        record.withdraw(known, now)
    return known


def _correct_shipment(record: OrderRecord, known: EventRecord, event: Event, details: dict[str, Any]) -> None:
    if correct_tracking(known, details["tracking"], _changed_at(event)):
        record.put(known)
    if add_attributes(record, known, details):
        record.put(known)
    shipped_at = event.occurred_at if isinstance(event, PlatformEvent) else None
    is_later = shipped_at and known.occurred_at and shipped_at > known.occurred_at
    if is_later and details["lines"] is None and known.details and known.details.get("lines") is not None:
        # The whole order was shipped again, now with the lines that were added in between.
        known.details, known.occurred_at = known.details | {"lines": None}, shipped_at
        record.put(known)


def is_overdue(event: EventRecord, now: datetime) -> bool:
    return event.received_at < now - EVENTS_WAIT_FOR


def _changed_at(event: Event) -> datetime | None:
    """When the shop last changed what the event reports, if it says so."""
    return event.changed_at if isinstance(event, PlatformEvent) else event.order.updated_at


def _date_of(event: Event) -> datetime | None:
    """The events API dates only the order. After a restore, that still tells a repeat from a new event."""
    if isinstance(event, PlatformEvent):
        return event.occurred_at
    return (event.order.placed_at if event.type == EventType.PLACED.value else None) or event.order.updated_at
