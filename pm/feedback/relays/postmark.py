"""Postmark's delivery, bounce and spam complaint webhooks."""

from collections.abc import Iterator
from typing import Any

from pm.feedback.relays.common import Payload, checked_against
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import find_token

NAME = "Postmark"
RETRY_STATUS = 503

_KINDS = {"Delivery": ReportKind.DELIVERED, "SpamComplaint": ReportKind.COMPLAINED}
# Other types, such as AutoResponder, are no bounces.
_BOUNCES = {
    "Transient": ReportKind.DELAYED,
    "SpamComplaint": ReportKind.COMPLAINED,
    **dict.fromkeys(("HardBounce", "BadEmailAddress"), ReportKind.HARD_BOUNCE),
    **dict.fromkeys(("SoftBounce", "DnsError", "Blocked", "DMARCPolicy", "SpamNotification"), ReportKind.SOFT_BOUNCE),
    **dict.fromkeys(("SMTPApiError", "ManuallyDeactivated"), ReportKind.SOFT_BOUNCE),  # Postmark did not try
}


class _Event(Payload):
    RecordType: str
    Type: str = ""
    Recipient: str = ""
    Email: str = ""
    Details: str = ""
    Description: str = ""
    MessageID: str = ""
    Metadata: dict[str, Any] = {}


def read(event: Any) -> Iterator[Report]:
    given = _Event.model_validate(event)
    if kind := _BOUNCES.get(given.Type) if given.RecordType == "Bounce" else _KINDS.get(given.RecordType):
        reply, token = given.Details or given.Description, find_token(str(given.Metadata.get("pm")))
        yield Report(
            checked_against(kind, given.Details), given.Recipient or given.Email, reply, token, given.MessageID
        )
