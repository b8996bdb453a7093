"""Reads a platform's payloads, takes their events, and notes what became of each. The caller commits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pydantic import ValidationError
from sqlalchemy import select

from pm.extensions.database import connection, db, unless_present
from pm.intake.events import Receipt, take_events
from pm.intake.notifications.models import Delivery, DeliveryOutcome, ShopStore
from pm.intake.notifications.unreadable import concerns_erased_buyer
from pm.intake.payloads import BrokenJson, field_errors, read_json
from pm.intake.platforms import PLATFORMS
from pm.intake.platforms.common import Envelope, Ignored
from pm.orders.schema import PlatformEvent
from pm.stores.models import Source
from pm.text import one_line, storable, translatable

_PING = "ping"


@dataclass
class Reading:
    delivery: Delivery
    events: list[PlatformEvent] = field(default_factory=list)


def receive(source: Source, envelope: Envelope, body: bytes) -> Delivery:
    reading = read(source, envelope, body)
    take(source, [reading])
    return reading.delivery


def replay(source: Source, delivery: Delivery, body: bytes) -> None:
    """Reads a payload again, and puts the result in the place of the first."""
    with db.session.no_autoflush:  # the order's lock comes before any other, as in every delivery
        take(source, [_read_into(delivery, source, Envelope(delivery.topic, delivery.store), body)])


def read(source: Source, envelope: Envelope, body: bytes) -> Reading:
    """Stores nothing, and takes no lock."""
    delivery = Delivery(source_id=source.id, topic=_label(envelope.topic), store=_label(envelope.store or "") or None)
    return _read_into(delivery, source, Envelope(delivery.topic, delivery.store, envelope.is_test), body)


def take(source: Source, readings: Sequence[Reading]) -> None:
    events = [event for reading in readings for event in reading.events]
    receipts = iter(take_events(source, events) if events else ())
    for reading in readings:
        if reading.events:
            _note_receipts(reading.delivery, list(islice(receipts, len(reading.events))))
    note_stores(source, readings)
    db.session.add_all(reading.delivery for reading in readings)


def note_stores(source: Source, readings: Sequence[Reading]) -> None:
    named = {event.order.store for reading in readings for event in reading.events if event.order.store}
    if unmapped := sorted(named - source.store_map.keys()):
        connection().execute(unless_present(ShopStore), [{"source_id": source.id, "name": name} for name in unmapped])


def note_ping(source: Source) -> None:
    """Anyone can send one, so one in a row is all that is kept."""
    latest = select(Delivery.topic).filter_by(source_id=source.id).order_by(Delivery.id.desc()).limit(1)
    if db.session.scalar(latest) != _PING:
        note = translatable("The shop can reach this address")
        db.session.add(Delivery(source_id=source.id, topic=_PING, outcome=DeliveryOutcome.TEST, note=note))


def problem_in(error: BrokenJson | ValidationError, payload: Any = None) -> str:
    if isinstance(error, BrokenJson):
        return translatable("The payload is not JSON that can be read") + f": {error}"
    if isinstance(payload, dict) and payload.get("code") == "woocommerce_rest_cannot_view":
        return translatable("The WordPress user who made this webhook may no longer see orders. Make the webhook anew")
    fields = "; ".join(f"{each['field'] or 'body'}: {each['message']}" for each in field_errors(error)[:3])
    return translatable("The payload has fields that cannot be read") + f": {one_line(fields)[:500]}"


def _read_into(delivery: Delivery, source: Source, envelope: Envelope, body: bytes) -> Reading:
    platform, payload = PLATFORMS[source.kind], None
    delivery.note = delivery.payload = delivery.unfetched_id = None
    if envelope.is_test:
        delivery.outcome, delivery.note = DeliveryOutcome.TEST, translatable("A test mails nobody")
        return Reading(delivery)
    try:
        if envelope.topic not in platform.TOPICS:
            raise Ignored(translatable("Only these topics are used") + ": " + ", ".join(platform.TOPICS))
        events = platform.events(source, envelope, payload := read_json(body))
    except Ignored as reason:
        delivery.outcome, delivery.note = DeliveryOutcome.IGNORED, str(reason)
    except (BrokenJson, ValidationError) as error:
        delivery.outcome, delivery.note = DeliveryOutcome.UNREADABLE, problem_in(error, payload)
        delivery.shop_id = _order_named_in(payload)
        delivery.payload = None if concerns_erased_buyer(delivery, body) else body
    else:
        delivery.shop_id = events[0].order.id
        return Reading(delivery, events)
    return Reading(delivery)


def _note_receipts(delivery: Delivery, receipts: list[Receipt]) -> None:
    delivery.outcome = receipts[0].outcome
    delivery.queued = [code for receipt in receipts for code in receipt.queued]


def _order_named_in(payload: Any) -> str | None:
    """A document names its order, and an order itself."""
    entity = payload.get("data", payload) if isinstance(payload, dict) else None
    ids = [entity.get(key) for key in ("order_id", "entity_id", "id")] if isinstance(entity, dict) else []
    return next((_label(str(each)) for each in ids if isinstance(each, int | str)), None)


def _label(text: str) -> str:
    return one_line(storable(text))[:255]
