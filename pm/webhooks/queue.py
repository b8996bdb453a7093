"""Queues messages, in the transaction of the change that they report. With no webhook, that writes nothing."""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from pm import clock
from pm.environment import environment
from pm.extensions.bulk import insert_rows
from pm.extensions.cache import cached
from pm.extensions.database import connection
from pm.stores.lookup import buyer_key
from pm.webhooks.models import MessageState, Webhook, WebhookMessage


class Announcement(NamedTuple):
    type: str
    data: Mapping[str, Any]
    address: str  # the buyer and the order, by which erasure finds the message
    order_id: int | None = None


def is_silenced() -> bool:
    """A staging copy and the demo must tell no real system of what they do."""
    return bool(environment().test_mode_recipient or environment().demo_token)


def wanted_events() -> Collection[str]:
    return () if is_silenced() else _webhooks_by_event().keys()


def announce(announcements: Iterable[Announcement]) -> None:
    now, wanted = clock.now(), wanted_events()
    rows = [
        {
            "webhook_id": webhook_id,
            "public_id": f"msg_{secrets.token_hex(16)}",
            "type": each.type,
            "body": json.dumps({"type": each.type, "timestamp": now.isoformat(), "data": each.data}),
            "buyer_key": buyer_key(each.address),
            "order_id": each.order_id,
            "created_at": now,
            "state": MessageState.PENDING,
            "failures": 0,
            "due_at": now,
        }
        for each in announcements
        if each.type in wanted
        for webhook_id in _webhooks_by_event()[each.type]
    ]
    if rows:
        insert_rows(WebhookMessage, rows)


def delete_messages(which: ColumnElement[bool]) -> None:
    connection().execute(delete(WebhookMessage).where(which))


@cached(Webhook.cache_name)
def _webhooks_by_event(session: Session) -> dict[str, list[int]]:
    by_event: dict[str, list[int]] = {}
    for id, events in session.execute(select(Webhook.id, Webhook.events).where(Webhook.active)):
        for event in events:
            by_event.setdefault(event, []).append(id)
    return by_event
