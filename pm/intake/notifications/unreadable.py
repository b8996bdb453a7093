"""Unreadable payloads are kept for a replay. They hold buyers' data, so they can be found and erased by address."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row, exists, select, update

from pm.addresses import address_key
from pm.extensions.database import connection
from pm.intake.notifications.models import Notification, NotificationOutcome
from pm.orders.models import Erasure, EventType, Order, OrderEvent, same_order
from pm.stores.lookup import buyer_keys
from pm.stores.models import Source
from pm.text import storable

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_WORDS = re.compile(r'[^\s"<>(),;:\[\]\\\ufffd]+')


def payloads_mentioning(address: str) -> list[dict[str, str]]:
    return [
        {"source": row.code, "topic": row.topic, "received_at": row.received_at.isoformat(), "payload": text}
        for row, text in _kept_about(address)
    ]


def erase_payloads(address: str) -> int:
    """Call it while the buyer's orders still bear the address."""
    ids = [row.id for row, _text in _kept_about(address)]
    connection().execute(update(Notification).where(Notification.id.in_(ids)).values(payload=None))
    return len(ids)


def concerns_erased_buyer(notification: Notification, body: bytes) -> bool:
    order = select(OrderEvent.id).filter_by(source_id=notification.source_id, external_id=notification.external_id)
    if connection().scalar(order.filter_by(type=EventType.ERASED)):
        return True
    keys = {key for address in _addresses_in(_as_text(body)) for key in buyer_keys(address)}
    return bool(keys) and not keys.isdisjoint(connection().scalars(select(Erasure.buyer_key)).all())


def _kept_about(address: str) -> Iterator[tuple[Row[*tuple[Any, ...]], str]]:
    """Those that hold the address, and those of the buyer's orders: a shipment has a name and no address."""
    key = address_key(address)
    is_theirs = exists().where(same_order(Notification), Order.email_key == key).label("is_theirs")
    query = select(
        Notification.id, Source.code, Notification.topic, Notification.received_at, Notification.payload, is_theirs
    )
    kept = query.join(Source).where(
        Notification.outcome == NotificationOutcome.UNREADABLE, Notification.payload.is_not(None)
    )
    for row in connection().execute(kept.order_by(Notification.id).execution_options(yield_per=20)):
        text = _as_text(row.payload)
        if row.is_theirs or key in _addresses_in(text):
            yield row, storable(row.payload.decode(errors="replace"))


def _as_text(body: bytes) -> str:
    """With JSON's escapes undone, even where the body as a whole is not JSON."""
    return storable(_ESCAPES.sub(lambda escapes: str(json.loads(f'"{escapes[0]}"')), body.decode(errors="replace")))


def _addresses_in(text: str) -> set[str]:
    words = [word for word in _WORDS.findall(text) if "@" in word]
    # These marks may be part of an address, or stand around it in a link.
    pieces = (piece for word in words for piece in re.split("[=&?/|]", word) if "@" in piece)
    return {address_key(each.strip(".'")) for each in (*words, *pieces)}
