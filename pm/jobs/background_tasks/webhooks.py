"""Gives each receiver a thread, which outlasts the job. So a slow one keeps no other job and no receiver waiting."""

import logging
from collections.abc import Sequence
from threading import Thread

from flask import current_app
from flask.ctx import AppContext

from pm.outbox.restores.pause import is_paused
from pm.webhooks import posting

logger = logging.getLogger("pm.webhooks")


def due() -> Sequence[int]:
    """None while sending is paused, since a copy of the database must not speak for the original."""
    ids = posting.due_webhooks()
    return [] if ids and is_paused() else ids


def step(webhook_id: int) -> Thread | None:
    if not posting.take_lease(webhook_id):
        return None
    # No daemon, so a worker that is told to stop still records the answers that it is waiting for.
    thread = Thread(target=_post, args=(current_app.app_context(), webhook_id), daemon=False)
    thread.start()
    return thread


def _post(context: AppContext, webhook_id: int) -> None:
    try:
        with context:
            posting.post_due(webhook_id)
    except Exception:  # the lease stays until it expires, which delays the next turn
        logger.exception("Posting to webhook=%s failed", webhook_id)
