"""Mailgun's webhooks."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasPath, Field

from pm.feedback.relays.common import Payload, checked_against
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import find_token

NAME = "Mailgun"
RETRY_STATUS = 503

_KINDS = {"delivered": ReportKind.DELIVERED, "complained": ReportKind.COMPLAINED, "rejected": ReportKind.SOFT_BOUNCE}
# It gave up after hours of trying, was blocked, or did not try.
_NOT_THE_MAILBOX = ("old", "greylisted", "espblock", "blacklisted", "suppress-")


class _Status(Payload):
    message: str = ""
    description: str = ""
    enhanced_code: str = Field("", alias="enhanced-code")


class _Event(Payload):
    event: str
    severity: str = ""
    reason: str = ""
    recipient: str = ""
    status: _Status = Field(_Status(), alias="delivery-status")
    pm: str | None = Field(None, validation_alias=AliasPath("user-variables", "pm"))
    message_id: str | None = Field(None, validation_alias=AliasPath("message", "headers", "message-id"))


class _Webhook(Payload):
    data: _Event = Field(alias="event-data")


def read(event: Any) -> Iterator[Report]:
    given = _Webhook.model_validate(event).data
    if kind := _failure(given) if given.event == "failed" else _KINDS.get(given.event):
        reply, token = given.status.message or given.status.description, find_token(given.pm, given.message_id)
        kind = checked_against(kind, given.status.enhanced_code, reply)
        yield Report(kind, given.recipient, reply or given.reason, token, given.message_id)


def _failure(given: _Event) -> ReportKind:
    if given.severity != "permanent":
        return ReportKind.DELAYED
    return ReportKind.SOFT_BOUNCE if given.reason.startswith(_NOT_THE_MAILBOX) else ReportKind.HARD_BOUNCE
