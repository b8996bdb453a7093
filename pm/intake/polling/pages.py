"""Fetches the page at a cursor, and takes or loads its records."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from flask_babel import gettext as _
from sqlalchemy import select

from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.reason import joined
from pm.intake import reasons
from pm.intake.anonymised import erase_anonymised
from pm.intake.notifications import receiving
from pm.intake.notifications.models import Notification, NotificationOutcome
from pm.intake.notifications.receiving import ParsedPayload
from pm.intake.platforms.common import PayloadMeta
from pm.intake.polling import magento, shopify, woocommerce
from pm.intake.polling.client import BadReply, PollFailed
from pm.intake.polling.cursor import Cursor, Entry, Listing
from pm.intake.polling.tracking import shipments_to_read_again
from pm.orders.loading import load_orders
from pm.orders.models import EventType, of_source
from pm.stores.lookup import store_id_for
from pm.stores.models import Source, SourceKind
from pm.stores.sources import is_polled


class ShopApi(Protocol):
    TOPICS: tuple[str, ...]  # orders first

    def listing(self, source: Source, topic: str, cursor: Cursor) -> Listing:
        """Ids alone, which the shop can give even where it fails on a record."""

    def records(self, source: Source, topic: str, ids: Sequence[int]) -> list[Any]: ...

    def complete(self, source: Source, orders: Sequence[Any]) -> None:
        """Asks for what the orders leave out, such as the SKUs of parent products."""

    def check_access(self, source: Source, cursor: Cursor) -> None: ...


APIS: Mapping[str, ShopApi] = {
    SourceKind.MAGENTO: magento,
    SourceKind.SHOPIFY: shopify,
    SourceKind.WOOCOMMERCE: woocommerce,
}


@dataclass
class Page:
    cursor: Cursor  # for the next page
    parsed_payloads: list[ParsedPayload] = field(default_factory=list)


def fetch_page(source: Source, cursor: Cursor, may_give_up: bool) -> Page:
    """Where the shop fails on some records, the next page is smaller. With `may_give_up`, a single one is skipped."""
    api = APIS[source.kind]
    topic = api.TOPICS[cursor.topic]
    listing = api.listing(source, topic, cursor)
    taken = listing.entries[: cursor.size]
    wanted = _unseen(source, {_digest(topic, entry): entry for entry in taken})
    try:
        records = [listing.records[entry.id] for entry in wanted.values() if entry.id in listing.records]
        if ids := [entry.id for entry in wanted.values() if entry.id not in listing.records]:
            records += api.records(source, topic, ids)
        parsed_payloads = _read(source, topic, records)  # it asks for their products, which the shop may fail on too
    except BadReply as failure:
        if len(wanted) > 1:
            return Page(cursor.model_copy(update={"size": max(1, len(taken) // 4)}))
        if not may_give_up:
            raise
        (entry,) = wanted.values()
        return Page(cursor.past(listing, taken), [_given_up(source, topic, entry, failure)])
    following = cursor.past(listing, taken)
    if topic == "shipment" and following.topic != cursor.topic and (ids := shipments_to_read_again(source.id)):
        with suppress(BadReply):  # their emails go with the tracking that we have
            ids = sorted(set(ids) - {entry.id for entry in wanted.values()})
            parsed_payloads += _read(source, topic, api.records(source, topic, ids)) if ids else []
    return Page(following, parsed_payloads)


def load_page(source: Source, parsed_payloads: Sequence[ParsedPayload]) -> int:
    """Stores the orders that were ever bought, and sends nothing. Returns how many were new."""
    orders = []
    for parsed in parsed_payloads:
        types = {event.type for event in parsed.events}
        closed_by = next(iter(types & {EventType.CANCELLED, EventType.REFUNDED}), None)
        if closed_by or EventType.PLACED in types:
            snapshot = parsed.events[0].order
            orders.append((snapshot, store_id_for(source, snapshot.store), closed_by))
    loaded = sum(load_orders(source.id, orders)) if orders else 0
    erase_anonymised(source.id, [event for parsed in parsed_payloads for event in parsed.events])
    receiving.note_stores(source, parsed_payloads)
    db.session.add_all(
        each.notification for each in parsed_payloads if each.notification.outcome == NotificationOutcome.UNREADABLE
    )
    return loaded


def fetch_again(source: Source, topic: str, record_id: int) -> bytes:
    """Fetches a record that a poll skipped. Call it with no transaction open."""
    try:
        records = APIS[source.kind].records(source, topic, [record_id]) if is_polled(source) else []
        _complete(source, topic, records)
    except PollFailed as failure:
        raise failure.as_user_error() from None
    if not records:
        raise UserError(_("The shop no longer has this record, or is no longer polled. Discard the notification."))
    return json.dumps(records[0]).encode()


def _complete(source: Source, topic: str, records: list[Any]) -> None:
    if topic == APIS[source.kind].TOPICS[0]:
        APIS[source.kind].complete(source, records)


def _read(source: Source, topic: str, records: list[Any]) -> list[ParsedPayload]:
    # By content, since a record can change twice in the second that its time names.
    unseen = _unseen(source, {_digest(topic, record): record for record in records})
    _complete(source, topic, list(unseen.values()))
    parsed_payloads = [
        receiving.read(source, PayloadMeta(topic), json.dumps(record).encode()) for record in unseen.values()
    ]
    for parsed, digest in zip(parsed_payloads, unseen, strict=True):
        parsed.notification.digest = digest
    return parsed_payloads


def _given_up(source: Source, topic: str, entry: Entry, failure: BadReply) -> ParsedPayload:
    reason = reasons.UNFETCHED.with_detail(f"{topic} {entry.id}")
    notification = Notification(
        source_id=source.id, topic=topic, outcome=NotificationOutcome.UNREADABLE, unfetched_id=entry.id
    )
    notification.note, notification.digest = joined([reason, failure.reason]), _digest(topic, entry)
    return ParsedPayload(notification)


def _unseen(source: Source, by_digest: dict[str, Any]) -> dict[str, Any]:
    query = select(Notification.digest).where(of_source(Notification, source.id), Notification.digest.in_(by_digest))
    seen = set(db.session.scalars(query))
    db.session.commit()  # no transaction stays open while we wait for the network
    return {digest: value for digest, value in by_digest.items() if digest not in seen}


def _digest(topic: str, record: object) -> str:
    return hashlib.blake2b(ascii((topic, record)).encode(), digest_size=16).hexdigest()
