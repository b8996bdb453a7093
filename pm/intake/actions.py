"""Actions on what a source sends, and on how it is polled. Each commits."""

from collections.abc import Collection, Mapping, Sequence

from flask_babel import gettext as _
from sqlalchemy import select, update

from pm.accounts import audit
from pm.errors import UserError
from pm.extensions.database import db, execute_counting_rows
from pm.intake.events import EventResult, take_events
from pm.intake.notifications import receiving
from pm.intake.notifications.models import Notification, NotificationOutcome
from pm.intake.notifications.wrong_secrets import count_wrong_secret
from pm.intake.platforms.common import PayloadMeta
from pm.intake.polling import schedule
from pm.intake.polling.client import PollFailed
from pm.intake.polling.pages import fetch_again
from pm.intake.shop_address import may_be_another_shop, start_afresh
from pm.intake.source_health import last_event_times
from pm.orders.schema import Event
from pm.stores import sources
from pm.stores.lookup import source_named
from pm.stores.models import Source
from pm.text import translatable


def receive_events(source: Source, events: Sequence[Event]) -> list[EventResult]:
    results = take_events(source, events)
    db.session.commit()
    return results


def receive_webhook(source: Source, meta: PayloadMeta, body: bytes) -> tuple[NotificationOutcome, list[str]]:
    """Returns the outcome, and the codes of the rules whose emails were queued."""
    notification = receiving.receive(source, meta, body)
    result = NotificationOutcome(notification.outcome), notification.queued or []
    db.session.commit()
    return result


def receive_ping(source: Source) -> None:
    receiving.note_ping(source)
    db.session.commit()


def note_wrong_secret(source: Source) -> None:
    count_wrong_secret(source)
    db.session.commit()


def save_shops_secret(source: Source, secret: str) -> None:
    """For a platform that chooses the secret. If events have arrived under the old one, that works for a while."""
    has_events = any(each.id == source.id and last for each, last in last_event_times().items())
    sources.set_secret(source, secret, sources.ROTATION_GRACE if has_events else None)
    db.session.commit()


def start_polling(
    source: Source, api_url: str | None, credentials: Mapping[str, str], same_shop: bool | None = None
) -> str | None:
    """Saves, and returns why the shop cannot be reached, if so. Stored credentials stay unless the host changes."""
    if may_be_another_shop(source, api_url):
        if same_shop is None:
            raise UserError(_("The address changes. Say whether it is the same shop."), "same_shop")
        source = source if same_shop else start_afresh(source)
    sources.set_api_url(source, api_url)
    if credentials or not source.encrypted_credentials:
        if set(credentials) not in map(set, whole_sets := sources.CREDENTIALS[source.kind]):
            if missing := next((name for name in whole_sets[0] if name not in credentials), None):
                raise UserError(_("Enter all of the credentials for this address."), missing)
            raise UserError(_("Enter either the client ID and secret, or the access token."), "access_token")
        sources.set_credentials(source, credentials)
    schedule.poll_soon(source)
    db.session.commit()
    try:
        schedule.check_access(_outside_a_transaction(source))
    except PollFailed as failure:
        schedule.note_failed_test(source, failure)
        db.session.commit()
        return str(failure.as_user_error())
    return None


def stop_polling(source: Source) -> None:
    sources.set_credentials(source, {})
    db.session.commit()


def load_history(source: Source) -> None:
    if not sources.is_polled(source):
        raise UserError(_("Enter the shop's address and credentials first."))
    schedule.start_history(source)
    audit.record(translatable("loaded past orders"), "sources", source.code)
    db.session.commit()


def replay_notifications(source: Source, ids: Collection[int]) -> int:
    """Reads unreadable notifications again, and returns how many could be read."""
    unreadable = select(Notification).filter_by(source_id=source.id, outcome=NotificationOutcome.UNREADABLE)
    read = 0
    for id in ids:  # one at a time, since each may be megabytes, and takes the lock of its order
        if (notification := db.session.scalar(unreadable.filter_by(id=id))) and (body := _body(source, notification)):
            receiving.replay(source, notification, body)
            audit.record(translatable("replayed a delivery"), "sources", source.code, delivery=id)
            read += notification.outcome != NotificationOutcome.UNREADABLE
            db.session.commit()
    return read


def discard_notifications(source: Source, ids: Collection[int]) -> int:
    unreadable = update(Notification).filter_by(source_id=source.id, outcome=NotificationOutcome.UNREADABLE)
    chosen = unreadable.where(Notification.id.in_(ids))
    count = execute_counting_rows(chosen.values(outcome=NotificationOutcome.DISCARDED, payload=None))
    audit.record(translatable("discarded deliveries"), "sources", source.code, count=count)
    db.session.commit()
    return count


def _body(source: Source, notification: Notification) -> bytes | None:
    topic, record_id = notification.topic, notification.unfetched_id
    return notification.payload if record_id is None else fetch_again(_outside_a_transaction(source), topic, record_id)


def _outside_a_transaction(source: Source) -> Source:
    """The cached copy, which can be read without one. No transaction may stay open while we wait for the network."""
    cached = source_named(source.code)
    db.session.commit()
    return cached
