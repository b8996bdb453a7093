"""Posts a webhook's due messages, and retries those that fail. A lease keeps other workers away meanwhile."""

import logging
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, exists, insert, or_, select, update

from pm import clock
from pm.extensions.database import connection, database_time, db, execute_counting_rows
from pm.extensions.encryption import readable
from pm.extensions.reason import Reason
from pm.webhooks import reasons
from pm.webhooks.client import Answer, Post, post_all
from pm.webhooks.models import MessageState, Webhook, WebhookMessage, WebhookTry
from pm.webhooks.queue import is_silenced
from pm.webhooks.signing import signed_headers

logger = logging.getLogger("pm.webhooks")

AT_ONCE = 8
TURN_SECONDS = 5
LEASE = timedelta(seconds=45)  # outlasts a turn, with its last lookup and its last request
RETRY_DELAYS = (
    timedelta(seconds=10),
    *(timedelta(minutes=minutes) for minutes in (1, 5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)


def due_webhooks() -> Sequence[int]:
    if is_silenced():
        return []
    has_work = exists().where(WebhookMessage.webhook_id == Webhook.id, _is_due())
    return connection().scalars(select(Webhook.id).where(_is_free(database_time()), has_work)).all()


def take_lease(webhook_id: int) -> bool:
    now = database_time()
    taken = execute_counting_rows(
        update(Webhook).where(Webhook.id == webhook_id, _is_free(now)).values(lease_until=now + LEASE)
    )
    db.session.commit()
    return bool(taken)


def post_due(webhook_id: int) -> None:
    """One turn, for the holder of the lease. If it dies, the messages go again later, under the same ids."""
    end = time.monotonic() + TURN_SECONDS
    while time.monotonic() < end and _post_next(webhook_id):
        pass
    connection().execute(update(Webhook).filter_by(id=webhook_id).values(lease_until=None))
    db.session.commit()


def failing_webhooks() -> Sequence[Any]:
    query = select(Webhook.id, Webhook.code, Webhook.error).where(Webhook.error.is_not(None))
    return connection().execute(query.order_by(Webhook.id)).all()


def _is_due() -> ColumnElement[bool]:
    return and_(WebhookMessage.state == MessageState.PENDING, WebhookMessage.due_at <= clock.now())


def _is_free(now: datetime) -> ColumnElement[bool]:
    # A lease that ends too far ahead was taken before the clock was put back.
    return and_(Webhook.active, or_(Webhook.lease_until.is_(None), ~Webhook.lease_until.between(now, now + 2 * LEASE)))


def _post_next(webhook_id: int) -> bool:
    webhook = connection().execute(select(Webhook).filter_by(id=webhook_id, active=True)).first()
    due = select(WebhookMessage).filter_by(webhook_id=webhook_id).where(_is_due())
    messages = connection().execute(due.order_by(WebhookMessage.due_at).limit(AT_ONCE)).all()
    db.session.commit()  # no transaction stays open while we wait for the network
    if not webhook or not messages:
        return False
    if secret := readable(webhook.encrypted_secret):
        posts = [Post(signed_headers(secret, each.public_id, each.body), each.body) for each in messages]
        answers = post_all(webhook.url, posts)
    else:
        answers = [Answer(reasons.UNREADABLE_SECRET)] * len(messages)
    _note_health(webhook, [answer.result for answer in answers])
    for message, answer in sorted(zip(messages, answers, strict=True), key=lambda pair: pair[0].id):
        _record(message, answer)
    db.session.commit()
    return True


def _note_health(webhook: Any, results: Sequence[Reason]) -> None:
    same = (Webhook.id == webhook.id, Webhook.url == webhook.url)  # an admin may have mended the address meanwhile
    if reasons.GONE in results and (row := db.session.scalar(select(Webhook).where(*same))):
        row.active, row.error = False, reasons.GONE  # by the ORM, for the cache and the audit trail
        db.session.flush()
    elif (error := None if any(each.is_a(reasons.ACCEPTED) for each in results) else results[-1]) != webhook.error:
        connection().execute(update(Webhook).where(*same).values(error=error))


def _record(message: Any, answer: Answer) -> None:
    now = clock.now()
    changes: dict[str, Any] = {"state": MessageState.ACCEPTED, "due_at": now}
    if not answer.result.is_a(reasons.ACCEPTED):
        logger.warning("webhook=%s message=%s: %s", message.webhook_id, message.id, answer.result)
        changes |= {"state": MessageState.FAILED, "failures": message.failures + 1}
        if message.failures < len(RETRY_DELAYS):
            changes |= {"state": MessageState.PENDING, "due_at": now + RETRY_DELAYS[message.failures]}
    if execute_counting_rows(update(WebhookMessage).filter_by(id=message.id).values(changes)):  # unless it was erased
        connection().execute(insert(WebhookTry), {"message_id": message.id, "at": now, **answer._asdict()})
