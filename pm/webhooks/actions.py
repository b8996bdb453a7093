"""What an admin does with webhooks. Each function checks, changes, audits and commits."""

import httpx
from sqlalchemy import ColumnElement, select, update

from pm import clock
from pm.accounts import audit
from pm.extensions.database import db, execute_counting_rows
from pm.extensions.encryption import encrypt
from pm.extensions.paging import ids_to_change, in_chunks
from pm.stores.schema import free_code
from pm.text import translatable
from pm.webhooks.definition import WebhookDefinition, save_webhook
from pm.webhooks.models import MessageState, Webhook, WebhookMessage
from pm.webhooks.queue import delete_messages
from pm.webhooks.signing import new_secret


def submit_webhook(webhook: Webhook, definition: WebhookDefinition) -> str | None:
    """Returns the secret, if one was made."""
    definition.code = webhook.code or free_code(Webhook, httpx.URL(definition.url).host)
    secret = save_webhook(webhook, definition)
    db.session.commit()
    return secret


def replace_secret(webhook: Webhook) -> str:
    webhook.encrypted_secret = encrypt(secret := new_secret())
    db.session.commit()
    return secret


def delete_webhook(webhook: Webhook) -> None:
    messages = select(WebhookMessage.id).filter_by(webhook_id=webhook.id)
    db.session.delete(webhook)
    db.session.commit()
    for ids in ids_to_change(in_chunks(messages, WebhookMessage.id)):
        delete_messages(WebhookMessage.id.in_(ids))


def replay(webhook: Webhook, which: ColumnElement[bool]) -> int:
    """Makes these messages due now, under their old ids, with all retries ahead of them."""
    chosen, count = select(WebhookMessage.id).filter_by(webhook_id=webhook.id).where(which), 0
    anew = update(WebhookMessage).values(state=MessageState.PENDING, failures=0, due_at=clock.now())
    for ids in ids_to_change(in_chunks(chosen, WebhookMessage.id)):
        count += execute_counting_rows(anew.where(WebhookMessage.id.in_(ids), which))
    if count:
        audit.record(translatable("replayed"), "webhooks", webhook.code, count=count)
    db.session.commit()
    return count
