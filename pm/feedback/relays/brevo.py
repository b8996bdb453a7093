"""Brevo's transactional webhooks, single or batched."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from pm.feedback.relays.common import Payload, checked_against
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import find_token

NAME = "Brevo"
RETRY_STATUS = 429  # after any 5xx, Brevo discards the event

_KINDS = {
    "deferred": ReportKind.DELAYED,
    "delivered": ReportKind.DELIVERED,
    **dict.fromkeys(("soft_bounce", "blocked", "error"), ReportKind.SOFT_BOUNCE),
    **dict.fromkeys(("hard_bounce", "invalid_email"), ReportKind.HARD_BOUNCE),
    **dict.fromkeys(("spam", "complaint"), ReportKind.COMPLAINED),
}


class _Event(Payload):
    event: str
    email: str = ""
    reason: str = ""
    custom: str = Field("", alias="X-Mailin-custom")
    message_id: str = Field("", alias="message-id")


def read(event: Any) -> Iterator[Report]:
    given = _Event.model_validate(event)
    if kind := _KINDS.get(given.event):
        token = find_token(given.custom, given.message_id)
        yield Report(checked_against(kind, given.reason), given.email, given.reason, token, given.message_id)
