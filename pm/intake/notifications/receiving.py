"""Reads a platform's payloads, takes their events, and notes what became of each. The caller commits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pydantic import ValidationError
from sqlalchemy import select

from pm.extensions.database import connection, db, insert_if_absent
from pm.extensions.reason import Reason
from pm.intake import reasons
from pm.intake.anonymised import erase_anonymised
from pm.intake.events import EventResult, take_events
from pm.intake.notifications.models import PING, Notification, NotificationOutcome, ShopStore
from pm.intake.notifications.unreadable import concerns_erased_buyer
from pm.intake.payloads import BrokenJson, field_errors, read_json
from pm.intake.platforms import PLATFORMS, events_in
from pm.intake.platforms.common import Ignored, PayloadMeta
from pm.orders.schema import PlatformEvent
from pm.stores.models import Source
from pm.text import search_key, short_line


@dataclass
class ParsedPayload:
    notification: Notification
    events: list[PlatformEvent] = field(default_factory=list)


def receive(source: Source, meta: PayloadMeta, body: bytes) -> Notification:
    parsed = read(source, meta, body)
    take(source, [parsed])
    return parsed.notification


def replay(source: Source, notification: Notification, body: bytes) -> None:
    """Reads a payload again, and puts the result in the place of the first."""
    with db.session.no_autoflush:  # the order's lock comes before any other, as for every notification
        take(source, [_read_into(notification, source, PayloadMeta(notification.topic, notification.store), body)])


def read(source: Source, meta: PayloadMeta, body: bytes) -> ParsedPayload:
    """Stores nothing, and takes no lock."""
    notification = Notification(
        source_id=source.id, topic=short_line(meta.topic), store=short_line(meta.store or "") or None
    )
    notification.from_package = meta.from_package
    return _read_into(notification, source, PayloadMeta(notification.topic, notification.store, meta.is_test), body)


def take(source: Source, parsed_payloads: Sequence[ParsedPayload]) -> None:
    events = [event for parsed in parsed_payloads for event in parsed.events]
    results = iter(take_events(source, events) if events else ())
    erase_anonymised(source.id, events)
    for parsed in parsed_payloads:
        if parsed.events:
            _note_results(parsed.notification, list(islice(results, len(parsed.events))))
    note_stores(source, parsed_payloads)
    db.session.add_all(parsed.notification for parsed in parsed_payloads)


def note_stores(source: Source, parsed_payloads: Sequence[ParsedPayload]) -> None:
    named = {event.order.store for parsed in parsed_payloads for event in parsed.events if event.order.store}
    if unmapped := sorted(named - source.store_map.keys()):
        connection().execute(insert_if_absent(ShopStore), [{"source_id": source.id, "name": name} for name in unmapped])


def note_ping(source: Source) -> None:
    """Anyone can send a ping, so only the first of several in a row is stored."""
    latest = select(Notification.topic).filter_by(source_id=source.id).order_by(Notification.id.desc()).limit(1)
    if db.session.scalar(latest) != PING:
        note = reasons.PING
        db.session.add(Notification(source_id=source.id, topic=PING, outcome=NotificationOutcome.TEST, note=note))


def problem_in(error: BrokenJson | ValidationError, payload: Any = None) -> Reason:
    if isinstance(error, BrokenJson):
        return reasons.BROKEN_JSON.with_detail(error)
    if isinstance(payload, dict) and payload.get("code") == "woocommerce_rest_cannot_view":
        return reasons.WEBHOOK_USER
    fields = "; ".join(f"{each['field'] or 'body'}: {each['message']}" for each in field_errors(error)[:3])
    return reasons.BAD_FIELDS.with_detail(fields, limit=500)


def _read_into(notification: Notification, source: Source, meta: PayloadMeta, body: bytes) -> ParsedPayload:
    platform, payload = PLATFORMS[source.kind], None
    notification.note = notification.payload = notification.unfetched_id = None
    if meta.is_test:
        notification.outcome, notification.note = NotificationOutcome.TEST, reasons.TEST
        return ParsedPayload(notification)
    try:
        if meta.topic not in platform.TOPICS:
            raise Ignored(reasons.UNUSED_TOPIC.with_detail(", ".join(platform.TOPICS)))
        events = events_in(source, meta, payload := read_json(body))
    except Ignored as ignored:
        notification.outcome, notification.note = NotificationOutcome.IGNORED, ignored.reason
    except (BrokenJson, ValidationError) as error:
        notification.outcome, notification.note = NotificationOutcome.UNREADABLE, problem_in(error, payload)
        # An invoice, a shipment or a refund has `order_id`. An order has its own id.
        notification.external_id = _first_of(payload, "order_id", "entity_id", "id")
        if meta.topic.startswith("order") and (number := _first_of(payload, "increment_id", "name", "number")):
            notification.number_key = search_key(number)
        notification.payload = None if concerns_erased_buyer(notification, body) else body
    else:
        notification.external_id = events[0].order.id
        return ParsedPayload(notification, events)
    return ParsedPayload(notification)


def _note_results(notification: Notification, results: list[EventResult]) -> None:
    notification.outcome = results[0].outcome
    notification.queued = [code for result in results for code in result.queued]


def _first_of(payload: Any, *keys: str) -> str | None:
    entity = payload.get("data", payload) if isinstance(payload, dict) else None
    values = [entity.get(key) for key in keys] if isinstance(entity, dict) else []
    return next((short_line(str(each)) for each in values if isinstance(each, int | str)), None)
