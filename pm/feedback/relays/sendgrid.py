"""SendGrid's event webhook."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from pm.feedback.relays.common import Payload, checked_against
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import find_token

NAME = "SendGrid"
RETRY_STATUS = 503

_KINDS = {
    "deferred": ReportKind.DELAYED,
    "delivered": ReportKind.DELIVERED,
    "dropped": ReportKind.SOFT_BOUNCE,  # SendGrid did not try
    "bounce": ReportKind.HARD_BOUNCE,
    "spamreport": ReportKind.COMPLAINED,
}


class _Event(Payload):
    event: str
    type: str = "bounce"
    email: str = ""
    status: str = ""
    reason: str = ""
    response: str = ""
    pm: str = ""
    smtp_id: str = Field("", alias="smtp-id")
    sg_message_id: str = ""


def read(event: Any) -> Iterator[Report]:
    given = _Event.model_validate(event)
    if kind := _KINDS.get(given.event):
        if kind == ReportKind.HARD_BOUNCE and given.type != "bounce":  # blocked or expired
            kind = ReportKind.SOFT_BOUNCE
        reply, token = given.reason or given.response or given.status, find_token(given.pm, given.smtp_id)
        queued_as = re.split(r"\.(?:filter|recvd)", given.sg_message_id)[0]
        yield Report(checked_against(kind, given.status, reply), given.email, reply, token, queued_as)
